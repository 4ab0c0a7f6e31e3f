import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { postgresProgram } from "../../scripts/postgres.js";
import { cliOn } from "../store/support.ts";
import { project } from "../support/cli.ts";
import { workflowWith } from "../support/library.ts";
import { query } from "../support/postgres.ts";
import { latch, spy } from "../support/tools.ts";
import { newCluster, verified } from "./store-support.ts";

test("a node that a rotation leaves behind fails no run, and one with the new key carries it on", async () => {
  const { direct, store } = newCluster();
  const held = latch();
  const get = spy({ effect: "read", returns: [] }, () => held.opened);
  const put = (key) => ({ tool: "memory.put", with: { key, value: "kept" } });
  const { cordon, reopen, home } = await workflowWith([put("a"), { tool: "get" }, put("b")], { tools: { get }, store });
  const running = cordon.run("flow").catch((error) => error);
  await expect.poll(() => get.calls.length).toBe(1);

  const next = randomBytes(32).toString("hex");
  const rotated = await cliOn(home, { ...direct, CORDON_NEW_MASTER_KEY: next }).cordon("store", "rotate-key", "--json");
  expect(rotated).toMatchObject({ code: 0, json: { rotated: true, scrubbed: false } });
  expect(rotated.stderr).toMatch(/On every node.*write-ahead log/s);
  held.open();
  expect(String(await running)).toMatch("has been rotated");
  await expect(cordon.run("flow")).rejects.toThrow("has been rotated");

  vi.stubEnv("CORDON_MASTER_KEY", next);
  const renewed = await reopen();
  const [{ id }] = await renewed.list();
  expect(await renewed.resume(id)).toMatchObject({ status: "succeeded" });
  expect(get.calls).toHaveLength(1);
  expect(await verified({ ...direct, CORDON_MASTER_KEY: next }, home)).toMatchObject({ ok: true, runs: 1 });
});

test("a dump without the wake-ups is restored elsewhere, verifies, and a worker carries its run on", async () => {
  const { direct, schema } = newCluster();
  const workflows = { flow: { steps: [{ ask: "What?" }] } };
  const { start, root } = project({ "my.yaml": { version: 1, server: { port: 0 }, workflows } }, direct);
  const cordon = (args, env) => start([...args, "--config", "my.yaml"], { env });
  await cordon(["run", "flow"]).done;
  expect((await cordon(["store", "backup", "copy"]).done).stderr).toMatch(`pg_dump --format=custom --schema=${schema}`);
  // As an answer or a timer leaves it, with a wake-up that the dump will not have.
  await query(`UPDATE ${schema}.runs SET wake_at = 1`);

  const [file, url] = [join(root, "dump"), direct.CORDON_STORE_URL.replace(/\w+$/, schema)];
  const dump = ["--format=custom", `--schema=${schema}`, `--file=${file}`, direct.CORDON_STORE_URL];
  execFileSync(postgresProgram("pg_dump"), dump);
  await query(`CREATE DATABASE ${schema}`);
  execFileSync(postgresProgram("pg_restore"), ["--single-transaction", "--no-owner", `--dbname=${url}`, file]);

  const restored = { CORDON_STORE_URL: url };
  cordon(["worker"], restored);
  await expect
    .poll(() => query(`SELECT FROM ${schema}.runs WHERE wake_at IS NULL AND driver IS NULL`, url))
    .toHaveLength(1);
  const [{ id }] = await query(`SELECT id FROM ${schema}.waits`, url);
  const { json } = await cordon(["answer", id, "This.", "--json"], restored).done;
  expect(json).toMatchObject({ status: "succeeded", output: "This." });
  expect(await verified({ ...direct, ...restored }, join(root, "home"))).toMatchObject({ ok: true, runs: 1 });
});
