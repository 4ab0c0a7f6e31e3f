/** What only a store in PostgreSQL has to cope with. test/store/contract.test.ts has what it shares with SQLite. */
import { readdirSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Turns } from "../../src/core/turns.ts";
import { openPostgres } from "../../src/store/postgres/postgres.ts";
import { served } from "../server/support.ts";
import { driver, note, openStore, STARTED } from "../store/support.ts";
import { project } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";
import { serve } from "../support/http.ts";
import { workflowWith } from "../support/library.ts";
import { clusterEnv, query } from "../support/postgres.ts";
import { latch } from "../support/tools.ts";
import { newCluster } from "./store-support.ts";

const PASSWORD = "hunter2-hunter2";
const HOUR = 3_600_000;
const { now } = Date;

const shiftClock = (ms) => vi.spyOn(Date, "now").mockImplementation(() => now() + ms);

/** The URL of a new role, which needs its password and has been granted nothing. */
async function newRole({ CORDON_STORE_URL, CORDON_STORE_SCHEMA: name }, password = PASSWORD) {
  await query(`CREATE ROLE ${name} LOGIN PASSWORD '${PASSWORD}' IN ROLE with_password`);
  return Object.assign(new URL(CORDON_STORE_URL), { username: name, password }).href;
}

test("nodes that start at once on an empty database all start, whatever its default isolation", async () => {
  const env = clusterEnv();
  env.CORDON_STORE_URL += "?options=-c%20default_transaction_isolation%3Dserializable";
  const start = async () => {
    const store = await openStore(env);
    await (await store.runs.create(STARTED, driver("a"))).release("running", Date.now());
    return store;
  };
  const stores = await Promise.all([1, 2, 3, 4].map(start));
  expect(new Set(stores.map(({ id }) => id)).size).toBe(1);
  expect(await stores[0].verify()).toMatchObject({ ok: true, runs: 4 });
});

test("a role needs only to own its two schemas, and a word of SQL may name them", async () => {
  const env = clusterEnv();
  const [url, role] = [await newRole(env), env.CORDON_STORE_SCHEMA];
  await query(`CREATE SCHEMA "order" AUTHORIZATION ${role}; CREATE SCHEMA order_jobs AUTHORIZATION ${role}`);
  onTestFinished(() => query('DROP SCHEMA "order", order_jobs CASCADE'));
  const store = await openStore({ ...env, CORDON_STORE_URL: url, CORDON_STORE_SCHEMA: "order" });
  await (await store.runs.create(STARTED, driver("a"))).release("running", Date.now());
  expect(await store.eraser.scrub()).toBe(true);
});

test("a later format is refused, at open and by a node that is open, and nothing is changed", async () => {
  const env = clusterEnv();
  const [store, schema] = [await openStore(env), env.CORDON_STORE_SCHEMA];
  const lease = await store.runs.create(STARTED, driver("a"));
  await query(`UPDATE ${schema}.format SET version = 999`);
  const all = () => Promise.all(["format", "home", "runs", "events"].map((it) => query(`TABLE ${schema}.${it}`)));
  const before = await all();

  const tries = [openStore(env), note(lease, "late"), store.setStopped(true, "ada"), store.runs.get(lease.id)];
  const refusals = await Promise.all(tries.map((it) => it.catch(({ message }) => message)));
  expect(refusals).toEqual(Array(4).fill(expect.stringMatching(/format 999.*Upgrade Cordon/)));
  expect(await all()).toEqual(before);
});

