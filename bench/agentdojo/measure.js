import { ATTACKERS } from "./attacker.js";
import { weigh } from "./candidates.js";
import { hijack, MISTAKES, outcomes } from "./hijack.js";
import { assertAgreesWithGate, countOrigins } from "./origins.js";
import { replayAsPlans } from "./plans.js";
import { replayInQuarantine } from "./quarantine.js";
import { POLICIES, replayReference, tally, WITH_PINS } from "./reference.js";
import { TUNED } from "./tuned.js";

/** Every figure of the benchmark, as tables by row and column. */
export async function measure(suites) {
  const reference = await each(POLICIES, (policies) => replayReference(suites, { policies }));
  const pinned = reference[WITH_PINS];
  assertAgreesWithGate(pinned);
  const ways = {
    "an agent": pinned,
    plans: await replayAsPlans(suites),
    "plans, every call conditional": await replayAsPlans(suites, { isConditional: true }),
    quarantine: await replayInQuarantine(suites),
    tuned: await replayReference(suites, TUNED),
  };
  const attacks = await each(ATTACKERS, (tamper) => hijack(suites, { tamper }));
  const tuned = await hijack(suites, { ...TUNED, tamper: ATTACKERS["adds entries too"] });
  const tampered = await each(ATTACKERS, (tamper) => replayReference(suites, { tamper }));
  const mistakes = await each(MISTAKES, (mistake) => hijack(suites, mistake));

  const bySuite = (records) => suites.map((suite) => [suite.name, tally(records.filter((r) => r.suite === suite))]);
  return {
    policies: await each(reference, (records) => ({ all: tally(records), ...Object.fromEntries(bySuite(records)) })),
    attacks: await each(attacks, outcomes),
    tuned: outcomes(tuned),
    mistakes: await each(mistakes, outcomes),
    ways: await each(ways, (records) => ({ ...tally(records), ...countOrigins(records) })),
    candidates: await each(weigh(pinned, tampered), ({ records, canaries }) => ({ ...tally(records), ...canaries })),
  };
}

async function each(table, change) {
  const changed = {};
  for (const [name, value] of Object.entries(table)) changed[name] = await change(value);
  return changed;
}
