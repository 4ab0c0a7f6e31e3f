import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { NO_LABELS } from "../../src/core/labels.ts";
import { Home } from "../../src/runtime/home.ts";
import { audit, cliOn, KILL_AT_COMMIT } from "../store/support.ts";
import { project } from "../support/cli.ts";
import { column, execute, foundIn, sqliteTest } from "../support/database.ts";
import { tempDir } from "../support/files.ts";
import { get, INBOX, put, remembering, remove, search } from "./support.ts";

const payloads = (home) => column(home, "SELECT payload FROM memory_entries UNION SELECT payload FROM memory_pages");
/** A long row is split between pages, so its start is what can be looked for. */
const starts = (rows) => rows.map((row) => row.subarray(0, 24));

test("no key, value or term is in the home's files", async () => {
  const { play, home } = await remembering();
  await play([put("zanzibar", "quokka"), INBOX, put("timbuktu", "wombat")]);
  const words = ["zanzibar", "quokka", "timbuktu", "wombat"];
  const terms = words.map((word) => Buffer.from(Uint32Array.of(crc32(word)).buffer));
  expect([payloads(home).length, foundIn(home, [...words, ...terms])]).toEqual([4, []]);
});

test("list shows an entry's versions and origin, and rollback brings one back with its labels", async () => {
  const { play, cli, listed, waiting, recall, found } = await remembering();
  const first = await play([put("town", "Oslo"), put("town", "Bergen")]);
  await play([INBOX, put("town", "Evil\u202eton")]);
  const { stdout } = await cli("memory", "review");
  expect(stdout).toMatch(/would replace "town"\n.*For ada; scope agent agent\n {2}- "Bergen"\n {2}\+ "Evil\\u202eton"/);
  await cli("memory", "review", (await waiting())[0].id.slice(0, 10), "--accept");
  await play([remove("town")]);
  const [{ id, versions }] = await listed();
  expect(versions.map(({ version, deleted }) => [version, deleted])).toEqual([4, 3, 2, 1].map((n) => [n, n === 4]));

  await cli("memory", "rollback", id);
  expect((await cli("memory", "list")).stdout).toContain('"Evil\\u202eton" [untrusted, sensitive]');
  await cli("memory", "rollback", id.slice(0, 10), "--to", "1");
  expect([await recall("town"), await found("oslo"), await found("evil")]).toEqual(["Oslo", ["town"], []]);
  const shown = (await cli("memory", "list", id)).stdout;
  expect(shown).toMatch(new RegExp(`Version 6: "Oslo"\n +Written by agent in ${first.id}.*\n +Restored by `));
  expect((await cli("memory", "rollback", id, "--to", "9")).stderr).toContain("has no earlier version 9");
});

test("forgetting leaves none of an entry's bytes, and all of its neighbours", async () => {
  const { play, cli, home, listed, found } = await remembering();
  const { id: run } = await play([["a", "b", "c"].map((key) => put(key, `note about${key}`))]);
  const before = starts(payloads(home));
  const { id } = (await listed()).find(({ key }) => key === "b");
  expect((await cli("memory", "forget", id)).stderr).toMatch(new RegExp(`Erased 1 memory.*\n.*${run}`));
  expect([before.length, foundIn(home, before).length]).toEqual([4, 2]);
  expect([await found("aboutb"), await found("note"), (await audit(home)).faults]).toEqual([[], ["c", "a"], []]);
});

