import { randomBytes } from "node:crypto";
import { lstatSync, readFileSync, renameSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { Home } from "../../src/runtime/home.ts";
import { column, foundIn, ON_POSTGRES, sqliteTest } from "../support/database.ts";
import { readFiles, tempDir, writeFiles } from "../support/files.ts";
import { agentWith } from "../support/library.ts";
import { call } from "../support/model-server.ts";
import { latch, spy } from "../support/tools.ts";
import { audit, cliOn, fetchThenSend, KILL_AT_COMMIT, KILL_AT_FILE_CHANGE } from "./support.ts";

const ROTATE = ["store", "rotate-key"];
const SEALED = `SELECT wrapped_key FROM home UNION SELECT wrapped_key FROM run_keys UNION SELECT payload FROM records`;

const newKey = () => randomBytes(32).toString("hex");
const keyIn = (home) => readFileSync(join(home, "master.key"), "utf8").trim();

/** A home with a vault entry, and a run that waits and has an artifact. */
async function usedHome() {
  const agent = await fetchThenSend(randomBytes(100));
  const waiting = await agent.run();
  const { store } = await Home.open(process.env, { directory: agent.home });
  await store.vault.set("mail", "a-secret", { type: "secret.set", name: "mail", by: "ada" });
  await store.close();
  return { ...agent, waiting };
}

/** Whether all of the home can be read with this environment. Anything but all or nothing fails the test. */
async function opens(home, env) {
  const opened = await Home.open(env, { directory: home }).catch(
    (error) => void expect(error.message).toMatch("is not the one"),
  );
  if (!opened) return false;
  const { store } = opened;
  expect([await store.verify(), await store.vault.get("mail")]).toMatchObject([{ ok: true }, "a-secret"]);
  await opened.close();
  return true;
}

/** Calls `attempt` with 1, 2 and so on, until its process is not killed. Resolves to the number of kills. */
async function sweep(attempt) {
  let kills = 0;
  while ((await attempt(kills + 1)) === "SIGKILL") kills++;
  return kills;
}

// A cluster takes its new key from the operator. test/cluster/upkeep.test.ts has that.
describe.skipIf(ON_POSTGRES)("a key in a file", () => {
  test("is replaced, the old one opens nothing, and a process that had it goes on working", async () => {
    const { home, cordon, waiting, finish } = await usedHome();
    const [old, sealed] = [keyIn(home), column(home, SEALED)];
    const { code, json, stdout, stderr } = await cliOn(home).cordon(...ROTATE, "--json");

    expect([code, sealed.length, foundIn(home, sealed)]).toEqual([0, 3, []]);
    expect(stdout + stderr).not.toMatch(/[\da-f]{64}/);
    expect([readFileSync(json.old_key_file, "utf8").trim(), statSync(json.key_file).mode & 0o777]).toEqual([
      old,
      0o600,
    ]);
    expect(await finish()).toMatchObject({ status: "succeeded" });
    expect(await cordon.approve(waiting.waiting[0].id)).toMatchObject({ status: "succeeded" });
    expect(await opens(home, { CORDON_MASTER_KEY: old })).toBe(false);
    expect(await opens(home, { CORDON_MASTER_KEY: keyIn(home) })).toBe(true);
  });

  test.each([
    ["before each commit", KILL_AT_COMMIT, (n) => `before ${n}`],
    ["after each commit", KILL_AT_COMMIT, (n) => `after ${n}`],
    ["at each change to a file", KILL_AT_FILE_CHANGE, (n, home) => `${n} ${home}`],
  ])("survives a kill %s", async (_, NODE_OPTIONS, pointAt) => {
    const kills = await sweep(async (n) => {
      const { home, cordon, waiting } = await usedHome();
      const { signal } = await cliOn(home, { NODE_OPTIONS, KILL_AT: pointAt(n, home) }).cordon(...ROTATE);
      expect(await cordon.get(waiting.id)).toEqual(waiting);
      expect(await opens(home, {})).toBe(true);
      // Opening the home has finished what the rotation began.
      expect(await opens(home, { CORDON_MASTER_KEY: keyIn(home) })).toBe(true);
      return signal;
    });
    expect(kills).toBeGreaterThan(1);
  });

  test("can be rotated by several processes at once, and no key is lost", async () => {
    const { home } = await usedHome();
    const results = await Promise.all([1, 2, 3].map(() => cliOn(home).cordon(...ROTATE)));
    expect(results).toMatchObject([{ code: 0 }, { code: 0 }, { code: 0 }]);
    expect(await opens(home, { CORDON_MASTER_KEY: keyIn(home) })).toBe(true);
    expect(new Set(Object.values(readFiles(join(home, "master.key.d"))).map(String)).size).toBe(3);
  });

  test("is replaced where a link leads, and no tool sees the keys beside it", async () => {
    const workspace = tempDir();
    const tools = { agent: { tools: ["fs.list"] }, workspace: { path: workspace } };
    const { home, reopen, model } = await agentWith({ replies: [call("fs.list"), "Done."], ...tools });
    renameSync(join(home, "master.key"), join(workspace, "cordon"));
    symlinkSync(join(workspace, "cordon"), join(home, "master.key"));
    writeFiles(workspace, { "notes.txt": "" });
    const old = keyIn(home);

    await cliOn(home).cordon(...ROTATE);
    expect([lstatSync(join(home, "master.key")).isSymbolicLink(), keyIn(home) === old]).toEqual([true, false]);
    await (await reopen()).run("agent", { prompt: "Go." });
    expect(model.toolResults()).toEqual([expect.stringMatching(/^[^c]*notes\.txt[^c]*$/)]);
  });

  test("is left as it is when no new one can be written", async () => {
    const { home } = await usedHome();
    const old = keyIn(home);
    writeFiles(home, { "master.key.d": "in the way" });
    expect(await cliOn(home).cordon(...ROTATE)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/Nothing was/),
    });
    expect(await opens(home, { CORDON_MASTER_KEY: old })).toBe(true);
  });
});

