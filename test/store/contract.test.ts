/** What the rest of Cordon relies on, of either database. Each test has two connections, as two processes would. */
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Turns } from "../../src/core/turns.ts";
import { openPostgres } from "../../src/store/postgres/postgres.ts";
import { openSqlite } from "../../src/store/sqlite.ts";
import { execute, ON_POSTGRES, storeEnv } from "../support/database.ts";
import { tempDir } from "../support/files.ts";
import { latch } from "../support/tools.ts";
import { driver, note, openStore, STARTED } from "./support.ts";

const twice = async (open) => [await open(), await open()];

describe("a database", () => {
  const SET = "UPDATE readers SET seq = ?";
  const valueIn = async (sql) => (await sql.get("SELECT seq FROM readers")).seq;

  /** With one number in it, which is 0. */
  async function databases() {
    const home = tempDir();
    const { CORDON_STORE_URL: url, CORDON_STORE_SCHEMA: schema } = storeEnv(home);
    const both = await twice(() =>
      url
        ? openPostgres({ url, schema, connections: 4 }, new Turns())
        : openSqlite(join(home, "cordon.db"), new Turns()),
    );
    onTestFinished(() => Promise.all(both.map((database) => database.close())));
    await execute(home, "INSERT INTO readers VALUES ('n', 0, 0)");
    return both;
  }

  test("shows a read one state, and none of a write that has not committed", async () => {
    const [one, other] = await databases();
    const seen = await one.read(async (sql) => {
      const before = await valueIn(sql);
      await other.write((sql) => sql.run(SET, 1));
      return [before, await valueIn(sql)];
    });
    const during = await one.write((sql) => sql.run(SET, 2).then(() => other.read(valueIn)));
    expect([seen, during, await other.read(valueIn)]).toEqual([[0, 0], 1, 2]);
  });

  test.each([[undefined], [[]]])("keeps nothing of a write that fails, and goes on (locks: %j)", async (locks) => {
    const [one] = await databases();
    const failures = [() => Promise.reject(new Error("No.")), (sql) => sql.run(SET, null)];
    for (const fail of failures) {
      const write = one.write((sql) => sql.run(SET, 1).then(() => fail(sql)), locks);
      await expect(write).rejects.toMatchObject({ code: "store" });
    }
    expect(await one.write(valueIn, locks)).toBe(0);
  });

  test.each([[undefined], [["a", "b"]]])("has writes take turns (locks: %j)", async (locks) => {
    const both = await databases();
    const add = async (sql) => sql.run(SET, (await valueIn(sql)) + 1);
    // The order in which locks are named does not matter.
    const named = [locks, locks?.toReversed()];
    await Promise.all(Array.from({ length: 40 }, (_, n) => both[n % 2].write(add, named[n % 2])));
    expect(await both[0].read(valueIn)).toBe(40);
  });

  test.runIf(ON_POSTGRES)("lets a write pass those that have other locks", async () => {
    const [one, other] = await databases();
    const passing = (locks) => other.write((sql) => sql.run(SET, 1), locks);
    expect([await one.write(() => passing([])), await one.write(() => passing(["b"]), ["a"])]).toEqual([1, 1]);
  });

  test("finishes its writes before it closes, and takes no more", async () => {
    const [one, other] = await databases();
    const go = latch();
    const write = one.write((sql) => go.opened.then(() => sql.run(SET, 1)));
    const closed = one.close();
    go.open();
    await Promise.all([write, closed]);
    await expect(one.read(valueIn)).rejects.toThrow("has been closed");
    expect(await other.read(valueIn)).toBe(1);
  });
});

describe("a store", () => {
  async function leased() {
    const home = tempDir();
    const stores = await twice(() => openStore({}, home));
    return { home, stores, lease: await stores[0].runs.create(STARTED, driver("first")) };
  }

  test("begins one run for one key", async () => {
    const { stores } = await leased();
    const made = await Promise.all(stores.map(({ runs }) => runs.create(STARTED, driver("a"), "key")));
    expect(made.filter((it) => typeof it === "string")).toEqual([made.find((it) => it.id).id]);
  });

  test("gives a lapsed lease to one of those who claim it, and fences off its last holder", async () => {
    const { home, stores, lease } = await leased();
    expect(await stores[1].runs.claim(lease.id, driver("early"))).toBeUndefined();
    await execute(home, "UPDATE runs SET lease_until = 0");
    const claims = await Promise.all(stores.map(({ runs }, n) => runs.claim(lease.id, driver(`${n}`))));
    const winners = claims.filter(Boolean);
    expect(winners).toMatchObject([{ epoch: 2 }]);

    for (const late of [() => note(lease, "late"), () => lease.checkIn(), () => lease.release("waiting")]) {
      await expect(late()).rejects.toThrow("has taken over");
    }
    await note(winners[0], "kept");
    expect(await stores[0].runs.verifiedEvents(lease.id)).toMatchObject([STARTED, { message: "kept" }]);
    expect(await stores[0].runs.standing(lease.id)).toMatchObject({ status: "running", driven: true });
  });

  test("takes a timer of any length, and a pause that is not a whole number", async () => {
    const { stores, lease } = await leased();
    await lease.release("waiting", 8e15);
    await stores[0].outbox.settleNotice("channel", { id: "a", attempts: 0 }, Date.now() + 0.5);
    expect(await stores[1].runs.standing(lease.id)).toMatchObject({ status: "waiting", due: false });
  });
});
