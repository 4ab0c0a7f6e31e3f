import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { staged, write } from "../staging/support.ts";
import { project } from "../support/cli.ts";
import { execute } from "../support/database.ts";
import { readFiles, tempDir } from "../support/files.ts";
import { agentWith, openCordon } from "../support/library.ts";
import { call, modelServer } from "../support/model-server.ts";
import { spy } from "../support/tools.ts";
import { audit, cliOn, fetchThenSend, KILL_AT_FILE_CHANGE } from "./support.ts";

test("a backup taken while a run commits is a home that verifies, with the key that it does not hold", async () => {
  let isCopied = false;
  const replies = ({ turn }) => (isCopied ? "Done." : call("get", { turn }));
  const tools = { get: spy({ effect: "read" }, () => randomBytes(100_000)) };
  const limits = { turns: 100_000, tool_calls: 100_000, tokens: 1e9, cost_usd: 1000 };
  const { run, home } = await agentWith({ replies, tools, limits });
  const running = run();
  await expect.poll(() => tools.get.calls.length).toBeGreaterThan(10);

  const copy = join(tempDir(), "new/copy");
  const made = await cliOn(home).cordon("store", "backup", copy, "--json");
  isCopied = true;
  expect(await running).toMatchObject({ status: "succeeded" });
  expect(made).toMatchObject({ code: 0, stderr: expect.stringMatching(/master key is not in it.*views are not/s) });
  expect(readdirSync(copy)).toEqual(["cordon.db"]);
  expect([copy, join(copy, "cordon.db")].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0]);
  await expect(audit(copy)).rejects.toThrow("is missing");
  vi.stubEnv("CORDON_MASTER_KEY_FILE", join(home, "master.key"));
  expect(await audit(copy)).toMatchObject({ ok: true, events: made.json.events });
  expect(await (await openCordon({ home: copy })).list()).toMatchObject([{ status: "running" }]);
});

test("a waiting run is carried on from a backup, with its artifacts", async () => {
  const { run, home, get, send } = await fetchThenSend("word ".repeat(50_000));
  const { waiting } = await run();
  const copy = tempDir();
  expect(await cliOn(home).cordon("store", "backup", copy, "--with-key")).toMatchObject({ code: 0 });

  const config = {
    version: 1,
    models: { default: (await modelServer([])).config },
    agents: { agent: { tools: ["get", "send"] } },
  };
  const restored = await openCordon({ home: copy, config, tools: { get, send } });
  expect(await restored.approve(waiting[0].id)).toMatchObject({ status: "succeeded", output: "Done." });
  expect([get.calls.length, send.calls.length]).toEqual([1, 1]);
});

test("staged changes are applied from a backup while their view is where it was", async () => {
  const { run, home, root, model } = await staged({}, [write("new.txt")]);
  const copy = join(tempDir(), "copy");
  await cliOn(home).cordon("store", "backup", copy, "--with-key");

  const agents = { agent: { tools: ["fs.*", "shell.run"] } };
  const restored = await openCordon({ home: copy, config: { version: 1, models: { default: model.config }, agents } });
  expect(await restored.approve(run.waiting[0].id)).toMatchObject({ status: "succeeded" });
  expect(existsSync(join(root, "new.txt"))).toBe(true);
});

test("nothing is overwritten, and a home that does not exist is not backed up", async () => {
  const { home } = await fetchThenSend("Private.");
  const there = tempDir({ file: "mine", "full/file": "mine" });
  const before = readFiles(there);
  const backUp = (name, cli = cliOn(home)) => cli.cordon("store", "backup", join(there, name));

  const exists = { code: 2, stderr: expect.stringContaining("exists already") };
  expect(await Promise.all([backUp("file"), backUp("full"), backUp("file/x"), backUp("x", project())])).toMatchObject([
    exists,
    exists,
    { code: 1, stderr: expect.stringContaining("Cannot back up") },
    { code: 1, stderr: expect.stringContaining("There is no journal") },
  ]);
  expect(readFiles(there)).toEqual(before);
});

test("a backup that is killed leaves nothing at its path, and the next clears its draft away", async () => {
  const { home } = await fetchThenSend("Private.");
  const [{ start, cordon }, there] = [cliOn(home), tempDir()];
  const args = ["store", "backup", join(there, "copy")];
  const env = { NODE_OPTIONS: KILL_AT_FILE_CHANGE, KILL_AT: `2 ${there}` };

  expect(await start(args, { env }).done).toMatchObject({ signal: "SIGKILL" });
  expect(readdirSync(there)).toEqual([expect.stringMatching(/^\.cordon-partial/)]);
  expect(await cordon(...args)).toMatchObject({ code: 0 });
  expect(readdirSync(there)).toEqual(["copy"]);
});

test("a damaged home is copied, and the command fails", async () => {
  const { finish, home } = await fetchThenSend("Private.");
  await finish();
  await execute(home, "DELETE FROM events WHERE seq = 2");
  const copy = tempDir();
  expect(await cliOn(home).cordon("store", "backup", copy, "--json")).toMatchObject({ code: 1, json: { ok: false } });
  expect(readdirSync(copy)).toEqual(["cordon.db"]);
});