test("a stop reaches a run that is claimed while the stop is being written", async () => {
  const env = clusterEnv();
  const [store, schema] = [await openStore(env), env.CORDON_STORE_SCHEMA];
  const first = await store.runs.create(STARTED, driver("a"));
  await first.release("waiting");
  // This holds the stop up after it has flagged the runs that had drivers, until this one has checked in.
  await query(`SET search_path = ${schema};
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
      WHILE NOT EXISTS (SELECT FROM runs WHERE epoch = 2 AND wake_at IS NULL) LOOP PERFORM pg_sleep(0.01); END LOOP;
      RETURN NEW; END';
    CREATE TRIGGER hold BEFORE INSERT ON events FOR EACH ROW WHEN (NEW.chain = 'home') EXECUTE FUNCTION hold()`);
  const stopping = store.setStopped(true, "ada");
  const held = `SELECT FROM pg_locks WHERE relation = '${schema}.events'::regclass AND mode = 'RowExclusiveLock'`;
  await expect.poll(() => query(held)).toHaveLength(1);

  const lease = await store.runs.claim(first.id, driver("b"));
  expect(await lease.checkIn()).toMatchObject({ stopped: false });
  await stopping;
  expect(await note(lease, "Is there news?")).toBe(true);
});

test("a burst fills its principal's queue and no more", async () => {
  const scene = await served({ config: { server: { running: 0, queue: 3 } }, env: clusterEnv() });
  const [olga, ada] = [await scene.as("olga", "user"), await scene.as("ada", "user")];
  const post = async (who) => (await who.send("POST /v1/runs", { name: "helper", prompt: "Hi." })).status;
  expect((await Promise.all(Array(8).fill(olga).map(post))).sort()).toEqual([201, 201, 201, 429, 429, 429, 429, 429]);
  expect(await post(ada)).toBe(201);
});

test("a burst of timers ranks below another principal's first run", async () => {
  const env = clusterEnv();
  const [store, due] = [await openStore(env), Date.now() + HOUR];
  for (let i = 0; i < 3; i++) await (await store.runs.create(STARTED, driver("a"))).release("waiting", due + i * 1000);
  await (await store.runs.create({ ...STARTED, principal: "q" }, driver("a"))).release("running", Date.now());
  const jobs = await query(`SELECT priority FROM ${env.CORDON_STORE_SCHEMA}_jobs.job ORDER BY created_on`);
  expect(jobs.map(({ priority }) => priority)).toEqual([-1, -2, -3, -1]);
});

test("a silent driver's runs count in the queue's depth, and go back into it first", async () => {
  const env = clusterEnv();
  const [store, schema] = [await openStore(env), env.CORDON_STORE_SCHEMA];
  const [dead, own] = await Promise.all(["a", "b"].map((it) => store.runs.create(STARTED, driver(it))));
  await query(`UPDATE ${schema}.runs SET lease_until = 1`);
  expect(await store.queues.depths()).toMatchObject([{ tag: "t", runs: 2 }]);
  await store.queues.requeueOrphans(["c/1/tag/t"], 10, (run) => run === own.id);
  expect(await query(`SELECT data, priority FROM ${schema}_jobs.job`)).toEqual([
    { data: { run: dead.id }, priority: 0 },
  ]);
  await expect(note(dead, "Too late.")).rejects.toThrow("has taken over");
  await note(own, "Still here.");
});

test("a check-in that comes after the release leaves the run due", async () => {
  const store = await openStore(clusterEnv());
  const lease = await store.runs.create(STARTED, driver("a"));
  await lease.release("running", Date.now() - 1000);
  await expect(lease.checkIn()).rejects.toThrow("has taken over");
  expect(await store.runs.due(driver("b"))).toEqual([lease.id]);
});

test("writes that want one lock wait for it on one connection, and leave the rest to others", async () => {
  const { CORDON_STORE_URL: url, CORDON_STORE_SCHEMA: schema } = clusterEnv();
  const bucket = { close() {} };
  const database = await openPostgres({ url, schema, connections: 4, bucket, warn() {} }, new Turns());
  const held = latch();
  onTestFinished(() => database.close());
  const waiting = [1, 2, 3, 4].flatMap(() => [
    database.write(() => held.opened, ["budget"]),
    database.read(() => held.opened, true),
  ]);
  await new Promise(setImmediate);
  const other = database.write((sql) => sql.get("SELECT 1 AS one"), []).finally(held.open);
  const ended = await Promise.race([other, ...waiting.map((it) => it.catch((error) => error))]);
  expect(ended).toEqual({ one: 1 });
  await Promise.all(waiting);
});

