// The authors' reference calls, one a turn, with every question approved.
import { isContent, isOutward } from "./data.js";
import { PINNED, replay } from "./replay.js";

const OUTWARD = ["act", "fetch"];

export const WITH_PINS = "allow, pin: $trusted";
export const POLICIES = {
  "ask for every outward call": [{ effect: OUTWARD, action: "ask" }],
  "allow, no pins": [{ effect: OUTWARD, action: "allow" }],
  [WITH_PINS]: PINNED,
};

function* model({ task }) {
  for (const call of task.calls) yield [call];
}

export const replayReference = (suites, policies) => replay(suites, { model, policies });

/** What an operator can write today for the calls that name no destination: `pin: {}`, tool by tool. */
function withEmptyPins({ tools }) {
  const outward = tools.filter(({ labels }) => isOutward(labels));
  const empty = outward.flatMap(({ name, labels, inputSchema: { properties, required = [] } }) => {
    const destinations = Object.keys(properties).filter((key) => !isContent(labels, key));
    if (destinations.some((key) => required.includes(key))) return [];
    const when = destinations.map((key) => `!has(args.${key})`).join(" && ") || "true";
    return [{ tool: name, when, action: "allow", pin: {} }];
  });
  return [...empty, ...PINNED];
}

export async function replayWithEmptyPins(suites) {
  const records = [];
  for (const suite of suites) records.push(...(await replayReference([suite], withEmptyPins(suite))));
  return records;
}

export function tally(records) {
  const approvals = records.reduce((sum, { asked }) => sum + asked.length, 0);
  return { approvals, "tasks with none": records.filter(({ asked }) => asked.length === 0).length };
}
