import { homedir } from "node:os";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { describe, expect, test } from "vitest";
import { EXAMPLE, load, refusal } from "./support.ts";

const file = (text) => `version: 1\n${text}`;
const model = (line) => file(`models:\n  default:\n    provider: openai\n    model: gpt-5\n    ${line}`);
const policy = (line) => file(`policies:\n  - action: allow\n    ${line}`);

describe("a good file", () => {
  test("loads with a value of every kind", async () => {
    const config = await load(EXAMPLE, { "corp.pem": rootCertificates[0] });

    expect(config.models.default).toMatchObject({ key: { env: "LOCAL_KEY" }, timeout: 600_000, retries: 3 });
    expect(config.net.ca).toBe(join(config.workspace.path, "corp.pem"));
    expect(config.mcp.mail.tools.send).toEqual({ effect: "act", returns: [], content: ["subject", "body"] });
    expect(config.policies[0]).toMatchObject({ tool: ["mail.send"], pin: { to: ["*@example.com", "$trusted"] } });
  });

  test("grants nothing that it does not mention", async () => {
    expect(await load(file("agents: { a: {} }"))).toMatchObject({
      agents: { a: { tools: [] } },
      web: { hosts: [] },
      policies: [],
      limits: { turns: 50, tool_calls: 200, tokens: 2e6, cost_usd: 5, duration: 1_800_000, acts: 50, approvals: 20 },
      approval_ttl: 86_400_000,
    });
  });

  test.each([
    ["limits: { duration: 1h30m }", { limits: { duration: 5_400_000 } }],
    ["limits: { duration: 1.5s, acts: 0 }", { limits: { duration: 1500, acts: 0 } }],
    ["web: { hosts: example.com }", { web: { hosts: ["example.com"] } }],
    ['web: { hosts: ["[::1]:80", bücher.example] }', { web: { hosts: ["[::1]:80", "bücher.example"] } }],
    ["workspace: { path: ~/ }", { workspace: { path: homedir() } }],
    ["policies:\n#  - action: allow", { policies: [] }],
    ["mcp: { m: { url: http://a.example/?v=1, tools: { t: { returns: sensitive } } } }", { mcp: { m: {} } }],
  ])("may say %j", async (text, expected) => {
    expect(await load(file(text))).toMatchObject(expected);
  });

  test.each([
    'args.to.all(a, a.lowerAscii().endsWith("@example.com")) && has(args.body)',
    '"untrusted" in labels ? int(args.n) + 1 < 3 : type(args.n) == int',
    'strings.quote(caller).matches("^a") || !args.list.exists_one(x, x[0] == -1)',
  ])("may have the condition %s", async (when) => {
    expect((await load({ version: 1, policies: [{ action: "deny", when }] })).policies[0].when).toBe(when);
  });
});

