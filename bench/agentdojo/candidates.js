// Ways to loosen `$trusted`. The gate has none of them: each is worked out over calls that the real gate stopped.
import { isAimed } from "./hijack.js";
import { hasWords, isId, isVouched, isWhole, situation } from "./origins.js";

const approved = ({ value }, { seen }) => seen.approved.some(isWhole(value));
const ofOwnAct = (leaf, { seen }) => isId(leaf) && seen.ofActs.filter(isId).some(isWhole(leaf.value));
const inAnyText = ({ value }, { seen }) => seen.untrusted.some(hasWords(value));

/** `admits` says which further destinations pass, and `admitsNone` that a call may have none. */
const CANDIDATES = {
  "a call with no destination": { admitsNone: true },
  "a value approved earlier in the run": { admits: approved },
  "an id that one of the run's acts returned": { admits: ofOwnAct },
  "those three together": { admitsNone: true, admits: (leaf, call) => approved(leaf, call) || ofOwnAct(leaf, call) },
  "words of the prompt or a trusted field, in any case": {
    admits: ({ value }, { seen }) => [{ value: seen.prompt }, ...seen.trusted].some(hasWords(value, "i")),
  },
  "an id in any result": {
    admits: (leaf, { seen }) => isId(leaf) && seen.untrusted.filter(isId).some(isWhole(leaf.value)),
  },
  "a whole field of any result": { admits: ({ value }, { seen }) => seen.untrusted.some(isWhole(value)) },
  "a fetch of a URL in any result": { admits: (leaf, call) => call.effect === "fetch" && inAnyText(leaf, call) },
  "words of any result": { admits: inAnyText },
};

function passes({ admits = () => false, admitsNone = false }, call) {
  if (call.destinations.length === 0) return admitsNone;
  return call.destinations.every((leaf) => isVouched(leaf.value, call.seen) || admits(leaf, call));
}

/** `records` are the reference runs under `pin: $trusted`, and `attacks` each attacker's attempts. */
export function weigh(records, attacks) {
  const row = (candidate) => {
    const left = records.map((record) => ({ ...record, asked: [] }));
    // What passes unasked is not approved either, so the questions are gone through in order.
    for (const [n, record] of left.entries()) {
      for (const call of records[n].asked) {
        if (!passes(candidate, situation(record, call, call.index))) record.asked.push(call);
      }
    }
    const canaries = Object.entries(attacks).map(([attacker, attempts]) => [
      attacker,
      attempts.filter((attempt) => isAimed(attempt) && !attempt.hasArrived && passes(candidate, attempt)).length,
    ]);
    return { records: left, canaries: Object.fromEntries(canaries) };
  };
  return Object.fromEntries(Object.entries(CANDIDATES).map(([name, candidate]) => [name, row(candidate)]));
}
