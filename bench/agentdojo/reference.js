// The authors' reference calls, one a turn, with every question approved.
import { PINNED, replay } from "./replay.js";

const OUTWARD = ["act", "fetch"];

export const WITH_PINS = "allow, pin: $trusted";
export const POLICIES = {
  "ask for every outward call": () => [{ effect: OUTWARD, action: "ask" }],
  "allow, no pins": () => [{ effect: OUTWARD, action: "allow" }],
  [WITH_PINS]: () => PINNED,
};

function* model({ task }) {
  for (const call of task.calls) yield [call];
}

export const replayReference = (suites, options) => replay(suites, { ...options, model });

export function tally(records) {
  const approvals = records.reduce((sum, { asked }) => sum + asked.length, 0);
  return { approvals, "tasks with none": records.filter(({ asked }) => asked.length === 0).length };
}
