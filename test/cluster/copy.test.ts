import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { put, remembering } from "../memory/support.ts";
import { cliOn, fetchThenSend, KILL_AT_COMMIT } from "../store/support.ts";
import { project } from "../support/cli.ts";
import { column, execute } from "../support/database.ts";
import { call } from "../support/model-server.ts";
import { query } from "../support/postgres.ts";
import { latch, spy } from "../support/tools.ts";
import { newCluster, verified } from "./store-support.ts";

const LARGE = "word ".repeat(50_000);

test("a home moves whole, its runs go on in the cluster, and never again at home", async () => {
  const { direct, store, schema } = newCluster();
  const { cordon, run, reopen, home, get, send } = await fetchThenSend(LARGE);
  const { waiting } = await run();
  await cliOn(home, { CORDON_MASTER_KEY: direct.CORDON_MASTER_KEY }).start(["secret", "set", "a"], {
    input: "hush-hush",
  }).done;
  // Cordon has opened the destination, which gave it a home of its own.
  await verified(direct, home);

  const copied = await cliOn(home, direct).cordon("store", "copy", "--json");
  expect(copied, copied.stderr).toMatchObject({ code: 0, json: { copied: true, runs: 1, unfinished: 1 } });
  for (const table of column(home, "SELECT name FROM sqlite_master WHERE type = 'table'")) {
    const [rows] = column(home, `SELECT COUNT(*) FROM ${table}`);
    expect(await query(`SELECT FROM ${schema}.${table}`), table).toHaveLength(rows);
  }
  await expect(cordon.approve(waiting[0].id)).rejects.toThrow("has moved it to a cluster");
  await expect(reopen()).rejects.toThrow(/was moved to postgres:.*store copy --undo/);
  expect(await (await reopen({ store })).approve(waiting[0].id)).toMatchObject({ status: "succeeded" });
  expect([get.calls.length, send.calls.length]).toEqual([1, 1]);
  expect(await verified(direct, home)).toMatchObject({ ok: true, runs: 1 });

  const second = await cliOn(home, { ...direct, CORDON_STORE_SCHEMA: `${schema}_2` }).cordon("store", "copy");
  expect(second.stderr).toMatch("was moved to");
  expect(await cliOn(home, direct).cordon("store", "copy", "--undo")).toMatchObject({ code: 0 });
  await expect((await reopen()).run("agent", { prompt: "Go." })).rejects.toThrow("are stopped");
  expect((await cliOn(home, direct).cordon("store", "copy")).stderr).toMatch("has runs already");
});

test("memory, tokens, used quota and an uncertain act mean the same in the cluster", async () => {
  const { direct, store } = newCluster();
  const [pay, hang] = [spy({ returns: [] }), spy({ returns: [], timeout: "20ms" }, () => new Promise(() => {}))];
  const policies = [
    { name: "payments", tool: "pay", action: "allow", quota: [{ ledger: "payments", max: 1, period: "1d" }] },
    { tool: "hang", action: "allow" },
  ];
  const { play, recall, reopen, home } = await remembering({ tools: { pay, hang }, policies });
  const { cordon: cli } = cliOn(home, { CORDON_MASTER_KEY: direct.CORDON_MASTER_KEY });
  await play([put("city", "Oslo"), call("pay")]);
  const [uncertain] = (await play([call("hang")])).waiting;
  await cli("token", "create", "ada", "--role", "user");
  const { json: tokens } = await cli("token", "list", "--json");

  const there = cliOn(home, direct);
  expect(await there.cordon("store", "copy")).toMatchObject({ code: 0 });
  const cordon = await reopen({ store });
  expect(await recall("city", { cordon })).toBe("Oslo");
  expect((await there.cordon("token", "list", "--json")).json).toEqual([tokens[0]]);
  expect((await play([call("pay")], { cordon })).waiting[0].reason).toMatch("beyond the quota");
  expect(await cordon.resolve(uncertain.id, { applied: true })).toMatchObject({ status: "succeeded" });
  expect([pay.calls.length, hang.calls.length]).toEqual([1, 1]);
});

test("a run that is being driven, or is damaged, leaves both stores as they were", async () => {
  const { direct, schema } = newCluster();
  const held = latch();
  const { run, cordon, home, get } = await fetchThenSend(held.opened.then(() => LARGE));
  const running = run();
  await expect.poll(() => get.calls.length).toBe(1);
  expect((await cliOn(home, direct).cordon("store", "copy")).stderr).toMatch(`${process.pid} is driving run_`);
  held.open();
  await running;

  await execute(home, "UPDATE artifacts SET payload = x'00'");
  expect((await cliOn(home, direct).cordon("store", "copy")).stderr).toMatch(/does not verify.*in use as before/);
  expect(await query(`SELECT FROM ${schema}.events`)).toEqual([]);
  expect(await cordon.run("agent", { prompt: "Go." })).toMatchObject({ status: "waiting" });
});

test("a copy that is killed is run again, with wake-ups for timers and a node for staged views", async () => {
  const { direct, schema } = newCluster();
  const workflows = {
    sleeps: { steps: [{ ask: "When?", timeout: "1h" }] },
    stages: { steps: [{ tool: "fs.write", with: { path: "new.txt", content: "new" } }] },
  };
  const { start, write, directory } = project({}, { CORDON_MASTER_KEY: direct.CORDON_MASTER_KEY });
  write({ "my.yaml": { version: 1, workflows } });
  const cordon = (args, env) => start([...args, "--config", "my.yaml"], { env }).done;
  await cordon(["run", "sleeps"]);
  const { waiting } = (await cordon(["run", "stages", "--json"])).json;

  // The first is when the home has been closed. The second is when the cluster has committed too.
  for (const KILL_AT of ["after 1", "before 3"]) {
    const killed = await cordon(["store", "copy"], { ...direct, KILL_AT, NODE_OPTIONS: KILL_AT_COMMIT });
    expect(killed.signal, killed.stderr).toBe("SIGKILL");
  }
  expect((await cordon(["runs"])).stderr).toMatch("has begun and not finished");
  const { json } = await cordon(["store", "copy", "--json"], direct);
  expect(json).toMatchObject({ copied: false, runs: 2 });

  const jobs = `SELECT FROM ${schema}_jobs.job WHERE data->>'run' = runs.id`;
  expect(await query(`SELECT node, EXISTS (${jobs}) AS woken FROM ${schema}.runs ORDER BY number`)).toMatchObject([
    { node: null, woken: true },
    { node: json.node },
  ]);
  expect(await cordon(["approve", waiting[0].id], direct)).toMatchObject({ code: 0 });
  expect(existsSync(join(directory, "new.txt"))).toBe(true);
});