describe("a key in CORDON_MASTER_KEY", () => {
  test("needs another from the operator", async () => {
    const CORDON_MASTER_KEY = newKey();
    vi.stubEnv("CORDON_MASTER_KEY", CORDON_MASTER_KEY);
    const { home } = await usedHome();
    const rotate = (CORDON_NEW_MASTER_KEY) =>
      cliOn(home, { CORDON_MASTER_KEY, CORDON_NEW_MASTER_KEY }).cordon(...ROTATE);
    const refused = { stderr: expect.stringContaining("CORDON_NEW_MASTER_KEY") };
    expect(await Promise.all(["", CORDON_MASTER_KEY, "short"].map(rotate))).toMatchObject([refused, refused, refused]);
    expect(await opens(home, { CORDON_MASTER_KEY })).toBe(true);
  });

  test.each(["before", "after"])("survives a kill %s each commit: one key opens all, the other none", async (when) => {
    let key = newKey();
    vi.stubEnv("CORDON_MASTER_KEY", key);
    const { home } = await usedHome();
    const kills = await sweep(async (n) => {
      const env = { NODE_OPTIONS: KILL_AT_COMMIT, KILL_AT: `${when} ${n}` };
      const both = { CORDON_MASTER_KEY: key, CORDON_NEW_MASTER_KEY: newKey() };
      const opening = async () => [
        await opens(home, { CORDON_MASTER_KEY: both.CORDON_MASTER_KEY }),
        await opens(home, { CORDON_MASTER_KEY: both.CORDON_NEW_MASTER_KEY }),
      ];
      const { signal } = await cliOn(home, both).start(ROTATE, { env }).done;
      expect((await opening()).sort()).toEqual([false, true]);
      if (signal) expect(await cliOn(home, both).cordon(...ROTATE)).toMatchObject({ code: 0 });
      expect(await opening()).toEqual([false, true]);
      key = both.CORDON_NEW_MASTER_KEY;
      return signal;
    });
    expect([kills > 0, foundIn(home, [key])]).toEqual([true, []]);
  });

  sqliteTest(
    "a process with only the old key finishes the run that it drives, and begins none until it has the new",
    async () => {
      const both = { CORDON_MASTER_KEY: newKey(), CORDON_NEW_MASTER_KEY: newKey() };
      vi.stubEnv("CORDON_MASTER_KEY", both.CORDON_MASTER_KEY);
      const [entered, released] = [latch(), latch()];
      const tools = { slow: spy({ effect: "read" }, () => entered.open() ?? released.opened) };
      const { run, home, cordon } = await agentWith({ replies: [call("slow"), "Done."], tools });
      const first = run();
      await entered.opened;

      await cliOn(home, both).cordon(...ROTATE);
      await expect(run()).rejects.toThrow("has been rotated");
      released.open();
      await expect(first).rejects.toThrow("has been rotated");
      vi.stubEnv("CORDON_NEW_MASTER_KEY", both.CORDON_NEW_MASTER_KEY);
      await run();
      expect(await cordon.list()).toMatchObject([{ output: "Done." }, { output: "Done." }]);
      expect(await audit(home, { CORDON_MASTER_KEY: both.CORDON_NEW_MASTER_KEY })).toMatchObject({ ok: true, runs: 2 });
    },
  );
});
