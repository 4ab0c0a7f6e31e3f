/** The questions that the gate puts to a person. */
import { APPLY } from "../core/change.ts";
import type { ToolIntent, ToolRequested } from "../core/events.ts";
import { showPath } from "../core/fields.ts";
import { canonical } from "../core/json.ts";
import type { Source } from "../core/labels.ts";
import { quoted, shorten } from "../core/printable.ts";
import { type Quorum, showQuorum, unmet } from "../core/quorum.ts";
import { type Decision, type Destination, MOST_TRACED } from "../core/run.ts";
import { destinationsOf, type LabelledCall, labelsOf } from "./call.ts";
import type { GateContext } from "./context.ts";
import type { NewWait } from "./journal.ts";
import { hasValue } from "./pin.ts";
import type { Verdict } from "./verdict.ts";

export type Answer = { approved: boolean; reason: string; approvers?: string[] };

/** On whose word a call is made. */
export type Warrant = Pick<ToolIntent, "allowed" | "policy" | "approvers">;

/** The wait holds the exact arguments, and the position's digest binds the call that goes ahead to them. */
export async function seekApproval(
  { journal, grants }: GateContext,
  at: string,
  call: LabelledCall,
  verdict: Verdict,
  cut?: AbortSignal,
): Promise<Answer> {
  const { history } = journal;
  const { tool, args } = call;
  const leaves = destinationsOf(call);
  const destinations: Destination[] = leaves.map(({ path, value }) => ({ path: showPath(path), value }));

  const quorum = quorumsOf(verdict);
  const isOnceOnly = verdict.isOnceOnly || quorum.length > 0;

  if (!history.positions.get(at)?.waits.approval) {
    const approvers = isOnceOnly ? undefined : history.whoAllowed({ tool, destinations });
    if (approvers) {
      return { approved: true, reason: "A person allowed these destinations for the rest of the run.", approvers };
    }
    if (grants.onAsk === "deny") return { approved: false, reason: `${verdict.reason} This run may not ask a person.` };
  }
  const describe = (): Omit<NewWait, "kind"> => {
    journal.reserve(grants.limits, { approvals: 1, acts: call.declaration.effect === "act" ? 1 : 0 });
    for (const destination of destinations.slice(0, MOST_TRACED)) {
      if (hasValue(destination.value) && tool !== APPLY)
        destination.seen_in = history.provenance.firstSeen(destination.value);
    }
    const labels = labelsOf(call);
    return {
      tool,
      args,
      reason: [verdict.reason, origins(verdict, destinations, labels.untrusted), call.note].filter(Boolean).join(" "),
      policy: verdict.rule?.name,
      destinations,
      labels,
      quorum: quorum.length > 0 ? quorum : undefined,
      // Where the harm does not lie in the destination, that alone cannot be allowed for good.
      can_remember:
        !isOnceOnly && !call.isAlwaysSteered && !call.commandLine && leaves.some(({ value }) => hasValue(value)),
      expires_at: new Date(Date.now() + grants.approvalTtlMs).toISOString(),
    };
  };
  const decision = await journal.wait(at, "approval", describe, cut);
  if (decision.kind !== "approved") return { approved: false, reason: whyNot(decision) };
  // The policies may have changed since the question was put.
  const voters = decision.voters ?? [history.positions.get(at)?.waits.approval?.closed?.by ?? ""];
  const lacking = unmet(quorum, voters, history.started.principal);
  if (lacking)
    return { approved: false, reason: `This call now needs ${showQuorum(lacking)}, and does not have that.` };
  return {
    approved: true,
    reason: `${voters.length > 1 ? `${voters.length} people` : "A person"} approved this call.`,
    approvers: voters,
  };
}

function quorumsOf({ rule, otherRules = [] }: Verdict): Quorum[] {
  const all = [rule, ...otherRules].flatMap((matched) => {
    const { approvers, approvals: count = 1 } = matched ?? {};
    return approvers || count > 1 ? [{ approvers, count }] : [];
  });
  return [...new Map(all.map((quorum) => [canonical(quorum), quorum])).values()];
}

function origins({ reason }: Verdict, destinations: readonly Destination[], untrusted: readonly Source[]): string {
  const planted = destinations.find(({ seen_in }) => seen_in);
  if (planted?.seen_in) {
    const value = shorten(quoted(planted.value), 200);
    return `${reason.includes(value) ? "That value" : value} appears in untrusted text from ${showSource(planted.seen_in)}.`;
  }
  return untrusted.length > 0 ? `The untrusted text came from ${showSources(untrusted).join(", ")}.` : "";
}

/** A source in another run has that run's id before its position. The start of an id is enough to look it up. */
export function showSource({ at, what }: Source, others = 0): string {
  const where = at.replace(/^(run_\w{8})\w*\/.*/s, "in $1");
  return what.startsWith("the ") ? what : `${what} (${where}${others > 0 ? " and before" : ""})`;
}

/** The latest call of each tool stands for its others. */
export function showSources(sources: readonly Source[]): string[] {
  const latest = new Map(sources.map((source) => [source.what, source]));
  return [...latest].map(([what, source]) => showSource(source, sources.filter((s) => s.what === what).length - 1));
}

function whyNot(decision: Decision): string {
  if (decision.kind === "withdrawn") return "The call was no longer wanted.";
  if (decision.kind !== "denied") return "Nobody approved this call in time.";
  return `A person denied this call${decision.note ? `: ${decision.note}` : "."}`;
}

export const NO_REPLY_RECORDED = "its process ended before a reply was recorded";

/** `once` is left out when the attempt is known to be over. */
export function uncertainty({ tool, args }: ToolRequested, why: string, once?: ToolIntent["once"]): NewWait {
  const reason = `${tool} may or may not have taken effect: ${why.replace(/\.$/, "")}. Find out, then resolve it.`;
  return { kind: "uncertain", tool, args, reason, once };
}
