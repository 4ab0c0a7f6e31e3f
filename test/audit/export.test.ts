/** Exports from a home with no server: where they go on from, and what they make of erasure and damage. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { decodeJwt } from "jose";
import { expect, test } from "vitest";
import { cliOn, fetchThenSend } from "../store/support.ts";
import { execute } from "../support/database.ts";
import { eventsOf, workflowWith } from "../support/library.ts";
import { spy } from "../support/tools.ts";
import { expectOcsf, exported, linesOf, ofType, printed } from "./support.ts";

const seqsIn = (records, run) => records.filter(({ chain }) => chain === run).map(({ seq }) => seq);

test("with a cursor, each event comes out once, those of a run that still waits included", async () => {
  const { run, cordon, home } = await fetchThenSend("Mail.");
  const [cli, { id, waiting }] = [cliOn(home), await run()];
  const next = () => exported(cli.cordon, "--cursor", "place");
  const first = await next();
  expect(first.at(-2)).toMatchObject({ type: "wait.opened", id: waiting[0].id });
  await cordon.approve(waiting[0].id);
  // Whoever can write to the table of marks must not be able to keep events out of an export.
  await execute(home, "UPDATE marks SET head_seq = 1000");
  const second = await next();
  const all = (await eventsOf(cordon, id)).map(({ seq }) => seq);
  expect(seqsIn([...first, ...second], id)).toEqual(all);
  expect(await next()).toEqual([]);
  expect(await exported(cli.cordon, "--since", second[0].time)).toEqual(second);

  // A reader that has gone has not been given the records.
  const lost = cli.start(["audit", "export", "--cursor", "other"]);
  lost.child.stdout.destroy();
  expect(await lost.done).toMatchObject({ code: 1, stderr: expect.stringContaining("Cannot write to standard") });
  expect(readFileSync(join(cli.directory, "other"), "utf8").trim()).toBe("");

  cli.write({ "key.txt": " PRIVATE" });
  const slip = await cli.cordon("audit", "export", "--cursor", "key.txt");
  expect(slip).toMatchObject({ code: 2, stderr: expect.stringMatching(/^key.txt does not hold a cursor/) });
  expect(readFileSync(join(cli.directory, "key.txt"), "utf8")).toBe(" PRIVATE");
});

test("an erased run leaves its outline, and damage is reported without holding back the rest", async () => {
  const { finish, home } = await fetchThenSend("Mail.");
  const [erased, damaged, sound] = [await finish(), await finish(), await finish()];
  const { cordon } = cliOn(home);
  await printed(cordon("gc", erased.id));
  await execute(home, `UPDATE events SET time = time + 1 WHERE chain = '${damaged.id}' AND seq = 1`);

  const { code, stdout, stderr } = await cordon("audit", "export", "--content", "--format", "ocsf");
  expect([code, stderr]).toEqual([1, expect.stringContaining("1 record of damage")]);
  linesOf(stdout).forEach(expectOcsf);
  const records = linesOf(stdout).map(({ unmapped }) => unmapped);
  const of = ({ id }) => records.filter(({ chain }) => chain === id);
  expect(of(damaged)).toMatchObject([{ type: "audit.fault", reason: expect.stringContaining("has been changed") }]);
  expect(of(erased)).toMatchObject(of(sound).map(({ seq, type }) => ({ seq, type, erased: true })));
  expect(ofType(of(sound), "run.ended")).toMatchObject([{ content: { output: "Done." } }]);
  expect(await cordon("audit", "receipt", damaged.id)).toMatchObject({ code: 1, stdout: "" });

  await execute(home, `UPDATE runs SET principal = 'eve' WHERE id = '${sound.id}'`);
  expect((await cordon("audit", "verify")).stdout).toContain(
    `${sound.id}: the home's chain gives it another principal`,
  );

  await execute(home, "UPDATE events SET time = time + 1 WHERE chain = 'home' AND seq = 2");
  const cut = await cordon("audit", "export");
  expect(cut).toMatchObject({ code: 1, stderr: expect.stringContaining("event 2 has been changed") });
  expect(linesOf(cut.stdout)).toHaveLength(1);
});

test("what a retry reuses does not pass for a new call, and an undo names the workflow that it is in", async () => {
  let tries = 0;
  const flaky = spy({ effect: "read" }, () => (tries++ ? "Up." : Promise.reject(new Error("Down."))));
  const { run, cordon, home } = await workflowWith([{ workflow: "outer" }, { tool: "flaky" }], {
    tools: { pay: spy(), refund: spy(), flaky },
    workflows: {
      outer: { steps: [{ workflow: "inner" }] },
      inner: { steps: [{ tool: "pay", undo: [{ tool: "refund" }] }] },
    },
    policies: [{ tool: "*", action: "allow" }],
  });
  const retried = await cordon.retry((await run()).id);
  await cordon.compensate(retried.id);

  const cli = cliOn(home);
  expect(
    ofType(await exported(cli.cordon), "tool.result").map(({ path, status, reused }) => [path, status, reused]),
  ).toEqual([
    [["flow", "outer", "inner", "pay"], "ok", undefined],
    [["flow", "flaky"], "failed", undefined],
    [["flow", "outer", "inner", "pay"], "ok", true],
    [["flow", "flaky"], "ok", undefined],
    [["flow", "inner", "refund"], "ok", undefined],
  ]);
  const receipt = decodeJwt((await printed(cli.cordon("audit", "receipt", retried.id))).trim());
  expect(receipt.credentialSubject).toMatchObject({ follows: retried.follows, tool_calls: 1, acts: [] });
});
