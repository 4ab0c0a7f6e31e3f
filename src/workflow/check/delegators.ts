/** What the policies of the agents above a call make of it, as `decide` in gate/verdict.ts has it. */
import { LABELS, labelled } from "../../core/labels.ts";
import { UNMARKED } from "../../core/marks.ts";
import { matchAny } from "../../core/wildcard.ts";
import type { LabelledCall } from "../../gate/call.ts";
import type { Verdict } from "../../gate/verdict.ts";
import type { Reason } from "./report.ts";
import { candidatesFor, type Page } from "./rulebook.ts";
import { atBest, atWorst, type Site } from "./site.ts";
import type { Tour } from "./stance.ts";

/** One thing that may be said of a call in a delegator's name. With no page, nothing is. */
export interface Say {
  delegator: string;
  action: Verdict["action"];
  page?: Page;
  /** Where it is its pin or its expiry that asks. */
  why?: Reason;
}

const EVERY_LABEL = labelled(LABELS, { at: "", what: "" });

/** A plain `allow` gives a child nothing and takes nothing from it. A `when` denies if it cannot be evaluated. */
export function canBind(delegator: string, pages: readonly Page[]): boolean {
  return pages.some(
    ({ rule: { caller, action, quota, until, when, pin } }) =>
      caller && (action !== "allow" || quota || until || when || pin) && matchAny(caller, delegator),
  );
}

/** For each delegator, all that its policies may say. */
export function saysAbove(site: Site, call: LabelledCall, tour: Tour): Say[][] {
  const others = [...new Set(site.delegators)].filter((name) => name !== site.caller && canBind(name, tour.pages));
  return others.map((delegator) =>
    candidatesFor(site, { ...call, caller: delegator }, tour).map(({ page, verdict }): Say => {
      if (!page?.rule.caller) return { delegator, action: "allow" };
      if (verdict.action === "deny") return { delegator, page, action: "deny" };
      if (page.isExpired) return { delegator, page, action: "ask", why: { code: "expired", message: verdict.reason } };
      // Its pin is seen to later, and without one the flow rule is not applied for a delegator.
      return { delegator, page, action: page.rule.action };
    }),
  );
}

/** False if the call is denied or shadowed whatever its labels, so that it brings nothing back and starts nothing. */
export function mayRun(site: Site, tour: Tour): boolean {
  if (site.isWithheld) return false;
  if (tour.pages.every(({ rule }) => runs(rule) || (rule.tool && !matchAny(rule.tool, site.tool.name)))) return true;
  return [atWorst(site), atBest(site)].some((given) => {
    const call = { ...given, scope: EVERY_LABEL, marks: UNMARKED };
    return (
      candidatesFor(site, call, tour).some(({ verdict }) => runs(verdict)) &&
      saysAbove(site, call, tour).every((says) => says.some(runs))
    );
  });
}

export function runs({ action }: Pick<Verdict, "action">): boolean {
  return action === "allow" || action === "ask";
}
