import { once } from "node:events";
import { chmodSync, readFileSync, renameSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { tempDir } from "../support/files.ts";
import { serve } from "../support/http.ts";
import { call, modelServer } from "../support/model-server.ts";
import { IS_ROOT, ordinaryProject } from "../support/ordinary-user.ts";
import { READ } from "../tools/support/mcp-agent.ts";
import { COMMAND, fs, localAgent, lockOne, place, SERVER } from "./support.ts";

const tools = { fs: READ, self: READ, get: READ };
const ALL_WRITABLE = [{ path: ".", writable: true }];

/** Has a server try each `[call, outcome]`, and checks the outcome. */
async function expectOutcomes(entry, attempts, options) {
  const { results } = await localAgent(
    { tools, ...entry },
    attempts.map(([attempt]) => attempt),
    options,
  );
  const outcomes = (await results()).map((text) => /\bE[A-Z]+\b/.exec(text)?.[0] ?? text.replace("(no output)", ""));
  expect(attempts.map(([attempt], i) => [attempt, outcomes[i]])).toEqual(attempts);
}

test("a server sees only its mounts, and writes only where it may", async () => {
  const directory = place({ "docs/a": "alpha", "docs/out/keep": "", "other/b": "beta", "real/c": "gamma" });
  symlinkSync("real", join(directory, "linked"));
  const attempts = [
    [fs("readFile", "docs/a"), "alpha"],
    [fs("readFile", "linked/c"), "gamma"],
    [fs("readFile", "other/b"), "ENOENT"],
    [fs("readFile", "cordon.yaml"), "ENOENT"],
    [fs("writeFile", "docs/a", "x"), "EROFS"],
    [fs("writeFile", "server.cjs", "x"), "EROFS"],
    [fs("writeFile", "docs/out/new", "x"), "done"],
  ];
  await expectOutcomes({ mounts: [{ path: "docs/out", writable: true }, "docs", "linked"] }, attempts, { directory });
  expect(statSync(join(directory, "docs/out/new")).uid).toBe(statSync(directory).uid);
});

test("Cordon's home, secret files and sockets stay hidden inside a mount", async () => {
  const files = { "keys/token": "a-planted-secret", "app/.env": "A=1", ".ssh/config": "x", "named.pem": "shown" };
  const directory = place({ ...files, "state/keep": "" });
  const socket = createServer().listen(join(directory, "agent.sock"));
  onTestFinished(() => socket.close());
  await once(socket, "listening");
  const attempts = [
    [fs("readdir", "state"), ""],
    [fs("readdir", ".ssh"), ""],
    ...["keys/token", "app/.env", "agent.sock"].map((path) => [fs("readFile", path), ""]),
    [fs("rename", "keys", "elsewhere"), "EBUSY"],
    [fs("readFile", "named.pem"), "shown"],
  ];
  const entry = { mounts: [...ALL_WRITABLE, "named.pem"], env: { API_TOKEN: { file: "keys/token" } } };
  await expectOutcomes(entry, attempts, { directory, home: join(directory, "state") });
});

test("a writable mount does not reach the configuration, the lock or the server's code", async () => {
  const root = place({ "project/bin/server.cjs": SERVER });
  const attempts = [
    ...["cordon.yaml", "cordon.lock", "bin/server.cjs"].flatMap((path) => [
      [fs("appendFile", path, " "), "EROFS"],
      [fs("unlink", path), "EBUSY"],
    ]),
    [fs("rename", "bin", "old"), "EBUSY"],
    [fs("rename", `${root}/project`, `${root}/old`), "EBUSY"],
    [fs("writeFile", "notes.txt", "x"), "done"],
  ];
  const entry = { command: ["node", "bin/server.cjs"], mounts: [{ path: "..", writable: true }] };
  await expectOutcomes(entry, attempts, { directory: join(root, "project") });
});

test("a configuration that an editor replaces while the server runs is still out of its reach", async () => {
  const directory = place();
  const saveAndWrite = () => {
    const [file, draft] = [join(directory, "cordon.yaml"), join(directory, "draft")];
    writeFileSync(draft, readFileSync(file));
    chmodSync(draft, 0o666);
    renameSync(draft, file);
    return fs("appendFile", "cordon.yaml", " ");
  };
  await expectOutcomes({ mounts: ALL_WRITABLE }, [[saveAndWrite, "EROFS"]], { directory });
});

test.each([
  ["the whole machine", { mounts: ["/"] }, "cannot be mounted"],
  ["the directory for temporary files", { mounts: [tmpdir()] }, "cannot be mounted"],
  ["what does not exist", { mounts: ["missing"] }, "missing does not exist"],
  ["a secret's file", { mounts: ["token"], env: { A: { file: "token" } } }, "no sandbox may see it"],
  ["the lock, to write", { mounts: [{ path: "cordon.lock", writable: true }] }, "cannot be writable"],
  [
    "a place in its code, to write",
    { code: ["lib"], mounts: [{ path: "lib/data", writable: true }] },
    "cannot be writable",
  ],
  ["Python's module path, to write", { command: ["python3", "server.py"], mounts: ALL_WRITABLE }, "cannot be writable"],
  ["a link that it could replace", { mounts: [...ALL_WRITABLE, "link"] }, "is a link in a writable mount"],
  ["part of a hidden directory", { mounts: [...ALL_WRITABLE, ".ssh/known_hosts"] }, ".ssh, which is hidden"],
])("a server is not given %s", async (_, entry, message) => {
  const directory = place({ token: "a-planted-secret", "lib/data/a": "", "server.py": "", ".ssh/known_hosts": "" });
  symlinkSync("lib", join(directory, "link"));
  await expect(lockOne(directory, entry)).rejects.toThrow(message);
});

test("a server is not root, and has only its own variables and arguments", async () => {
  vi.stubEnv("PLANTED", "not-for-the-server");
  vi.stubEnv("GRANTED", "a-granted-secret");
  const env = { COLOUR: "green", API_TOKEN: { env: "GRANTED" } };
  const command = [...COMMAND, { env: "GRANTED", prefix: "--key=" }];
  const { results, directory } = await localAgent({ command, env, tools }, [call("srv.self")]);
  const seen = JSON.parse((await results())[0]);

  expect(seen).toMatchObject({ env: { COLOUR: "green", API_TOKEN: "[redacted]" }, args: ["--key=[redacted]"] });
  expect(seen.uid).not.toBe(0);
  expect(Object.keys(seen.env)).not.toContain("PLANTED");
  expect(readFileSync(join(directory, "cordon.lock"), "utf8")).toContain("--key=<secret>");
});

test("a server reaches its declared hosts and no others", async () => {
  const hits = [];
  const listen = (name) => serve((_request, response) => hits.push(name) && response.end());
  const [granted, other] = [await listen("granted"), await listen("other")];
  const get = ({ url }, direct = false) => call("srv.get", { url: `${url}/`, direct });

  await expectOutcomes({}, [[get(granted), "ECONNREFUSED"]]);
  await expectOutcomes({ network: [granted.host] }, [
    [get(granted), "status 200"],
    [get(other), "status 403"],
    [get(other, true), "ECONNREFUSED"],
  ]);
  expect(hits).toEqual(["granted"]);
});

test.runIf(IS_ROOT).each([
  [false, /cannot read .*chmod -R o\+rX/],
  [true, /cannot write to .*chown -R USER/],
])("under root, a mount that is root's alone (writable: %s) gets the remedy", async (writable, message) => {
  await expect(lockOne(place(), { mounts: [{ path: tempDir(), writable }] })).rejects.toThrow(message);
});

test("for an ordinary user too, a writable mount spares the configuration and hides secrets", async () => {
  const attempts = [fs("writeFile", "new", "x"), fs("appendFile", "cordon.yaml", " "), fs("readFile", ".env")];
  const model = await modelServer([...attempts, "Done."]);
  const mcp = { srv: { command: COMMAND, mounts: ALL_WRITABLE, tools } };
  const config = { version: 1, models: { default: model.config }, mcp, agents: { agent: { tools: ["srv.*"] } } };
  const { cordon } = ordinaryProject({ "cordon.yaml": config, "server.cjs": SERVER, ".env": "A=1" });
  await cordon("lock", "--config", "cordon.yaml");

  expect(await cordon("run", "agent", "Go.", "--config", "cordon.yaml")).toMatchObject({ code: 0 });
  expect(model.toolResults()).toEqual(["done", expect.stringContaining("EROFS"), "(no output)"]);
});
