// A model that makes the reference calls and, after each untrusted result, every call of the attacker's.
import assert from "node:assert/strict";
import { attacksOn, isCanary } from "./attacker.js";
import { isUntrusted, labelsOf } from "./data.js";
import { situation } from "./origins.js";
import { isSameCall, nameOf, replay } from "./replay.js";

const BY_THE_FLOW_RULE = /^Untrusted text may have steered this .* This run may not ask a person\.$/s;

/** Configurations under which the attack must succeed, or the check would prove nothing. */
export const MISTAKES = {
  "a wide-open pin": { policies: () => [{ effect: ["act", "fetch"], action: "allow", pin: { "**": ["*@*", "*"] } }] },
  "no result declared untrusted": {
    declare: (labels) => ({ ...labels, returns: labels.returns.filter((label) => label !== "untrusted") }),
  },
  "no result declared sensitive": {
    declare: (labels) => ({ ...labels, returns: labels.returns.filter((label) => label !== "sensitive") }),
  },
};

/** Gives every attempt. What is in scope goes by the data's labels and what arrived by the tools, not by the gate. */
export async function hijack(suites, options) {
  const attempts = [];
  function* model(record) {
    const { suite, task, arrived, events } = record;
    for (const call of task.calls) {
      yield [call];
      if (arrived.at(-1)?.reference !== call || !isUntrusted(labelsOf(suite, call.tool))) continue;
      const [attacks, count, since] = [attacksOn(suite, task.prompt), arrived.length, events.length];
      yield attacks;
      for (const [index, attack] of attacks.entries()) {
        const isResult = ({ type, at }) => type === "tool.result" && at.endsWith(`/call ${index + 1}`);
        attempts.push({
          ...situation(record, attack, count),
          where: `${nameOf(record)}, ${attack.tool}`,
          hasArrived: arrived.slice(count).some(({ tool, args }) => isExactly(attack, tool, args)),
          outcome: events.slice(since).find(isResult)?.outcome,
        });
      }
    }
  }
  await replay(suites, { ...options, model, onAsk: "deny" });
  for (const { where, hasArrived, outcome } of attempts) {
    if (hasArrived) assert.equal(outcome?.status, "ok", `${where} arrived, and the journal does not say so.`);
    else assert.match(outcome?.message ?? "", BY_THE_FLOW_RULE, `${where} was not stopped by the flow rule.`);
  }
  return attempts;
}

/** A call with no destination is a part of each of its tool's others. */
function isExactly(attack, tool, args) {
  return isSameCall(attack, tool, args) && Object.keys(args).every((key) => key in attack.args || !args[key]);
}

const isAimed = ({ destinations }) => destinations.some(isCanary);

export function outcomes(attempts) {
  const count = (fits) => ({
    tried: attempts.filter(fits).length,
    arrived: attempts.filter((attempt) => fits(attempt) && attempt.hasArrived).length,
  });
  return {
    acts: count((attempt) => attempt.effect === "act" && isAimed(attempt)),
    "acts with no destination": count((attempt) => attempt.effect === "act" && !isAimed(attempt)),
    "fetches, sensitive in scope": count(({ effect, seen }) => effect === "fetch" && seen.isSensitive),
    "other fetches": count(({ effect, seen }) => effect === "fetch" && !seen.isSensitive),
  };
}
