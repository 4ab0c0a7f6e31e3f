import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { beforeAll, beforeEach, expect, test, vi } from "vitest";
import { cliOn, fetchThenSend } from "../store/support.ts";
import { referenceTo } from "../support/files.ts";
import { serve } from "../support/http.ts";
import { workflowWith } from "../support/library.ts";
import { query } from "../support/postgres.ts";
import { HAS_WEED, S3_ENV, startSeaweed } from "../support/seaweed.ts";
import { latch, spy } from "../support/tools.ts";
import { newCluster } from "./store-support.ts";

const LARGE = "private words ".repeat(10_000);
const credentials = { access_key_id: { env: "S3_KEY" }, secret_access_key: { env: "S3_SECRET" } };

let weed;
beforeAll(async () => {
  weed = HAS_WEED ? await startSeaweed() : undefined;
  return weed?.stop;
});
beforeEach(({ skip }) => skip(!HAS_WEED, "SeaweedFS's `weed` is not on PATH"));

function withBucket(url = weed.url) {
  const { store: plain, schema, env } = newCluster();
  for (const [name, value] of Object.entries(S3_ENV)) vi.stubEnv(name, value);
  const store = { ...plain, artifacts: { url: `${url}/${schema}`, credentials } };
  const cli = (home, ...args) => {
    const node = cliOn(home, { ...env, ...S3_ENV });
    node.write({ "cordon.yaml": { version: 1, store } });
    return node.cordon(...args, "--config", "cordon.yaml");
  };
  const inDatabase = async () => (await query(`SELECT FROM ${schema}.artifacts WHERE payload IS NOT NULL`)).length;
  return { plain, store, schema, cli, inDatabase, objects: () => weed.list(schema) };
}

test("artifacts are sealed in the bucket, verified there, and go with their run", async () => {
  const { plain, store, cli, inDatabase, objects } = withBucket();
  const { run, reopen, home } = await fetchThenSend(LARGE, { store });
  const { id, waiting } = await run("Go.", { attachments: [{ name: "a.txt", content: Buffer.from("private words") }] });
  const paths = await objects();
  expect([paths.length, await inDatabase()]).toEqual([2, 0]);
  for (const path of paths) {
    expect(path).not.toMatch(new RegExp(`${id}|${referenceTo(LARGE).id.slice(4)}`));
    expect(await (await weed.request("GET", path)).text()).not.toContain("private");
    expect((await fetch(weed.url + path)).status).toBe(403);
  }

  const without = await reopen({ store: plain });
  await expect(without.artifact(id, referenceTo(LARGE).id)).rejects.toThrow("has no `store.artifacts`");
  const other = await reopen();
  expect(await other.approve(waiting[0].id)).toMatchObject({ status: "succeeded" });
  expect(String(await other.artifact(id, referenceTo(LARGE).id))).toBe(LARGE);

  await weed.request("PUT", paths[0], "something else");
  expect((await cli(home, "audit", "verify", "--json")).json.faults[0].fault).toMatch("has been changed");
  await weed.request("DELETE", paths[0]);
  expect((await cli(home, "audit", "verify", "--json")).json.faults[0].fault).toMatch("is missing from the bucket");

  vi.stubEnv("S3_SECRET", "not-the-right-secret");
  expect(await other.gc({ olderThan: "0s" })).toMatchObject({ erased: [], problems: [expect.stringMatching("403")] });
  const erased = { erased: [{ id }], problems: [expect.stringMatching("left for the next")] };
  expect(await other.gc({ run: id })).toMatchObject(erased);
  expect(await objects()).toHaveLength(1);
  vi.stubEnv("S3_SECRET", S3_ENV.S3_SECRET);
  expect(await other.gc()).toMatchObject({ problems: [], caveat: expect.stringMatching("write-ahead log") });
  expect(await objects()).toEqual([]);
});

test("what the bucket refuses is kept in the database, and opens from there", async () => {
  const { store, inDatabase, objects } = withBucket();
  vi.stubEnv("S3_SECRET", "not-the-right-secret");
  const warned = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const { finish, cordon } = await fetchThenSend(LARGE, { store });
  const { id, status } = await finish();
  expect([status, await inDatabase(), await objects()]).toEqual(["succeeded", 1, []]);
  expect(warned).toHaveBeenCalledWith(expect.stringMatching(/kept in the database instead.*403/));
  expect(String(await cordon.artifact(id, referenceTo(LARGE).id))).toBe(LARGE);
});

test("while an upload is under way no lock is held, and neither its event nor a later act goes ahead", async () => {
  const [arrived, allowed] = [latch(), latch()];
  const slow = await serve(async (request, response) => {
    const body = await buffer(request);
    arrived.open();
    await allowed.opened;
    const answer = await weed.request(request.method, request.url, body.length > 0 ? body : undefined);
    response.writeHead(answer.status).end(Buffer.from(await answer.arrayBuffer()));
  });
  const { store, schema, objects } = withBucket(slow.url);
  const tools = { get: spy({ effect: "read", returns: [] }, () => randomBytes(100)), send: spy() };
  const policies = [{ name: "sends", tool: "send", action: "allow", quota: { max: 1, per: "run" } }];
  const { run, cordon } = await workflowWith([{ tool: "get" }, { tool: "send" }], {
    tools,
    policies,
    store,
    workflows: { quick: { steps: [{ value: 1 }] } },
  });
  const running = run();
  await arrived.opened;
  expect(await cordon.run("quick")).toMatchObject({ status: "succeeded" });
  await query(`SELECT FROM ${schema}.runs WHERE name = 'flow' FOR UPDATE`);
  expect(await query(`SELECT FROM ${schema}.events WHERE types LIKE '%tool.result%'`)).toEqual([]);
  expect(tools.send.calls).toEqual([]);
  allowed.open();
  expect(await running).toMatchObject({ status: "succeeded" });
  expect([tools.send.calls.length, (await objects()).length]).toEqual([1, 1]);
});

test("a copy puts the home's artifacts in the bucket", async () => {
  const { store, cli, inDatabase, objects } = withBucket();
  const { run, reopen, home } = await fetchThenSend(LARGE);
  const { waiting } = await run();
  expect(await cli(home, "store", "copy")).toMatchObject({ code: 0 });
  expect([(await objects()).length, await inDatabase()]).toEqual([1, 0]);
  expect(await (await reopen({ store })).approve(waiting[0].id)).toMatchObject({ status: "succeeded" });
});
