import { randomBytes } from "node:crypto";
import { chmodSync, cpSync, existsSync, lutimesSync, mkdirSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { NoReply } from "../../src/core/errors.ts";
import { Home } from "../../src/runtime/home.ts";
import { thisProcess } from "../../src/runtime/process-identity.ts";
import { Store } from "../../src/store/store.ts";
import { staged, write } from "../staging/support.ts";
import { project } from "../support/cli.ts";
import { column, execute, foundIn, ON_POSTGRES, sqliteTest } from "../support/database.ts";
import { tempDir, writeFiles } from "../support/files.ts";
import { agentWith, eventsOf, openCordon } from "../support/library.ts";
import { call, modelServer } from "../support/model-server.ts";
import { handOver, ordinaryProject } from "../support/ordinary-user.ts";
import { latch, spy } from "../support/tools.ts";
import { audit, cliOn, fetchThenSend, KILL_AT_COMMIT, STARTED } from "./support.ts";

const ALL = { olderThan: "0s" };
const DAY = 86_400_000;
const ORPHAN = `run_${"0".repeat(20)}`;

const ids = (list) => list.map(({ id }) => id);

function skipDays(days) {
  const then = Date.now() + days * DAY;
  vi.spyOn(Date, "now").mockReturnValue(then);
}

/** A piece of each of the run's encrypted values, short enough to lie within one page. */
const piecesOf = (home, id) =>
  column(
    home,
    `SELECT wrapped_key FROM run_keys WHERE run = '${id}'
     UNION SELECT substr(payload, 1, 28) FROM events WHERE chain = '${id}'
     UNION SELECT substr(payload, 1, 28) FROM artifacts WHERE run = '${id}'`,
  );

describe("erasing a run", () => {
  test("takes its bytes out of every file while another process has them open, and its chain verifies", async () => {
    const { finish, cordon, home } = await fetchThenSend(randomBytes(2 ** 20));
    const [gone, kept] = [await finish(), await finish()];
    const [pieces, others] = [piecesOf(home, gone.id), piecesOf(home, kept.id)];
    expect(foundIn(home, pieces)).toEqual(pieces);
    const { events } = await audit(home);

    const { json, code } = await cliOn(home).cordon("gc", gone.id.slice(0, 12), "--json");
    expect([code, ids(json.erased)]).toEqual([0, [gone.id]]);
    expect(foundIn(home, [...pieces, ...others])).toEqual(others);
    if (!ON_POSTGRES) expect(statSync(join(home, "cordon.db")).size).toBeLessThan(1.3 * 2 ** 20);
    expect(await audit(home)).toEqual({ ok: true, runs: 2, erased: 1, events: events + 1, faults: [] });
    expect(await cordon.get(kept.id)).toEqual(kept);
  });

  sqliteTest("leaves no copy of its key in a table of many pages", async () => {
    const directory = tempDir();
    const home = await Home.open({}, { directory: directory });
    const leases = await Promise.all(Array.from({ length: 600 }, () => home.store.runs.create(STARTED, thisProcess())));
    const ended = { type: "run.ended", status: "succeeded" };
    await Promise.all(leases.map((lease) => lease.append(ended, Date.now(), () => ({}))));
    await Promise.all(leases.map((lease) => lease.release("succeeded")));
    const before = column(directory, "SELECT wrapped_key FROM run_keys");

    await Promise.all(leases.slice(0, 200).map(({ id }) => home.store.eraser.erase(id, "p")));
    await home.store.eraser.scrub();
    expect(foundIn(directory, before)).toHaveLength(400);
    await home.close();
  });

  test("leaves it listed, and whatever needs its content says that it was erased", async () => {
    const { finish, cordon, home, run, get } = await fetchThenSend("Private.");
    const ended = await finish({ idempotencyKey: "once" });
    await cordon.gc({ run: ended.id });

    const left = { ...ended, output: null, erased_at: expect.any(String) };
    expect([await cordon.list(), await cordon.cancel(ended.id)]).toEqual([[left], left]);
    const erased = { code: "not_found", message: expect.stringContaining("was erased") };
    for (const verb of ["resume", "diff", "undo", "artifacts"]) {
      await expect(cordon[verb](ended.id)).rejects.toMatchObject(erased);
    }
    await expect(eventsOf(cordon, ended.id)).rejects.toMatchObject(erased);
    await expect(run("Go.", { idempotencyKey: "once" })).rejects.toThrow(`began ${ended.id}, which has ended and been`);
    expect(get.calls).toHaveLength(1);
    expect(await cordon.gc({ run: ended.id })).toMatchObject({ erased: [], problems: [] });

    const cli = cliOn(home).cordon;
    expect(await Promise.all([cli("runs"), cli("show", ended.id)])).toMatchObject([
      { stdout: expect.stringContaining("succeeded, erased") },
      { code: 0, stdout: expect.stringContaining("was erased at") },
    ]);
  });

  test.each([
    ["DELETE FROM run_keys", "its key is missing"],
    ["UPDATE runs SET erased_at = 1 WHERE erased_at IS NULL", "event 1 has been changed"],
    [
      `DELETE FROM run_keys; UPDATE events SET payload = sha256(payload) WHERE chain = KEPT;
       UPDATE runs SET erased_at = 1 WHERE id = KEPT`,
      "the home's chain disagrees on whether it was erased",
    ],
    ["UPDATE events SET time = 1 WHERE chain = GONE AND seq = 2", "event 2 has been changed"],
    ["DELETE FROM events WHERE chain = GONE; DELETE FROM runs WHERE id = GONE", "the whole run is missing"],
  ])("is told apart from %s", async (sql, fault) => {
    const { finish, cordon, home } = await fetchThenSend("Private.");
    const [gone, kept] = [await finish(), await finish()];
    await cordon.gc({ run: gone.id });
    await execute(home, sql.replaceAll("GONE", `'${gone.id}'`).replaceAll("KEPT", `'${kept.id}'`));
    expect((await audit(home)).faults).toMatchObject([{ fault }]);
  });
});

describe("retention", () => {
  test("is 30 days from a run's last event, and a dry run changes nothing", async () => {
    const { finish, cordon } = await fetchThenSend("Private.");
    const old = await finish();
    skipDays(2);
    await finish();
    skipDays(29);

    const planned = await cordon.gc({ dryRun: true });
    expect([ids(planned.erased), await cordon.get(old.id)]).toEqual([[old.id], old]);
    expect(await cordon.gc()).toMatchObject({ ...planned, dry_run: false });
  });

  test("is a configuration's own: as it is now for its runs, and as it was for another's", async () => {
    const model = await modelServer(["Done."]);
    const config = (retention) => ({ version: 1, models: { default: model.config }, agents: { a: {} }, retention });
    const { directory, home, write, cordon } = project({ "a.yaml": config("forever"), "b.yaml": config("forever") });
    const runOf = async (file) =>
      (await openCordon({ home, config: join(directory, file) })).run("a", { prompt: "Go." });
    const [mine] = [await runOf("a.yaml"), await runOf("b.yaml")];

    write({ "a.yaml": config("0s"), "cordon.yaml": config("0s"), "bad.yaml": config(30) });
    expect(
      await Promise.all([cordon("gc"), cordon("gc", "-c", "bad.yaml"), cordon("gc", "--older-than", "7")]),
    ).toMatchObject([
      { code: 2, stderr: expect.stringContaining("not trusted") },
      { code: 2, stderr: expect.stringContaining("must be forever, or a duration") },
      { code: 2, stderr: expect.stringContaining("is not an age") },
    ]);
    expect(ids((await cordon("gc", "-c", "a.yaml", "--json")).json.erased)).toEqual([mine.id]);
  });

  test("keeps a damaged run as evidence", async () => {
    const { finish, cordon, home } = await fetchThenSend(randomBytes(10));
    const { id } = await finish();
    await execute(home, "DELETE FROM artifacts");
    expect(await cordon.gc(ALL)).toMatchObject({
      erased: [],
      kept: [{ id, reason: expect.stringMatching(/damaged/) }],
    });
    expect((await audit(home)).ok).toBe(false);
  });
});

describe("beside running work", () => {
  test("a run that is running or waiting is left to finish", async () => {
    const [entered, released] = [latch(), latch()];
    const tools = { slow: spy({ effect: "read" }, () => entered.open() ?? released.opened), send: spy() };
    const { cordon } = await agentWith({ replies: [call("slow"), call("send"), "Done."], tools });
    const { id } = await cordon.start("agent", { prompt: "Go." });
    await entered.opened;

    expect((await cordon.gc(ALL)).erased).toEqual([]);
    await expect(cordon.gc({ run: id })).rejects.toThrow("it is running");
    released.open();
    const { waiting } = await cordon.resume(id);
    expect((await cordon.gc(ALL)).erased).toEqual([]);
    await expect(cordon.gc({ run: id })).rejects.toThrow("it is waiting");
    expect(await cordon.approve(waiting[0].id)).toMatchObject({ status: "succeeded" });
  });

  test("a run that has ended is kept until its uncertain act is resolved", async () => {
    const tools = { send: spy({}, () => Promise.reject(new NoReply("Cut off."))) };
    const { run, cordon } = await agentWith({ replies: [call("send")], tools, policies: [{ action: "allow" }] });
    const { id, waiting } = await cordon.cancel((await run()).id);

    expect(await cordon.gc(ALL)).toMatchObject({
      erased: [],
      kept: [{ id, reason: expect.stringMatching(/uncertain/) }],
    });
    await cordon.resolve(waiting[0].id, { applied: true });
    expect(ids((await cordon.gc(ALL)).erased)).toEqual([id]);
  });

  test("a run is kept while another follows it, and once erased cannot be followed", async () => {
    const { finish, cordon, home } = await fetchThenSend("Private.");
    const [followed, other] = [await finish(), await finish()];
    const opened = await Home.open({}, { directory: home });
    const { runs } = opened.store;
    const started = await runs.started(followed.id);
    await runs.create({ ...started, follows: followed.id }, thisProcess());

    expect(await cordon.gc(ALL)).toMatchObject({ erased: [{ id: other.id }], kept: [{ id: followed.id }] });
    await expect(runs.create({ ...started, follows: other.id }, thisProcess())).rejects.toThrow("was erased");
    await opened.close();
  });

  test("of several collections at once, one erases each run", async () => {
    const { finish, home } = await fetchThenSend("Private.");
    const runs = await Promise.all(Array.from({ length: 10 }, finish));
    const reports = await Promise.all([1, 2, 3].map(() => cliOn(home).cordon("gc", "--older-than", "0s", "--json")));

    expect(reports).toMatchObject([{ code: 0 }, { code: 0 }, { code: 0 }]);
    expect(reports.flatMap(({ json }) => ids(json.erased)).sort()).toEqual(ids(runs).sort());
    expect(await audit(home)).toMatchObject({ ok: true, erased: 10 });
  });
});

describe("staged views", () => {
  async function applied() {
    const { cordon, run, ...rest } = await staged({}, [write("new.txt")]);
    return { ...rest, cordon, run: await cordon.approve(run.waiting[0].id) };
  }

  test("a collection that is killed once it has erased a run is finished by the next", async () => {
    const { cordon, run, home } = await applied();
    const [view, pieces] = [join(`${home}-views`, run.id), piecesOf(home, run.id)];
    const env = { NODE_OPTIONS: KILL_AT_COMMIT, KILL_AT: "after 1" };
    expect(await cliOn(home).start(["gc", run.id], { env }).done).toMatchObject({ signal: "SIGKILL" });

    expect(await cordon.gc()).toMatchObject({ erased: [], views: [view] });
    expect([existsSync(view), foundIn(home, pieces), (await audit(home)).ok]).toEqual([false, [], true]);
  });

  test("a view is not taken from under an undo", async () => {
    const { cordon, run } = await applied();
    const { record } = Store.prototype;
    let report = {};
    // An undo is recorded just before it touches the workspace.
    vi.spyOn(Store.prototype, "record").mockImplementation(async function (event) {
      report = await cordon.gc(ALL);
      return record.call(this, event);
    });
    expect(await cordon.undo(run.id)).toEqual(["new.txt"]);
    expect(report).toMatchObject({ erased: [], views: [], kept: [{ id: run.id }] });
  });

  sqliteTest("homes that share CORDON_VIEWS, or are copies, remove only their own", async () => {
    const shared = tempDir();
    vi.stubEnv("CORDON_VIEWS", shared);
    const [mine, theirs] = [await applied(), await applied()];
    await theirs.cordon.close();
    const copy = join(tempDir(), "copy");
    cpSync(theirs.home, copy, { recursive: true });

    expect((await mine.cordon.gc(ALL)).views).toEqual([expect.stringContaining(mine.run.id)]);
    const report = await (await openCordon({ home: copy })).gc(ALL);
    expect(report).toMatchObject({ views: [], problems: [expect.stringContaining("a home at another path")] });
    expect(String(await (await theirs.reopen()).diff(theirs.run.id))).toContain("+new");
  });

  sqliteTest("an old orphan goes, locked directories and all, and no link is followed", async () => {
    const { cordon, root, home } = ordinaryProject();
    const views = `${home}-views`;
    const [old, young, link] = ["0", "1", "2"].map((digit) => join(views, ORPHAN.replace(/.$/, digit)));
    writeFiles(root, { "precious/file": "mine", "home-views/notes.txt": "mine" });
    writeFiles(old, { "scratch_1/work/work/file": "left" });
    mkdirSync(young);
    for (const path of [join(old, "out"), link]) symlinkSync(join(root, "precious"), path);
    chmodSync(join(old, "scratch_1/work/work"), 0);
    for (const path of [old, link]) lutimesSync(path, 0, 0);
    handOver(root);

    expect(await cordon("gc", "--json")).toMatchObject({ code: 0, json: { views: [old, link] } });
    expect(readdirSync(views)).toEqual(["notes.txt", basename(young)]);
    expect(readdirSync(join(root, "precious"))).toEqual(["file"]);
  });
});
