// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the other clients' variables.
import { homedir } from "node:os";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { importServers } from "../../src/tools/mcp/import/import.ts";
import { project } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";
import { SERVER } from "./support.ts";

const KEY = "hunter2hunter2";
const RANDOM = "q7Zr2mXw9KpL4vNc8TbY3dHs";
const url = "https://example.invalid/mcp";

/** Converts these servers from `.vscode/mcp.json`. The project's directory reads as `/project`. */
function convert(servers, files = {}) {
  const text = typeof servers === "string" ? servers : JSON.stringify({ servers }, null, 2);
  const directory = tempDir({ ".vscode/mcp.json": text, ...files });
  const { yaml, notes } = importServers(".vscode/mcp.json", directory);
  const plain = (output) => output.replaceAll(directory, "/project");
  return { mcp: parse(plain(yaml)).mcp, notes: plain(notes.join("\n")), all: yaml + notes };
}

const withArgs = (...args) => ({ command: "srv", args });
const withEnv = (env) => ({ command: "srv", env });

test("what is printed is a configuration that locks, with the notes apart from it", async () => {
  const mcpServers = { "My Notes": { command: "node", args: ["server.cjs", "./notes"], env: { NOTES_TOKEN: KEY } } };
  const files = { "claude.json": JSON.stringify({ mcpServers }), "server.cjs": SERVER, "notes/a": "" };
  const { cordon, write, directory } = project(files, { NOTES_TOKEN: KEY });
  const { code, stdout, stderr } = await cordon("import", "mcp", "claude.json");

  expect(code).toBe(0);
  expect(stdout.replaceAll(directory, "")).toBe(`version: 1
mcp:
  My-Notes:
    command: [ node, /server.cjs, /notes ]
    mounts: [ /notes ]
    env:
      NOTES_TOKEN: { env: NOTES_TOKEN }
`);
  expect(stderr).toContain("Converted 1 of 1 server.");
  expect(stderr).not.toContain(KEY);
  write({ "cordon.yaml": stdout });
  expect((await cordon("lock", "--config", "cordon.yaml")).stderr).toMatch(/My-Notes: \d tools locked/);
});

test("a key that ends in = is not printed as the name of a variable", () => {
  const { all } = convert({ a: { command: `${RANDOM}= srv` } });

  expect(all).toContain("its name looks like a key");
  expect(all).not.toContain(RANDOM);
});

test("an argument of several lines comes through as it is", () => {
  expect(convert({ a: withArgs("Rules:\nbe brief") }).mcp.a.command).toEqual(["srv", "Rules:\nbe brief"]);
});

test.each([
  ["a variable, by its name", withEnv({ API_KEY: KEY }), { env: { API_KEY: { env: "API_KEY" } } }],
  ["a variable, by its look", withEnv({ ACCESS: RANDOM }), { env: { ACCESS: { env: "ACCESS" } } }],
  ["a pair under a key's name", withEnv({ AUTH: `${KEY}:x` }), { env: { AUTH: { env: "AUTH" } } }],
  ["a connection string", withEnv({ DB: `Server=db;Password=${KEY}` }), { env: { DB: { env: "DB" } } }],
  ["JSON in a variable", withEnv({ H: `{"Authorization":"${KEY}"}` }), { env: { H: { env: "H" } } }],
  ["a default", withEnv({ TOKEN: `\${T:-${KEY}}` }), { env: { TOKEN: { env: "T" } } }],
  ["an option's value", withArgs("--api-key", KEY), { command: ["srv", "--api-key", { env: "S_API_KEY" }] }],
  [
    "a value that starts like a path",
    withArgs("--secret", `/${KEY}`),
    { command: ["srv", "--secret", { env: "S_SECRET" }] },
  ],
  ["an option", withArgs(`--token=${KEY}`), { command: ["srv", { prefix: "--token=" }] }],
  ["a bare argument", withArgs(RANDOM), { command: ["srv", { env: "S_ARG" }] }],
  [
    "a header in the arguments",
    withArgs(`Authorization: Bearer ${KEY}`),
    { command: ["srv", { prefix: "Authorization: Bearer " }] },
  ],
  ["a database's URL", withArgs(`postgresql://me:${KEY}@db/app`), { command: ["srv", { env: "S_ARG" }] }],
  [
    "a command in one string",
    { command: `env A_TOKEN=${KEY} srv -v` },
    { command: ["srv", "-v"], env: { A_TOKEN: {} } },
  ],
  [
    "a header",
    { url, headers: { Authorization: `Bearer ${KEY}` } },
    { headers: { Authorization: { prefix: "Bearer " } } },
  ],
  ["a URL's query", { url: `${url}?v=1&apiKey=${KEY}` }, { url: { env: "S_URL_KEY", prefix: `${url}?v=1&apiKey=` } }],
  ["a URL's path", { url: `${url}/${RANDOM}/go` }, { url: { env: "S_URL_KEY", prefix: `${url}/` } }],
  [
    "a URL's login",
    { url: url.replace("//", `//me:${KEY}@`) },
    { url, headers: { Authorization: { prefix: "Basic " } } },
  ],
  ["a key that is left out", { url, auth: { CLIENT_SECRET: KEY } }, { url }],
])("a key in %s is never printed", (_, s, expected) => {
  const { mcp, all } = convert({ s });
  expect(mcp.s).toMatchObject(expected);
  expect(all).not.toMatch(new RegExp(`${KEY}|${RANDOM}`));
});

