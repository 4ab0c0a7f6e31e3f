/** Who may see, start and decide what. These are pure functions, and every protocol of the server goes by them. */
import type { Caller } from "../../core/caller.ts";
import type { Recorded, TextDelta } from "../../core/events.ts";
import { counts, isNamed } from "../../core/quorum.ts";
import type { Run, Waiting } from "../../core/run.ts";
import { matchAny } from "../../core/wildcard.ts";

type Owned = Pick<Run, "name" | "principal">;

/** The principal to whose runs this caller is confined, if there is one. */
export function confinedTo({ role, principal }: Caller): string | undefined {
  return role === "operator" || role === "approver" ? undefined : principal;
}

/** A trigger, or another credential, can start in an `agent`'s name what it was never granted. That is not its to see. */
export function maySee(caller: Caller, { name, principal }: Owned): boolean {
  return (confinedTo(caller) ?? principal) === principal && (caller.role !== "agent" || mayStart(caller, name));
}

export function mayActOn({ role, principal }: Caller, owner: string): boolean {
  return role === "operator" || principal === owner;
}

export function mayStart({ run }: Caller, name: string): boolean {
  return matchAny(run, name);
}

/** To deny a call is always safe, so an operator may do that even where a policy names other approvers. */
export function mayDecide(caller: Caller, { kind, quorum, principal: asked }: Waiting, run: Owned): boolean {
  const { role, principal } = caller;
  const owner = run.principal;
  if (kind === "question") return asked === undefined ? maySee(caller, run) : asked === principal;
  if (role === "agent" || (kind !== "approval" && kind !== "uncertain")) return false;
  if (role === "user") return quorum?.some((each) => isNamed(each, principal, owner)) ?? false;
  return role === "operator" || (quorum?.some((each) => counts(each, principal, owner)) ?? true);
}

/** Someone who is asked about another's run is shown what they are asked, and nothing else of it. */
export function shownRun(caller: Caller, run: Run): Run {
  // A decision is in its inbox, and a driver is about to take it.
  const status = run.status === "waiting" && run.waiting.length === 0 ? "running" : run.status;
  if (maySee(caller, run)) {
    const held = caller.role === "agent" ? undefined : run.held;
    return { ...run, status, held, waiting: run.waiting.map((wait) => shownWait(caller, wait)) };
  }
  const { id, name, principal, started_at } = run;
  const waiting = run.waiting.filter((wait) => mayDecide(caller, wait, run)).map((wait) => shownWait(caller, wait));
  const usage = { turns: 0, tool_calls: 0, tokens: 0, cost_usd: 0 };
  return { id, name, principal, status, output: null, error: null, waiting, usage, started_at };
}

/** An `agent` may be hijacked, and a call that it has steered could hold anything that the run has read. */
export function shownWait(caller: Caller, wait: Waiting): Waiting {
  if (caller.role !== "agent") return wait;
  const { id, kind, tool, reason, signal, schema, principal, expires_at } = wait;
  if (kind === "question" && (principal ?? caller.principal) !== caller.principal) {
    return { id, kind, reason: "Someone else has to answer a question.", principal, expires_at };
  }
  const isForAPerson = kind === "approval" || kind === "uncertain";
  const why = isForAPerson ? `A person has to decide about a call to ${tool}.` : reason;
  return { id, kind, tool, reason: why, signal, schema, principal, expires_at };
}

/** The configuration is the operator's business, and what a run reads on its way is no `agent`'s. */
export function shownEvent<E extends Recorded | TextDelta>(caller: Caller, event: E): E | undefined {
  if (event.type === "run.started") {
    if (caller.role === "operator") return event;
    // A trigger, or an operator's retry, makes a request in its name that it has never seen.
    const request = caller.role === "agent" && { prompt: "", inputs: {}, vouched: undefined };
    return { ...event, ...request, frozen: null };
  }
  if (event.type === "wait.opened") return { ...event, once: undefined, wait: shownWait(caller, event.wait) };
  if (caller.role !== "agent") {
    return caller.role !== "operator" && "credentials" in event ? { ...event, credentials: undefined } : event;
  }
  if (event.type === "run.ended") return { ...event, held: undefined };
  return event.type === "run.resumed" ? event : undefined;
}