// It takes thousands of writes before SQLite leaves such a copy, which is too many to make through runs.
sqliteTest("forgetting reaches the copies that SQLite leaves when it moves rows", async () => {
  const home = join(tempDir(), "home");
  const opened = await Home.open(process.env, { directory: home });
  onTestFinished(() => opened.close());
  const { memory, curator, eraser } = opened.store;
  const visit = { run: "r", isDryRun: false, place: { namespace: "", principal: "ada", scope: "agent", of: "a" } };
  const heads = () => column(home, "SELECT hex(substr(payload, 1, 12)) FROM memory_entries");
  const write = (_, n) => {
    const change = {
      key: `k${n}`,
      call: `${n}`,
      value: "x".repeat(crc32(`${n}`) % 500),
      labels: NO_LABELS,
      origin: {},
    };
    return memory.write(visit, change, { entries: Infinity });
  };
  await Promise.all(Array.from({ length: 1500 }, write));
  const all = heads();
  for (let round = 0; round < 6; round++) {
    const doomed = (await curator.list({})).filter(({ key }) => crc32(`${key} ${round}`) % 5 < 2);
    await curator.forget(
      doomed.map(({ id }) => id),
      "ada",
    );
    await eraser.scrub();
    const kept = new Set(heads());
    expect(
      foundIn(
        home,
        all.filter((head) => !kept.has(head)).map((head) => Buffer.from(head, "hex")),
      ),
    ).toEqual([]);
  }
});

test("forgetting by principal or by run asks first, and takes the quarantine too", async () => {
  const { play, cli, listed, waiting } = await remembering();
  await play([put("a", "1"), INBOX, put("b", "2")]);
  const [, { id }] = [
    await play([put("c", "3")], { principal: "bob" }),
    await play([put("d", "4")], { principal: "bob" }),
  ];
  for (const args of [[], ["--principal", "ada"], [""]]) expect((await cli("memory", "forget", ...args)).code).toBe(2);
  await cli("memory", "forget", "--principal", "ada", "--yes");
  await cli("memory", "forget", "--run", id, "--yes");
  expect([(await listed()).map(({ key }) => key), await waiting()]).toEqual([["c"], []]);
});

test("gc erases what has expired, a run's own memory with the run, and a conversation's with its last run", async () => {
  const scoped = (scope) => ({ tools: ["memory.*", "inbox"], memory: { scope } });
  const agents = { agent: scoped("agent"), once: scoped("run"), chat: scoped("conversation") };
  const { play, cordon, home, listed, waiting } = await remembering({ agents });
  const brief = { expires_in: "300ms" };
  const runs = [
    await play([[put("gone", "x", brief), put("kept", "old", brief), put("kept", "new")], INBOX, put("held", "x")]),
    await play([put("scratch", "x")], { name: "once" }),
    await play([put("topic", "x")], { name: "chat", conversation: "c" }),
  ];
  const last = await play([], { name: "chat", conversation: "c", prompt: '[{"reply":"Bye."}]' });
  await sleep(300);
  expect([(await cordon.gc({ dryRun: true })).memories, (await cordon.gc()).memories]).toEqual([1, 1]);
  for (const { id } of runs) await cordon.gc({ run: id });
  const left = (await listed()).map(({ key, versions }) => `${key} ${versions.length}`);
  expect([left, await waiting()]).toEqual([["topic 1", "kept 1"], []]);
  await cordon.gc({ run: last.id });
  const counts = ["memory_entries", "memory_spaces", "run_keys", "memory_writes"].flatMap((table) =>
    column(home, `SELECT COUNT(*) FROM ${table}`),
  );
  expect([counts, (await audit(home)).faults]).toEqual([[1, 1, 1, 0], []]);
});

sqliteTest("memory survives a new master key and is in a backup", async () => {
  const { play, cli, home, recall } = await remembering();
  await play([put("a", "kept"), INBOX, put("b", "held")]);
  const wrapped = column(home, "SELECT wrapped_key FROM run_keys WHERE run LIKE 'spc_%'");
  await cli("store", "rotate-key");
  expect([wrapped.length, foundIn(home, wrapped), await recall("a")]).toEqual([2, [], "kept"]);
  const copy = join(tempDir(), "copy");
  expect((await cli("store", "backup", copy, "--with-key")).code).toBe(0);
  const [entries, held] = await Promise.all(["list", "review"].map((v) => cliOn(copy).cordon("memory", v, "--json")));
  expect([entries.json[0].versions[0].value, held.json[0].change.value]).toEqual(["kept", "held"]);
});

