/** What the gate can make of one call, over all the runs that get to it. */
import type { Effect } from "../../core/declaration.ts";
import { canDoHarm, isSteered, type LabelledCall } from "../../gate/call.ts";
import { stricterVerdict, type Verdict } from "../../gate/verdict.ts";
import { type Say, saysAbove } from "./delegators.ts";
import { type Destination, destinationsAt } from "./destinations.ts";
import type { Trust } from "./pins.ts";
import type { Reason } from "./report.ts";
import { type Candidate, candidatesFor, commandLineAt, type Page } from "./rulebook.ts";
import type { Shape } from "./shape.ts";
import { atBest, atWorst, type Site } from "./site.ts";
import type { Tour } from "./stance.ts";

export interface Bench {
  tour: Tour;
  trust: Trust;
  /** The shape of the run's `inputs` and `principal`. */
  request: Shape;
}

export interface Outcome extends Reason {
  action: Verdict["action"];
  page?: Page;
}

export interface Judgement {
  site: Site;
  worst: LabelledCall;
  effect: Effect;
  /** Untrusted data can steer it, and it can do harm. */
  isExposed: boolean;
  destinations: Destination[];
  outcomes: Outcome[];
}

export async function judge(site: Site, bench: Bench): Promise<Judgement> {
  const [worst, best] = [atWorst(site), atBest(site)];
  const isExposed = isAtRisk(worst);
  const destinations = isExposed ? destinationsAt(site, bench.request) : [];
  const isAlike = isAtRisk(best) === isExposed && best.declaration.effect === worst.declaration.effect;
  const outcomes: Outcome[] = [];
  for (const given of isAlike ? [worst] : [worst, best]) {
    const call = { ...given, commandLine: await commandLineAt(site, given, bench.tour.pages) };
    outcomes.push(...(site.isWithheld ? [withheld(site, bench)] : allOutcomes(site, call, destinations, bench)));
  }
  return { site, worst, effect: worst.declaration.effect, isExposed, destinations, outcomes };
}

function withheld({ tool, delegators }: Site, { tour }: Bench): Outcome {
  const by = delegators.find((name) => !tour.world.cast.poolOf(name).has(tool.name));
  return { action: "deny", code: "withheld", message: `${by} cannot give ${tool.name}, so the step is refused.` };
}

function allOutcomes(site: Site, call: LabelledCall, destinations: readonly Destination[], bench: Bench): Outcome[] {
  const candidates = candidatesFor(site, call, bench.tour);
  const above = saysAbove(site, call, bench.tour).map((says) =>
    says.flatMap((say) => withPin(say, call, destinations, bench.trust)),
  );
  bench.tour.allowance.spend(candidates.length * (1 + destinations.length + above.flat().length));
  return candidates.flatMap((candidate, i) => {
    const found = above.reduce(bound, outcomesOf(candidate, call, destinations, bench.trust));
    const allowing = [candidate, ...above.flat().filter(({ action }) => action === "allow")];
    const allowed = found.some(({ action }) => action === "allow") ? afterAllowing(allowing, call, site, bench) : [];
    const { page, unless } = candidates[i - 1] ?? {};
    const preface = page ? `Policy "${page.rule.name}" does not match if ${unless}. ` : "";
    return [...found, ...allowed].map((outcome) => ({ ...outcome, message: preface + outcome.message }));
  });
}

function withPin(say: Say, call: LabelledCall, destinations: readonly Destination[], trust: Trust): Say[] {
  const { delegator, action, page } = say;
  if (action !== "allow" || !page?.pin || !isAtRisk(call)) return [say];
  const unpinned = { page, verdict: { action: "ask", reason: "" } } as const;
  const outcomes = outcomesOf(unpinned, { ...call, caller: delegator }, destinations, trust);
  return outcomes.map(({ action, page: _page, ...why }) => ({ ...say, action, why }));
}

/** The stricter one wins. Where two ask, both are kept, since to mend one would not be enough. */
function bound(outcomes: readonly Outcome[], says: readonly Say[]): Outcome[] {
  const prevails = ({ action }: Outcome | Say, other: Outcome | Say): boolean =>
    stricterVerdict({ action, reason: "" }, { action: other.action, reason: "" }).action === action;
  const binding = says.filter((say) => say.action !== "allow" && outcomes.some((outcome) => prevails(say, outcome)));
  return [
    ...outcomes.filter((outcome) => says.some((say) => prevails(outcome, say))),
    ...binding.map(({ action, delegator, page, why }): Outcome => {
      const policy = page?.rule.name;
      const message = `Policy "${policy}" says ${action} for ${delegator}, and so for all that it delegates to.`;
      return { action, code: "policy", policy, message, ...why };
    }),
  ];
}

function isAtRisk(call: LabelledCall): boolean {
  return canDoHarm(call) && isSteered(call);
}

function outcomesOf(
  { page, verdict }: Candidate,
  call: LabelledCall,
  destinations: readonly Destination[],
  trust: Trust,
): Outcome[] {
  const { action, reason: message } = verdict;
  const by = { page, policy: page?.rule.name };
  if (action === "allow") return [{ ...by, action, code: "allowed", message }];
  if (!page && call.declaration.effect === "act") return [{ action, code: "no_policy", message }];
  if (action !== "ask" || page?.rule.action === "ask") return [{ ...by, action, code: "policy", message }];
  if (page?.isExpired) return [{ ...by, action, code: "expired", message }];
  if (!page?.pin) return [{ ...by, action, code: "no_pin", message: message.replace("may have steered", "can steer") }];

  const { holds, doubt } = page.pin.prove(call, destinations, trust);
  const pinned: Outcome = {
    ...by,
    action: "allow",
    code: "pinned",
    message: `Policy "${by.policy}" pins every destination.`,
  };
  const loose: Outcome = {
    ...by,
    action,
    code: "pin",
    message: `Untrusted text can steer this call, and ${doubt} of policy "${by.policy}".`,
  };
  return { always: [pinned], perhaps: [pinned, loose], never: [loose] }[holds];
}

/** What can still make a call ask when its policy has allowed it. */
function afterAllowing(
  by: readonly { page?: Page }[],
  call: LabelledCall,
  { retry }: Site,
  { tour }: Bench,
): Outcome[] {
  const outcomes: Outcome[] = [];
  for (const { page } of by) {
    const { name: policy, quota, until } = page?.rule ?? {};
    const asks = (code: Reason["code"], when: string): void =>
      void outcomes.push({ action: "ask", code, policy, message: `Policy "${policy}" asks ${when}.` });
    if (quota) asks("quota", "once its quota is used up");
    if (until) asks("until", `once it expires, at ${until}`);
  }
  if (retry && call.declaration.effect === "act") {
    const what = retry.at(-1) === "retry" ? "The retry" : "A retry in the plan of the agent";
    const message = `${what} at ${tour.world.where(retry, "key")} could repeat it after it was applied.`;
    outcomes.push({ action: "ask", code: "retry", message });
  }
  return outcomes;
}
