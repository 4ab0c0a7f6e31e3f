import { statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { project, readyProject } from "../support/cli.ts";
import { breakInserts, column, execute, ON_POSTGRES, sqliteTest } from "../support/database.ts";
import { readFiles } from "../support/files.ts";
import { agentWith, eventsOf } from "../support/library.ts";
import { call, modelServer } from "../support/model-server.ts";
import { spy } from "../support/tools.ts";

const verify = (home) => project({}, { CORDON_HOME: home }).cordon("audit", "verify");

/** A home with a run that has ended and one that waits. */
async function usedHome() {
  const send = spy();
  const agent = await agentWith({ replies: [call("send"), "Done."], tools: { send } });
  const ended = await agent.cordon.approve((await agent.run()).waiting[0].id);
  const waiting = await agent.run();
  await agent.cordon.close();
  return { ...agent, ended, waiting, send };
}

describe("audit verify", () => {
  sqliteTest("fails where there is no journal at all", async () => {
    expect(await project().cordon("audit", "verify")).toMatchObject({ code: 1 });
  });

  test("passes a home that nobody has touched", async () => {
    const { home } = await usedHome();
    expect(await verify(home)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^Verified \d+ events in 2 runs/),
    });
  });

  test.each([
    ["UPDATE events SET payload = substr(payload, 2) WHERE chain = RUN AND seq = 2", "event 2 has been changed"],
    ["UPDATE events SET time = time + 1 WHERE chain = RUN AND seq = 2", "event 2 has been changed"],
    ["UPDATE events SET types = types || ' fact' WHERE chain = RUN AND seq = 2", "event 2 has been changed"],
    ["DELETE FROM events WHERE chain = RUN AND seq = 2", "event 2 is missing"],
    ["DELETE FROM events WHERE chain = RUN AND seq > 1", "event 2 is missing"],
    [
      `DELETE FROM events WHERE chain = RUN AND seq > 1;
       UPDATE runs SET head_seq = 1, head_hash = (SELECT hash FROM events WHERE chain = RUN AND seq = 1) WHERE id = RUN`,
      "the record of its last event has been changed",
    ],
    ["DELETE FROM events WHERE chain = RUN; DELETE FROM runs WHERE id = RUN", "the whole run is missing"],
    ["UPDATE runs SET name = 'other' WHERE id = RUN", "another name"],
    ["UPDATE runs SET status = 'failed' WHERE id = RUN", "another ending"],
    ["DELETE FROM events WHERE chain = 'home' AND seq = 3", "home: event 3 is missing"],
  ])("fails after %s", async (sql, fault) => {
    const { home, ended } = await usedHome();
    await execute(home, sql.replaceAll("RUN", `'${ended.id}'`));
    expect(await verify(home)).toMatchObject({ code: 1, stdout: expect.stringContaining(fault) });
  });
});

test("a run with a piece cut from its journal is neither shown nor resumed", async () => {
  const { home, waiting, reopen } = await usedHome();
  await execute(home, `DELETE FROM events WHERE chain = '${waiting.id}' AND seq = 2`);
  await expect((await reopen()).resume(waiting.id)).rejects.toThrow("damaged: event 2 is missing");
  expect(await project({}, { CORDON_HOME: home }).cordon("show", waiting.id)).toMatchObject({ code: 1, stdout: "" });
});

test("events are read from any point, though many share a commit", async () => {
  const replies = [Array.from({ length: 10 }, (_, n) => call("get", { n })), "Done."];
  const { run, cordon } = await agentWith({ replies, tools: { get: spy({ effect: "read" }) } });
  const { id } = await run();
  const all = await eventsOf(cordon, id);
  expect(all.map(({ seq }) => seq)).toEqual(all.map((_, i) => i + 1));
  for (const { seq } of all) expect(await eventsOf(cordon, id, { after: seq })).toEqual(all.slice(seq));
});