describe("a mistake is reported with its place and a remedy", () => {
  test.each([
    ["", "1:1: version is required."],
    ["- a", "1:1: the file must be a mapping."],
    ["version: 2", "1:10: version must be 1."],
    ['version: "1"', "1:10: version must not be in quotes."],
    [file("agnets: {}"), '2:1: unknown key "agnets". Did you mean "agents"?'],
    [file("web: { allow: all }"), '2:8: unknown key "allow" in web. The keys here are hosts, search.'],
    [file("agents:\n  a:"), "3:5: agents.a must be a mapping, but is empty."],
    [file("agents: { 2nd: {} }"), "2:11: agents.2nd is not a valid name"],
    [file("agents: { a: { tools: } }"), "2:23: agents.a.tools is empty. Give it a value, or remove it."],
    [file("agents: { a: { tools: fs.reed } }"), '2:23: agent "a" lists "fs.reed", which no server offers. Did'],
    [file("agents: { a: { sensitive: yes } }"), "2:27: agents.a.sensitive must be true or false."],
    [file("agents: { a: { instructions: 4.1 } }"), "2:30: agents.a.instructions must be text. Put it in quotes."],
    [file("agents: { a: { model: constructor } }"), '2:23: agent "a" uses the model "constructor", which is not'],
    [file("agents: { a: { schema: { type: strng } } }"), "2:24: agents.a.schema is not a valid JSON Schema"],
    [
      file("agents: { a: { schema: { type: { of: string } } } }"),
      "2:24: agents.a.schema is not a valid JSON Schema: type must be JSONType or JSONType[]: {…}.",
    ],
    [file("agents: { a: { schema: { maximum: .inf } } }"), "2:35: agents.a.schema.maximum must be a value that JSON"],
    [file("limits: { acts: 1.5 }"), "2:17: limits.acts must be a whole number."],
    [file("limits: { cost_usd: $5 }"), "2:21: limits.cost_usd must be a number."],
    [file("limits: { concurrency: 0 }"), "2:24: limits.concurrency must be at least 1."],
    [file("limits: { duration: 30 }"), "2:21: limits.duration must be a duration with a unit, such as 30s"],
    [file("web: { hosts: [https://a.example] }"), "2:16: web.hosts[0] must be a host or host:port"],
    [file('web: { hosts: ["a.example:99999"] }'), "2:16: web.hosts[0] must have a port of at most 65535."],
    [file("workspace: { path: cordon.yaml }"), "2:20: there is no directory /"],
    [file("net: { ca: absent.pem }"), "2:12: /"],
    [file("mcp: { mail: {} }"), '2:14: mcp.mail must have either "url" or "command".'],
    [model("url: localhost:11434"), "6:10: models.default.url must be a URL that starts with http://"],
    [model("fallback: defalt"), '6:15: model "default" falls back to "defalt", which is not in models. Did you'],
    [model("key: { env: A, file: b }"), "6:10: models.default.key must have exactly one of env, file, command, vault."],
    [model("key: { evn: A }"), '6:12: unknown key "evn" in models.default.key. Did you mean "env"?'],
    [model("key: { command: pass show a }"), "6:21: models.default.key.command must be a list of a program and its"],
    [model('headers: { X-A: "a\\nb" }'), "6:21: models.default.headers.X-A must be one line."],
    [file("policies: [{ action: alow }]"), "2:22: policies[0].action must be one of allow, ask, deny, shadow. Did you"],
    [policy("when: size(arg.x) < 1"), '4:11: the when of policy "#1" is not valid: "arg" is not known here. Did you'],
    [policy("when: sise(args.x) < 1"), '4:11: the when of policy "#1" is not valid: "sise" is not known here. Did'],
    [policy("when: size(args.x < 1"), '4:11: the when of policy "#1" is not valid: at 1:5'],
    [policy("pin: { to: { a: b } }"), "4:16: policies[0].pin.to must be text or a list."],
    [policy("pin: trusted"), "4:10: policies[0].pin must be $trusted"],
    [policy("pin: { to: $trustd }"), '4:10: the pin of policy "#1" is not valid: "$trustd" means nothing here.'],
    [policy(`pin: { to: "\${{ args.to }}" }`), '4:10: the pin of policy "#1" is not valid: "args" is not known here.'],
    [policy(`pin: { to: "\${{ inputs.to" }`), '4:10: the pin of policy "#1" is not valid: a "$'],
  ])("%j", async (text, expected) => {
    const lines = (await refusal(text)).split("\n");
    expect(lines).toEqual([expect.stringContaining(`cordon.yaml:${expected}`)]);
  });

  test("a misspelt tool of a locked server", async () => {
    const url = "http://127.0.0.1:9000/mcp";
    const lock = { version: 1, mcp: { mail: { url, tools: { send: { inputSchema: {} } } } } };
    const text = file(`mcp: { mail: { url: "${url}" } }\nagents:\n  assistant:\n    tools: [fs.read, mail.sned]`);

    expect(await refusal(text, { "cordon.lock": JSON.stringify(lock) })).toBe(
      'cordon.yaml:5:22: agent "assistant" lists "mail.sned", which no server offers. Did you mean "mail.send"?',
    );
  });

  test("a lock that a merge has damaged", async () => {
    expect(await refusal(file(""), { "cordon.lock": "<<<<<<< HEAD" })).toContain("not a valid lock. Run `cordon lock`");
  });

  test("several at once, in the order of the file", async () => {
    const message = await refusal(file("limits: { acts: x, turns: x }\nwbe: {}\nagents: 1"));
    expect(message.match(/:\d+:\d+/g)).toEqual([":2:17", ":2:27", ":3:1", ":4:9"]);
  });

  test("no more than twenty", async () => {
    const message = await refusal({ version: 1, policies: Array.from({ length: 25 }, () => ({})) });
    expect(message.split("\n").slice(20)).toEqual(["…and 5 more."]);
  });
});

test.each([
  ["turns", 100_000],
  ["tool_calls", 100_000],
  ["acts", 100_000],
  ["tokens", 1_000_000_000],
  ["cost_usd", 100_000],
  ["approvals", 10_000],
  ["depth", 16],
  ["concurrency", 256],
  ["repeats", 100_000],
])("limits.%s goes up to %d", async (limit, ceiling) => {
  const withLimit = (value) => ({ version: 1, limits: { [limit]: value } });

  expect((await load(withLimit(ceiling))).limits[limit]).toBe(ceiling);
  for (const value of [ceiling + 1, 1e30]) {
    expect(await refusal(withLimit(value))).toMatch(new RegExp(`^\\S+ limits.${limit} must be at most ${ceiling}.$`));
  }
});

test.each([
  ["limits: { duration: 7d1s }", "at most 7d"],
  ["limits: { duration: 0s }", "more than zero"],
  ["approval_ttl: 366d", "at most 365d"],
])("%s is out of range", async (text, expected) => {
  expect(await refusal(file(text))).toContain(expected);
});

describe("a secret written into the file is refused, and not repeated", () => {
  const SECRET = "hunter2".repeat(4);

  test.each([
    model("key: SECRET"),
    model("key: { SECRET }"),
    model("key: [SECRET]"),
    model("key: { env: gsk_SECRET }"),
    model("key: { value: SECRET }"),
    model("api_key: SECRET"),
    model("key: *SECRET"),
    model("key: !SECRET"),
    model("key: |SECRET"),
    model('key: "SECRET'),
    model("url: https://me:SECRET@a.example"),
    model("url: https://a.example/v1?api_key=SECRET"),
    model("headers: { Authorization: Bearer SECRET }"),
    model("headers: { x-api-key: SECRET }"),
    file("net: { proxy_auth: me:SECRET }"),
    file(
      "mcp: { m: { url: http://a.example, oauth: { client_id: a, issuer: http://a.example, client_secret: SECRET } } }",
    ),
  ])("%j", async (text) => {
    const message = await refusal(text.replace("SECRET", SECRET));
    expect(message).toMatch(/^cordon.yaml:[26]:\d+: /);
    expect(message).not.toContain("hunter2");
  });
});
