import { join } from "node:path";
import { json } from "node:stream/consumers";
import { vi } from "vitest";
import { anthropic } from "../models/wires/anthropic.ts";
import { chat } from "../models/wires/chat.ts";
import { responses } from "../models/wires/responses.ts";
import { tempDir, writeFiles } from "../support/files.ts";
import { sendJson, serve } from "../support/http.ts";
import { eventsOf, workflowWith } from "../support/library.ts";

export const KEY = "the-real-key-of-the-operator";

const user = (content) => ({ role: "user", content });

/** `saying` is the least request in which the user says something. */
export const WIRES = {
  messages: { ...anthropic, provider: "anthropic", path: "/v1/messages", saying: (c) => ({ messages: [user(c)] }) },
  responses: { ...responses, provider: "openai", path: "/v1/responses", saying: (c) => ({ input: [user(c)] }) },
  chat: {
    ...chat,
    provider: "openai-compatible",
    path: "/v1/chat/completions",
    saying: (c) => ({ messages: [user(c)] }),
  },
};

/** A provider on loopback. `reply` gives what a wire can write, or nothing once it has written the response itself. */
export async function provider(wireName, reply = () => ({ text: "Hello." })) {
  const [wire, requests] = [WIRES[wireName], []];
  const { url } = await serve(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    requests.push({ path: request.url, headers: request.headers, body });
    const given = await reply({ body, response, count: requests.length });
    if (!given) return;
    if (!body.stream) return sendJson(response, wire.whole(given));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of wire.events(given, body)) {
      response.write(event.type ? `event: ${event.type}\n` : "");
      response.write(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  const price = { input: 1, output: 2 };
  const entry = { provider: wire.provider, model: "chosen", url: `${url}/v1`, key: { env: "CODER_KEY" }, price };
  return { entry, requests, url };
}

/** A coder that does as its prompt says: each step is a request to its model, or a command. It prints what came of each. */
const PUPPET = `(async () => {
  const steps = JSON.parse(fs.readFileSync(0, "utf8"));
  const base = process.env.ANTHROPIC_BASE_URL ?? process.env.OPENAI_BASE_URL;
  const take = async (step) => {
    if (Array.isArray(step)) return Promise.all(step.map(take));
    if (typeof step === "string") return child_process.execSync("exec 2>&1; " + step + "; true", { encoding: "utf8" });
    const { path, body, raw = JSON.stringify(body), ...init } = step;
    const response = await fetch(new URL(path, base), { method: "POST", body: raw, ...init });
    return { status: response.status, text: await response.text(), headers: [...response.headers].join() };
  };
  const results = [];
  for (const step of steps) results.push(await take(step));
  console.log(JSON.stringify(results));
})()`;

export const puppet = { command: ["node", "-e", PUPPET] };

export const ask = (wire, more = {}, content = "Hi.") => ({
  path: WIRES[wire].path,
  body: { ...WIRES[wire].saying(content), ...more },
});

export const FLOW = {
  inputs: { prompt: { type: "string" } },
  steps: [{ id: "work", tool: "coder.it", with: { prompt: "${{ inputs.prompt }}" } }],
  output: "${{ steps.work }}",
};

/** A workflow that calls `coder.it` once, in a workspace that holds `files`. */
export async function coderWith(wire, { reply, coder = puppet, model = {}, files = {}, root, ...config } = {}) {
  vi.stubEnv("CODER_KEY", KEY);
  const server = await provider(wire, reply);
  const workspace = root ?? join(tempDir(), "work");
  writeFiles(workspace, { "kept.txt": "kept\n", ...files });
  const made = await workflowWith(FLOW, {
    models: { default: { ...server.entry, ...model } },
    coders: { it: coder },
    workspace: { path: workspace },
    ...config,
  });
  async function play(steps) {
    const run = await made.run({ prompt: typeof steps === "string" ? steps : JSON.stringify(steps) });
    const events = await eventsOf(made.cordon, run.id);
    const outcome = events.find(({ type, at }) => type === "tool.result" && at === "step work")?.outcome;
    const result = outcome?.value;
    const results = coder.command === puppet.command && result?.stdout ? JSON.parse(result.stdout) : undefined;
    return { run, events, outcome, result, results };
  }
  return { ...made, ...server, workspace, play };
}