test("two different keys never share a variable", () => {
  const { mcp } = convert({ a: withEnv({ TOKEN: "one" }), b: withEnv({ TOKEN: "two" }), c: withEnv({ TOKEN: "one" }) });
  expect(Object.values(mcp).map(({ env }) => env.TOKEN.env)).toEqual(["TOKEN", "TOKEN_2", "TOKEN"]);
});

test.each([
  ["${input:api.key}", { vault: "api-key" }],
  ["${env:OTHER}", { env: "OTHER" }],
  ["Bearer ${OTHER}", { env: "OTHER", prefix: "Bearer " }],
  ["${env:A}:${env:B}", { env: "VALUE" }],
  ["${workspaceFolder}${/}data", "/project/data"],
  ["${userHome}/data", `${homedir()}/data`],
  [8080, "8080"],
  ["no", "no"],
])("the value %j becomes %j", (VALUE, expected) => {
  expect(convert({ s: withEnv({ VALUE }) }).mcp.s.env).toEqual({ VALUE: expected });
});

test("directories among the arguments become read-only mounts, and VS Code's sandbox carries over", () => {
  const sandbox = {
    filesystem: { allowWrite: ["${workspaceFolder}/out"] },
    network: { allowedDomains: ["*.a.invalid"] },
  };
  const s = { command: "cmd", args: ["/c", "srv", "docs", "--root=./docs", "${workspaceFolder}/out"], sandbox };
  expect(convert({ s }, { "docs/a": "", "out/a": "" }).mcp.s).toEqual({
    command: ["srv", "docs", "--root=/project/docs", "/project/out"],
    mounts: ["/project/docs", { path: "/project/out", writable: true }],
    network: ["*.a.invalid"],
  });
});

test("an envFile gives its names, and none of its values", () => {
  const { mcp, all } = convert({ s: { command: "srv", envFile: "${workspaceFolder}/.env" } }, { ".env": `A=${KEY}` });
  expect(mcp.s.env).toEqual({ A: { env: "A" } });
  expect(all).toContain("--env-file");
  expect(all).not.toContain(KEY);
});

test("names are made valid, and kept apart", () => {
  const names = ["a b", "a-b", "2nd", "fs", "Café", "文件", "github.com/x/y"];
  const { mcp } = convert(Object.fromEntries(names.map((name) => [name, { url }])));
  expect(Object.keys(mcp)).toEqual(["a-b-2", "a-b", "mcp-2nd", "fs-mcp", "Cafe", "mcp", "github-com-x-y"]);
});

test.each([
  [{ url, disabled: true }, ':3:5: "s" is left out: it is disabled'],
  [{ url, type: "sse" }, ':3:5: "s" is left out: Cordon speaks stdio and streamable HTTP only'],
  [{ url: "unix:///tmp/a.sock" }, ':3:5: "s" is left out: its url must be http'],
  [{ command: "srv", args: "-v" }, "args must be a list"],
  [{ url, autoApprove: ["a"] }, ':5:7: "autoApprove" is left out'],
  [{ url, env: { A: "b" } }, ':5:7: "env" is left out'],
  [{ command: "srv", sandbox: { filesystem: { denyRead: [] } } }, ':7:11: "denyRead" is left out'],
  [{ command: "srv", envFile: "absent" }, ":5:7: envFile is left out"],
  [withEnv({ PRIVATE_KEY: "one\ntwo" }), ":6:9: a secret must be one line"],
  [{ command: "docker", args: ["run"] }, ':4:7: "s" will not start yet: a container'],
  [{ command: "npx", args: ["-y", "absent"] }, "npm install --prefix /project --ignore-scripts absent"],
])("%j is reported with its line", (s, note) => {
  expect(convert({ s }).notes).toContain(note);
});

const SERVERS = `{ "s": { "url": "${url}" } }`;

test.each([
  ["a byte order mark, comments and trailing commas", `\ufeff// Mine\r\n{ /* all */ "mcpServers": ${SERVERS}, }`, ""],
  ["VS Code's settings", `{ "editor.tabSize": 2, "mcp": { "servers": ${SERVERS} } }`, ""],
  ["another setting", `{ "mcpServers": ${SERVERS}, "globalShortcut": "" }`, '"globalShortcut" is left out'],
  ["a repeated key", `{ "servers": {},\n"servers": ${SERVERS} }`, ':2:1: "servers" is given twice'],
])("a file with %s is read", (_, text, note) => {
  expect(convert(text)).toMatchObject({ mcp: { s: { url } }, notes: expect.stringContaining(note) });
});

test.each([
  [
    `{\n  "servers": ${KEY} }`,
    /^\.vscode\/mcp.json:2:14: this is not valid JSON: invalid symbol\. Look for curly.* fence\.$/,
  ],
  ["", /not valid JSON/],
  ["[]", /lists no server/],
  ["[".repeat(100_000), /nested too deeply/],
])("a file that cannot be read is refused (%#)", (text, message) => {
  expect(() => convert(text)).toThrow(message);
});
