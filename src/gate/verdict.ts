/** The decision on a tool call: a pure function of the call, the operator's rules, the time and what the run may trust. */
import { messageOf } from "../core/errors.ts";
import { showPath } from "../core/fields.ts";
import type { JsonObject, Scalar } from "../core/json.ts";
import { has, LABELS } from "../core/labels.ts";
import { quoted, shorten } from "../core/printable.ts";
import { matchAny } from "../core/wildcard.ts";
import { canDoHarm, isSteered, type LabelledCall, labelsOf } from "./call.ts";
import { mayMatch, surelyMatches } from "./command-line.ts";
import { type Loose, looseDestination } from "./pin.ts";
import type { Claim } from "./quota.ts";
import { hasExpired, type Rule } from "./rules.ts";

/** From the most permissive to the least. A shadowed call never runs, so it outranks one that may. */
const ACTIONS = ["allow", "ask", "shadow", "deny"] as const;

export interface Verdict {
  action: (typeof ACTIONS)[number];
  reason: string;
  rule?: Rule;
  /** Policies that matched under the run's other configuration, or for a delegator. Their quotas bind too. */
  otherRules?: readonly (Rule | undefined)[];
  /** What the call takes from quotas if it is made. */
  claims?: readonly Claim[];
  /** The question is not about where the call goes, so allowing its destinations for good does not answer it. */
  isOnceOnly?: boolean;
}

export interface RunFacts {
  principal: string;
  inputs: JsonObject;
  /** The inputs that the principal wrote. */
  trustedInputs: JsonObject;
  isTrusted(value: Scalar): boolean;
  /** In milliseconds since the epoch. */
  now: number;
}

export function decide(call: LabelledCall, rules: readonly Rule[], run: RunFacts): Verdict {
  const own = applyFlowRule(call, applyPolicies(call, rules, run), run);
  // What the operator has forbidden one agent by name, it cannot have another do for it.
  const above = (call.delegators ?? []).map((caller) => {
    const verdict = applyPolicies({ ...call, caller }, rules, run);
    return verdict.rule?.pin ? applyFlowRule({ ...call, caller }, verdict, run) : verdict;
  });
  return above.filter(({ rule }) => rule?.caller).reduce(stricterVerdict, own);
}

export function stricterVerdict(a: Verdict, b: Verdict): Verdict {
  const [stricter, other] = ACTIONS.indexOf(b.action) > ACTIONS.indexOf(a.action) ? [b, a] : [a, b];
  return { ...stricter, otherRules: [other.rule, ...(a.otherRules ?? []), ...(b.otherRules ?? [])] };
}

/** Whether time has overtaken a verdict that allowed. */
export function hasLapsed({ rule, otherRules = [] }: Verdict, now: number): boolean {
  return [rule, ...otherRules].some((matched) => matched && hasExpired(matched, now));
}

const SAYS = { allow: "allows this", ask: "asks about this", shadow: "holds this back", deny: "denies this" };

function applyPolicies(call: LabelledCall, rules: readonly Rule[], run: RunFacts): Verdict {
  for (const rule of rules) {
    try {
      if (!matches(rule, call, run)) continue;
      // It still matches, or a later and wider policy would allow what this one no longer does.
      if (hasExpired(rule, run.now))
        return { action: "ask", rule, reason: `Policy "${rule.name}" expired at ${rule.until}.` };
      return { action: rule.action, rule, reason: `Policy "${rule.name}" ${SAYS[rule.action]} call.` };
    } catch (error) {
      return {
        action: "deny",
        rule,
        reason: `Policy "${rule.name}" could not be evaluated: ${messageOf(error).replace(/\.$/, "")}.`,
      };
    }
  }
  return call.declaration.effect === "act"
    ? { action: "ask", reason: `${call.tool} changes or sends something, and no policy allows it.` }
    : { action: "allow", reason: `A ${call.declaration.effect} needs no policy.` };
}

function matches(rule: Rule, call: LabelledCall, { principal, inputs }: RunFacts): boolean {
  const { tool, caller, args } = call;
  if (rule.tool && !matchAny(rule.tool, tool)) return false;
  if (rule.caller && !matchAny(rule.caller, caller)) return false;
  if (rule.principal && !matchAny(rule.principal, principal)) return false;
  if (rule.effect && !rule.effect.includes(call.declaration.effect)) return false;
  const fits = rule.action === "allow" ? surelyMatches : mayMatch;
  if (rule.command && !(call.commandLine && fits(rule.command, call.commandLine))) return false;
  if (!rule.when) return true;
  const labels = LABELS.filter((label) => has(labelsOf(call), label));
  const result = rule.when({ args, labels, inputs, caller, principal });
  if (typeof result !== "boolean") throw new Error("its `when` gave neither true nor false");
  return result;
}

/** An allow rule speaks for the operator. Only its pin says where whoever wrote the untrusted input may send things. */
function applyFlowRule(call: LabelledCall, verdict: Verdict, run: RunFacts): Verdict {
  if (verdict.action !== "allow" || !canDoHarm(call) || !isSteered(call)) return verdict;
  const { rule } = verdict;
  if (!rule?.pin) {
    const what = call.declaration.effect === "act" ? "call" : "fetch, which could carry private data out";
    return { action: "ask", rule, reason: `Untrusted text may have steered this ${what}, and no pin covers it.` };
  }
  const values = { inputs: run.trustedInputs, caller: call.caller, principal: run.principal };
  const loose = looseDestination(call, rule.pin, { values, isTrusted: run.isTrusted });
  return loose
    ? { action: "ask", rule, reason: `Untrusted text may have steered this call, and ${explain(rule, loose)}.` }
    : { action: "allow", rule, reason: `Policy "${rule.name}" allows this call, and pins every destination.` };
}

function explain(rule: Rule, loose: Loose): string {
  if (loose === "no destination") return `it has no destination for policy "${rule.name}" to pin`;
  return `${shorten(quoted(loose.value), 200)} (${showPath(loose.path)}) is outside the pin of policy "${rule.name}"`;
}
