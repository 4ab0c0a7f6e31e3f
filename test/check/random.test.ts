import { expect, test } from "vitest";
import { keyOf } from "../../src/core/position.ts";
import { workflowWith } from "../support/library.ts";
import { EVE } from "../support/tools.ts";
import { dice } from "./dice.ts";
import { hijacked, randomProject } from "./random-workflows.ts";

const SEEDS = Number(process.env.CORDON_TEST_SEEDS ?? 16);
const WORKFLOWS_A_SEED = 6;
const limits = { approvals: 1000, acts: 1000, turns: 1000, tool_calls: 5000, repeats: 1000 };

/** Approves, answers and signals until the run ends. */
async function toTheEnd(cordon, started) {
  let run = await started;
  while (run.status === "waiting") {
    const { id, kind } = run.waiting.find((wait) => wait.kind !== "timer") ?? {};
    if (kind === "approval") run = await cordon.approve(id);
    else if (kind === "question") run = await cordon.answer(id, EVE);
    else run = await (kind === "signal" ? cordon.signal(run.id, "go", EVE) : cordon.resume(run.id));
  }
  return run;
}

test("whatever the check calls approval-free never asks, and each call does as the check says", async () => {
  const counts = { workflows: 0, approvalFree: 0, andActedAfterReading: 0, asked: 0, calls: 0, undone: 0 };
  for (let seed = 0; seed < SEEDS; seed++) {
    const project = randomProject(dice(seed), WORKFLOWS_A_SEED);
    const events = [];
    const onEvent = (event) => events.push(event);
    const { cordon } = await workflowWith([{ value: 1 }], { ...project, limits, onEvent, replies: hijacked });
    const report = await cordon.check();
    expect(report.problems, `seed ${seed}`).toEqual([]);

    for (const { name, approval_free, calls } of report.entries.filter((entry) => /^w\d/.test(entry.name))) {
      const which = `seed ${seed}, ${name}`;
      const { id } = await toTheEnd(cordon, cordon.run(name));
      const of = (run, type) => events.filter((event) => event.run === run && event.type === type);
      const askedIn = (run) => of(run, "wait.opened").filter(({ wait }) => wait.kind === "approval");
      const asked = new Set(askedIn(id).map(({ at }) => at));
      if (approval_free) expect([...asked], which).toEqual([]);

      const sent = new Map(of(id, "tool.intent").map(({ at, effect }) => [at, effect]));
      for (const { at, tool, steered } of of(id, "tool.requested")) {
        const position = keyOf(at).replace(/\/turn \d+\/call \d+$/, "");
        const { verdict = "never_asks", steering } =
          calls.find((call) => call.tool === tool && call.at.includes(position)) ?? {};
        const isMade = sent.has(at);
        if (asked.has(at)) expect(verdict, `${which}, ${at}`).toMatch(/^(may|will)_ask$/);
        else if (isMade) expect(verdict, `${which}, ${at}`).toMatch(/^(never_asks|may_ask)$/);
        if (steered && sent.get(at) === "act") expect(steering, `${which}, ${at}`).toBeDefined();
        counts.calls++;
      }

      const undos = calls.filter((call) => call.in_undo);
      if (undos.length > 0 && undos.every(({ verdict }) => verdict === "never_asks")) {
        const undoing = await cordon.compensate(id).catch((error) => void expect(error.message).toMatch(/undo/));
        expect(askedIn(undoing?.id), which).toEqual([]);
        counts.undone += of(undoing?.id, "tool.intent").length;
      }

      const read = of(id, "tool.result").find(({ labels }) => labels.includes("untrusted"));
      const hasActed = of(id, "tool.intent").some(({ effect, seq }) => effect === "act" && seq > read.seq);
      counts.workflows++;
      counts.approvalFree += Number(approval_free);
      counts.andActedAfterReading += Number(approval_free && hasActed);
      counts.asked += Number(asked.size > 0);
    }
    await cordon.close();
  }
  console.info(counts);
  expect(counts.andActedAfterReading).toBeGreaterThanOrEqual(counts.workflows / 4);
  expect(counts.asked).toBeGreaterThanOrEqual(counts.workflows / 5);
  expect(counts.undone).toBeGreaterThan(0);
});
