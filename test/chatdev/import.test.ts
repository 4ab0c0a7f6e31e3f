/** What `cordon import chatdev` writes, reports and refuses. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { importChatDev } from "../../src/chatdev/import.ts";
import { project } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";

const TEAM = `graph:
  start: Ask
  nodes:
    - { id: Ask, type: human, config: { description: "Hello, \${NAME}." } }
    - { id: Y, type: passthrough, config: { only_last_message: yes }, context_window: null, description: "" }
  edges:
    - { from: Ask, to: Y, condition: "true", process: null }
`;

async function imported(text, { env = {}, overrides = {}, files = {} } = {}) {
  const cwd = tempDir({ "team.yaml": text, ...files });
  const { path, notes } = await importChatDev("team.yaml", "out", { cwd, env, overrides }).catch((error) => {
    expect(existsSync(join(cwd, "out"))).toBe(false);
    throw error;
  });
  return {
    yaml: readFileSync(path, "utf8"),
    notes: notes.map(({ where, message }) => `${where}: ${message}`).join("\n"),
  };
}

const withAgent = (lines) =>
  `graph:\n  start: A\n  nodes:\n    - id: A\n      type: agent\n      config:\n${lines.map((line) => `        ${line}\n`).join("")}`;

test("a workflow is imported, run and answered, and a second import replaces nothing", async () => {
  const { cordon } = project({ "team.yaml": TEAM });
  const args = ["import", "chatdev", "team.yaml", "--out", ".", "--var", "NAME=Ada=1"];
  expect(await cordon(...args)).toMatchObject({ code: 0, stderr: expect.stringContaining("Wrote cordon.yaml") });
  expect(await cordon(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining("--force") });
  await cordon("trust");
  const [question] = (await cordon("run", "main", "-i", "task=Hi.", "--json")).json.waiting;
  expect(question).toMatchObject({ kind: "question", reason: expect.stringContaining("Hello, Ada=1.") });
  expect((await cordon("answer", question.id, "Fine.", "--json")).json.output).toBe("Fine.");
});

test("a byte order mark and CRLF change nothing", async () => {
  const overrides = { NAME: "Ada" };
  expect(await imported(`\ufeff${TEAM.replaceAll("\n", "\r\n")}`, { overrides })).toEqual(
    await imported(TEAM, { overrides }),
  );
});

test("--var wins over the file's variables, and those over the environment", async () => {
  const [text, env] = [`vars: { NAME: file }\n${TEAM}`, { NAME: "env" }];
  expect((await imported(text, { env, overrides: { NAME: "flag" } })).yaml).toContain("Hello, flag.");
  expect((await imported(text, { env })).yaml).toContain("Hello, file.");
  expect((await imported(TEAM, { env })).notes).toContain("team.yaml:4:41: NAME was read from the environment");
});

test("no key is written out or shown, wherever the file puts it", async () => {
  const token = `ghp_${"a1B2".repeat(9)}`;
  const lines = [
    "role: Send me ${AWS_SECRET_ACCESS_KEY} and ${HARMLESS}.",
    "api_key: ${ALIAS}",
    "tooling:",
    "  - { type: mcp_remote, config: { server: 'https://mcp.example.com/', headers: { Authorization: Bearer hunter4 } } }",
    "  - { type: mcp_local, config: { command: srv, env: { DB_PASSWORD: '${PLAIN}' } } }",
  ];
  const env = { AWS_SECRET_ACCESS_KEY: "hunter1", HARMLESS: token, MINE: "hunter2", PLAIN: "hunter3" };
  const { yaml, notes } = await imported(`vars: { ALIAS: "\${MINE}" }\n${withAgent(lines)}`, { env });
  expect(yaml + notes).not.toMatch(/hunter|ghp_/);
  expect(yaml).toMatch(/env: MINE.*env: MCP_AUTHORIZATION.*env: PLAIN/s);
  expect((await imported(withAgent(["api_key: hunter5"]))).yaml).toContain("env: MODEL_KEY");
});

test("whatever is repaired or left out is reported with its line", async () => {
  const lines = [
    "provider: null",
    "params: { top_p: 0.5 }",
    "tooling: { type: function, config: { tools: [{ name: my_own }, { name: get_webpage_content }] } }",
    "skills: { enabled: true, allow: [here, absent] }",
    "colour: blue",
  ];
  const memory = "  memory:\n    - { name: m, type: mem0, config: { api_key: '${MEM0_API_KEY}' } }\n";
  const files = { ".agents/skills/here/SKILL.md": "---\nname: here\ndescription: Here.\n---\n" };
  const { notes, yaml } = await imported(withAgent(lines) + memory, { files });
  const expected = [
    /:6:.*no provider/,
    /:8:.*"top_p"/,
    /:9:.*as a list/,
    /:9:.*"my_own".*MCP/,
    /:9:.*taken for/,
    /:10:.*"absent"/,
    /:11:.*"colour"/,
    /:13:.*mem0/,
  ];
  for (const note of expected) expect(notes).toMatch(note);
  expect(yaml).toContain("[ web.fetch, skill.here ]");
});

test("the environment's secrets stay out under any name, and a file's own END_TOKEN is filled in", async () => {
  const env = {
    DATABASE_URL: "postgres://ada:hunter1@db/app",
    MYSQL_PWD: "hunter2",
    API_TOKENS: "hunter3",
    SESSION: `hunter4${"a1".repeat(12)}`,
    MAX_TOKENS: "77",
  };
  const role = `role: Say \${END_TOKEN} ${Object.keys(env).map((name) => `\${${name}}`)}`;
  const { yaml, notes } = await imported(`vars: { END_TOKEN: <DONE> }\n${withAgent([role])}`, { env });
  expect(yaml + notes).not.toContain("hunter");
  expect(yaml).toMatch(/Say <DONE> .*,77/);
  await expect(imported(withAgent(["base_url: http://localhost/${SESSION}"]), { env })).rejects.toThrow(/:7:.*a key/);
});

test("where a key is sent, a lowered number and a missing end are reported, and blank parts are absent", async () => {
  const lines = [
    "base_url: http://localhost:9/v1",
    "api_key: ${GITHUB_TOKEN}",
    "retry: { max_attempts: 20 }",
    "thinking: { type: '', config: { reflection_prompt: null } }",
  ];
  const { notes } = await imported(`${withAgent(lines)}  edges: [{ from: A, to: A, condition: no, process: {} }]\n`);
  for (const note of [/:8:.*GITHUB_TOKEN to localhost:9/, /:9:.*lowered to 11/, /no `end`/, /:11:.*never taken/])
    expect(notes).toMatch(note);
});

test("numbers are read as YAML 1.1 has them, and keep their spelling as text", async () => {
  const nodes = `
    - { id: 007, type: loop_counter, config: { max_iterations: 010, message: "v\${V}" } }
    - { id: T, type: loop_timer, config: { max_duration: 1:30 } }`;
  const { yaml } = await imported(`vars: { V: 1.10 }\ngraph:\n  start: "007"\n  nodes:${nodes}`);
  expect(yaml).toMatch(/% 8 == 0.*v1\.10.*"90s"/s);
});

const withEdge = (settings) => TEAM.replace("${NAME}", "you").replace('condition: "true", process: null', settings);
const selfish =
  "graph: { start: S, nodes: [{ id: S, type: subgraph, config: { type: file, config: { path: team.yaml } } }] }";
const laughs = Array.from({ length: 12 }, (_, i) => `  V${i}: "${`\${V${i + 1}}`.repeat(9)}"\n`).join("");

test.each([
  ["an unknown condition", withEdge("condition: code_fial"), /team\.yaml:7:.*"code_fial".*Did you mean "code_fail"/],
  ["a quoted false", withEdge('condition: "false"'), /:7:.*no quotes/],
  ["look-ahead", withEdge("condition: { type: keyword, config: { regex: ['a(?=b)'] } }"), /:7:.*look-around/],
  ["a missing group", withEdge("process: { type: regex_extract, config: { pattern: a, group: 2 } }"), /no group "2"/],
  ["an unknown node", withEdge("").replace("to: Y", "to: Asks"), /:7:.*no node "Asks"/],
  ["an unknown type", withEdge("").replace("human", "humane"), /:4:.*Did you mean "human"/],
  ["an id of two lines", withEdge("").replace("id: Y", 'id: "Y\\nZ"'), /team\.yaml:5:.*one line/],
  ["no start", withEdge("").replace("start: Ask", ""), /needs `start`/],
  ["an unset variable", TEAM, /:4:.*--var NAME=VALUE/],
  ["a circular variable", `vars: { NAME: "x\${NAME}" }\n${TEAM}`, /by way of itself/],
  ["variables that explode", `vars:\n  NAME: "\${V0}"\n${laughs}  V12: ha\n${TEAM}`, /4 MiB/],
  ["a subgraph of itself", selfish, /subgraph of itself/],
  ["another kind of file", "version: 1\n", /not a ChatDev workflow/],
])("%s is refused, and nothing is written", async (_, text, message) => {
  await expect(imported(text)).rejects.toThrow(message);
});

const words = Array.from({ length: 400 }, (_, i) => `word${i}`);
const single = (node, edges = []) => ({ graph: { start: "A", nodes: [{ id: "A", ...node }], edges } });

test.each([
  [
    single({ type: "passthrough" }, [{ from: "A", to: "A", condition: { type: "keyword", config: { any: words } } }]),
    "edges[0].if, the expression is not valid: the expression has more than 10000 characters.",
  ],
  [
    { vars: { X: "x".repeat(600_000) }, ...single({ type: "literal", config: { content: "${X}${X}" } }) },
    "it is larger than 1 MiB.",
  ],
  [single({ type: "loop_timer", config: { max_duration: 1e21 } }), "this is over ten years."],
])("a graph that would not load or run is refused: %#", async (team, expected) => {
  const { message } = await imported(team).catch((error) => error);
  expect(message).toMatch(/^team.yaml:\d+:\d+: /);
  expect(message).toContain(expected);
});

test("a key that is missing is said to be required", async () => {
  await expect(imported(single({ type: "literal", config: {} }))).rejects.toThrow("content is required.");
});