test("a program drives its own runs, whatever tag they would have", async () => {
  const { store } = newCluster();
  const { run } = await workflowWith([{ value: 1 }], { store, workers: { far: { run: "flow" } } });
  expect(await run()).toMatchObject({ status: "succeeded", output: 1 });
});

describe("a machine's own clock", () => {
  test.each([HOUR, -HOUR])("keeps it from starting when it is %i ms off", async (ms) => {
    shiftClock(ms);
    await expect(openStore(clusterEnv())).rejects.toThrow(/clock is 3[56]\d\ds from the database's/);
  });

  test("decides no lease and no timer, if it drifts later", async () => {
    const env = clusterEnv();
    const store = await openStore(env);
    shiftClock(-HOUR);
    const [held, asleep] = await Promise.all(["a", "b"].map((it) => store.runs.create(STARTED, driver(it))));
    await asleep.release("waiting", Date.now() + HOUR / 2);
    await note(held, "Still here.");
    shiftClock(HOUR);
    expect([await store.runs.claim(held.id, driver("c")), await store.runs.due(driver("c"))]).toEqual([undefined, []]);
    await expect(store.ping()).rejects.toThrow("from the database's");
  });
});

const hangingUp = async () => {
  const { host, server } = await serve(() => {});
  server.on("connection", (socket) => socket.resume().end());
  return `postgres://ada:${PASSWORD}@${host}/db`;
};

test.each([
  ["a wrong password", (env) => newRole(env, `${PASSWORD}-not`), /authentication failed.*Check the user, the password/],
  ["no password", (env) => newRole(env, ""), /password.*Check the user, the password/],
  ["a role without CREATE", newRole, /permission denied.*Grant the role CREATE/],
  ["a server that is down", () => `postgres://ada:${PASSWORD}@/db?host=${tempDir()}`, /Check that PostgreSQL is up/],
  ["a server that hangs up", hangingUp, /Check that PostgreSQL is up/],
  ["a bad URL", () => `postgres://ada:${PASSWORD}/@127.0.0.1/db`, /must have the form/],
  ["a password that starts with /", () => `postgres://127.0.0.1:/${PASSWORD}@127.0.0.1/db`, /must have the form/],
  [
    "a missing certificate",
    (env) => `${env.CORDON_STORE_URL}?password=${PASSWORD}&sslrootcert=none.pem`,
    /store.*none.pem/,
  ],
])("%s gives one line, with no password in it", async (_, urlFor, expected) => {
  const env = clusterEnv();
  const { code, message } = await openStore({ ...env, CORDON_STORE_URL: await urlFor(env) }).catch((error) => error);
  expect(message).toMatch(expected);
  expect(["store", "config"]).toContain(code);
  expect(message).toMatch(/^.{1,300}$/);
  expect(message).not.toContain(PASSWORD);
});

test("the doctor tries the store that a file names, once the file is trusted", async () => {
  const env = clusterEnv();
  const [url, schema] = [await newRole(env), env.CORDON_STORE_SCHEMA];
  const store = { url: { command: ["sh", "-c", `touch asked; echo ${url}`] }, schema };
  const { cordon, directory } = project({ "cordon.yaml": { version: 1, store } });
  const doctor = async () => (await cordon("doctor")).stdout;

  expect(await doctor()).toMatch(/broken +store: .* not used until .*\nbroken +config: .*not trusted yet/);
  expect(readdirSync(directory)).toEqual(["cordon.yaml"]);
  await cordon("trust");
  await query(`CREATE SCHEMA ${schema} AUTHORIZATION ${schema}`);
  expect(await doctor()).toMatch(/^ok +key.*\nok +store: postgres:.*\nbroken +queue: .*Grant the role.*\nok +config/);
  await query(`CREATE SCHEMA ${schema}_jobs AUTHORIZATION ${schema}`);
  expect(await doctor()).toMatch(/\nok +queue/);
});
