/** A damaged file loads and can be checked, or is refused with a position. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseScript } from "../../src/config/script.ts";
import { report } from "../config/support.ts";
import { tempDir } from "../support/files.ts";
import { expectRefusal, mutantsOf, search } from "./mutations.ts";

const AGENTS = `version: 1
models:
  default: { provider: openai-compatible, model: m, url: "http://127.0.0.1:1/v1", key: { env: KEY }, fallback: spare }
  spare: { provider: scripted, script: replies.yaml, price: { input: 1, output: 2 } }
workspace: { path: . }
web: { hosts: ["*.example.com"], search: { provider: searxng, url: "http://127.0.0.1:1" } }
mcp:
  mail: { url: "http://127.0.0.1:1/mcp", headers: { X-Key: { file: key } }, tools: { send: { content: [body] } } }
  local: { command: [node, server.js], mounts: [{ path: ., writable: true }], env: { MODE: x }, timeout: 1m }
agents:
  lead: { tools: [web.*, helper], delegate: [fs.read], memory: { recall: 2 }, inputs: { who: { type: string } } }
  helper: { tools: [fs.read], mode: plan, model: spare, schema: { type: object } }
policies:
  - { name: post, tool: web.request, caller: lead, when: size(args.url) < 50, action: allow,
      pin: { url: ["https://example.com/**", "\${{ inputs.who }}"] }, quota: { max: 5, period: 1d } }
  - { effect: act, action: ask, approvers: [ada, bo], approvals: 2 }
limits: { turns: 5, duration: 30m }
`;

const SERVING = `version: 1
models: { default: { provider: anthropic, model: m } }
agents: { bot: { inputs: { n: { type: integer, default: 1 } } } }
server:
  url: https://cordon.example.com
  proxy: 10.0.0.0/8
  oidc: { issuer: "https://id.example.com", client_id: cordon, client_secret: { vault: oidc } }
  access: [{ oidc: { email: "*@example.com" }, role: user }]
triggers:
  daily: { cron: "0 9 * * *", timezone: Europe/Berlin, run: bot, inputs: { n: 2 }, budget: { period: 1d, runs: 3 } }
  hook: { webhook: github, secret: { env: HOOK }, filter: event == "push", run: bot, prompt: "\${{ payload.ref }}" }
credentials: { api: { exchange: { audience: api }, hosts: api.example.com, header: Authorization } }
coders: { claude: { preset: claude-code } }
knowledge: { notes: { path: . } }
sandbox: { limits: { memory: 1GiB } }
notify: { chat: { slack: { env: SLACK } } }
budgets: [{ per: home, period: 1d, cost_usd: 5 }]
workers: { gpu: { run: bot } }
retention: 30d
`;

const WITH_FLOW = `version: 1
agents: { reader: {} }
policies: [{ tool: web.request, action: allow, pin: { url: $trusted } }]
workflows: { flow: flow.yaml, child: { inputs: { n: {} }, steps: { value: "\${{ inputs.n }}" } } }
`;

const FLOW = `inputs: { url: { type: string, pattern: "^h" }, all: { type: array, items: { enum: [1, 2] }, default: [] } }
steps:
  - { id: page, tool: web.fetch, with: { url: "\${{ inputs.url }}" }, retry: { times: 1, delay: 1s }, timeout: 1m }
  - { id: note, agent: reader, prompt: "\${{ steps.page }}", schema: { properties: { ok: { type: boolean } } } }
  - switch: steps.note.ok
    cases: { "true": { tool: web.request, with: { method: POST, url: "\${{ inputs.url }}" }, undo: { value: 1 } } }
    default: { fail: No., on_error: continue }
  - { foreach: inputs.all, as: n, steps: { workflow: child, with: { n: "\${{ n }}" } } }
  - { loop: 3, until: result == "y", steps: { ask: More? }, if: size(prompt) > 0 }
  - { parallel: { a: { wait: 1m }, b: { wait: { signal: go } } }, need: first }
  - graph:
      start: a
      nodes: { a: { value: "\${{ message.text }}" }, b: { do: { value: 1 }, emit: result, window: 2 } }
      edges: [{ from: a, to: b, split: true }, { from: b, to: a, if: message.text == "", do: { value: 2 } }]
output: \${{ steps.note }}
`;

const REPLIES = "- Hello.\n- { text: Wait., calls: [{ tool: fs.read, args: { path: a } }] }\n";

test.each([
  ["agents and policies", "cordon.yaml", AGENTS],
  ["a server", "cordon.yaml", SERVING],
  ["a workflow", "flow.yaml", FLOW],
])("a file of %s", async (_, name, valid) => {
  const cwd = tempDir({ "cordon.yaml": WITH_FLOW, "replies.yaml": REPLIES });
  const check = (text) => report(cwd, new Map([[join(cwd, name), text]]));
  expect((await check(valid)).ok).toBe(true);
  await search(mutantsOf(valid), 30, (text) => check(text).catch(expectRefusal));
});

test("a file of scripted replies", async () => {
  expect(await parseScript("replies.yaml", REPLIES)).toHaveLength(2);
  await search(mutantsOf(REPLIES), 100, (text) => parseScript("replies.yaml", text).catch(expectRefusal));
});