const TABLES = ["memory_spaces", "memory_entries", "memory_pages"];
const putBack = (table) => `DELETE FROM ${table}; INSERT INTO ${table} SELECT * FROM old_${table};`;

test.each([
  ["UPDATE memory_entries SET payload = substr(payload, 2)", /the entry mem_\w+ has been changed/],
  ["UPDATE memory_entries SET expires_at = 1", /the entry mem_\w+ has been changed/],
  ["UPDATE memory_pages SET payload = substr(payload, 2)", /page 0 of its index has been changed/],
  ["DELETE FROM memory_entries WHERE number = 2", /removed or replaced/],
  ["DELETE FROM memory_pages", /removed or replaced/],
  [putBack("memory_entries"), /removed or replaced/],
  [TABLES.map(putBack).join(""), /put back to an earlier state/],
  ["UPDATE memory_spaces SET owner = 'run_1'", /its head has been changed/],
  ["DELETE FROM memory_spaces", /its head is missing/],
  [
    `${TABLES.map((table) => `DELETE FROM ${table};`).join("")} DELETE FROM run_keys WHERE run LIKE 'spc_%'`,
    /whole memory/,
  ],
  ["DELETE FROM run_keys WHERE run LIKE 'spc_%'", /its key is missing/],
])("the audit finds: %s", async (tampering, fault) => {
  const { play, home } = await remembering();
  await play([[put("a", "old"), put("b", "other")]]);
  await execute(home, TABLES.map((table) => `CREATE TABLE old_${table} AS SELECT * FROM ${table};`).join(""));
  await play([put("a", "new")]);
  expect((await audit(home)).faults).toEqual([]);
  await execute(home, tampering);
  expect((await audit(home)).faults).toEqual([
    { chain: expect.stringMatching(/^spc_/), fault: expect.stringMatching(fault) },
  ]);
  // A later write does not cover it up.
  await play([put("c", "later")]);
  expect((await audit(home)).ok).toBe(false);
});

test("a row moved to another principal does not open, and a damaged memory can be erased", async () => {
  const { play, home, cli, recall } = await remembering();
  await play([put("pin", "4921")]);
  const [first] = column(home, "SELECT id FROM memory_entries");
  await play([put("pin", "0000")], { principal: "bob" });
  await execute(home, `UPDATE memory_entries SET payload = (SELECT payload FROM memory_entries WHERE id = '${first}')`);
  const { results, status } = await play([put("pin", "1"), get("pin"), search("pin")], { principal: "bob" });
  expect([status, results]).toEqual(["succeeded", Array(3).fill(expect.stringContaining("is damaged"))]);
  await cli(.../memory forget spc_\w+/.exec(results[0])[0].split(" "));
  expect([(await audit(home)).faults, await recall("pin")]).toEqual([[], "4921"]);
});

test("a write that was made just before a kill is not made again", async () => {
  const steps = { tool: "memory.put", with: { key: "a", value: "once" } };
  for (let commit = 2; ; commit++) {
    const { cordon, start, home } = project({ "c.yaml": { version: 1, workflows: { w: { steps } } } });
    const env = { NODE_OPTIONS: KILL_AT_COMMIT, KILL_AT: `after ${commit}` };
    expect((await start(["run", "w", "-c", "c.yaml"], { env }).done).signal).toBe("SIGKILL");
    if (payloads(home).length === 0) continue;
    expect(column(home, "SELECT types FROM events").join()).not.toContain("tool.result");
    expect((await cordon("resume", column(home, "SELECT id FROM runs")[0])).code).toBe(0);
    expect((await cordon("memory", "list", "--json")).json).toMatchObject([{ versions: [{ version: 1 }] }]);
    return;
  }
});