test("write access to the database is not enough to approve a call", async () => {
  const { home, waiting, reopen, send } = await usedHome();
  const { id } = waiting.waiting[0];
  const forged = JSON.stringify({ kind: "decision", id, decision: { kind: "approved" }, by: "eve" });
  await execute(
    home,
    `INSERT INTO inbox VALUES ('${waiting.id}', '${id}', 0, CAST('${forged}' AS ${ON_POSTGRES ? "BYTEA" : "BLOB"}))`,
  );
  expect(await (await reopen()).resume(waiting.id)).toMatchObject({ status: "waiting" });
  expect(send.calls).toHaveLength(1);
});

test.each(["model.intent", "tool.intent"])("if a %s cannot be written, the call does not happen", async (type) => {
  const send = spy();
  const given = { replies: [call("send"), "Done."], tools: { send }, policies: [{ action: "allow" }] };
  const { run, cordon, home, model } = await agentWith(given);
  const mend = await breakInserts(home, "events", type);
  await expect(run()).rejects.toMatchObject({ code: "store" });
  expect([model.requests.length, send.calls.length]).toEqual([type === "tool.intent" ? 1 : 0, 0]);

  await mend();
  expect(await cordon.resume((await cordon.list())[0].id)).toMatchObject({ status: "succeeded" });
  expect(send.calls).toHaveLength(1);
});

sqliteTest("a home in a later format is refused, and not one byte of it is changed", async () => {
  const { home } = await usedHome();
  await execute(home, "PRAGMA user_version = 999");
  const before = readFiles(home);
  expect(await verify(home)).toMatchObject({ code: 1, stderr: expect.stringMatching(/format 999.*Upgrade Cordon/) });
  expect(readFiles(home)).toEqual(before);
});

test("only its owner can read a home", async () => {
  const { cordon, home } = project();
  await cordon("runs");
  const modes = ["", ...Object.keys(readFiles(home))].map((name) => statSync(join(home, name)).mode & 0o077);
  expect(new Set(modes)).toEqual(new Set([0]));
});

test("several processes share one home from its first moment", async () => {
  const model = await modelServer([call("fs.list"), call("fs.list", { recursive: true }), "Done."]);
  const config = { version: 1, models: { default: model.config }, agents: { a: { tools: ["fs.list"] } } };
  const { cordon } = project({ "cordon.yaml": config });
  const runs = await Promise.all([1, 2, 3, 4, 5].map((n) => cordon("run", "a", `Run ${n}`, "--config", "cordon.yaml")));
  expect(runs.map(({ stdout, stderr }) => stdout || stderr)).toEqual(Array(5).fill("Done.\n"));
  expect((await cordon("audit", "verify", "--json")).json).toMatchObject({ ok: true, runs: 5 });
});

test("of several processes that resume one run at once, one drives it", async () => {
  const model = await modelServer([call("user.ask", { question: "Well?" }), "Done."]);
  const { cordon } = await readyProject({ models: { default: model.config }, agents: { a: { tools: ["user.ask"] } } });
  const { id, waiting } = (await cordon("run", "a", "Go.", "--json")).json;
  await Promise.all([cordon("resume", id), cordon("answer", waiting[0].id, "Yes."), cordon("resume", id)]);
  expect((await cordon("runs", "--json")).json).toMatchObject([{ status: "succeeded" }]);
  expect(model.requests).toHaveLength(2);
});

test("the journal grows in step with the turns", async () => {
  const bytesAfter = async (turns) => {
    const replies = ({ turn }) => (turn < turns ? call("t", { turn }) : "Done.");
    const { run, home } = await agentWith({ replies, tools: { t: spy({ effect: "read" }) }, limits: { turns: 100 } });
    await run();
    return column(home, "SELECT sum(length(payload)) FROM events")[0];
  };
  expect((await bytesAfter(80)) / (await bytesAfter(20))).toBeLessThan(4.1);
});
