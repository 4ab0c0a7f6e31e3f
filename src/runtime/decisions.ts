/** A decision on something that a run waits for. One that could not be carried out is refused, and the wait stays. */
import { CordonError } from "../core/errors.ts";
import { toJson } from "../core/json.ts";
import { quoted } from "../core/printable.ts";
import { counts, showQuorum, unmet } from "../core/quorum.ts";
import { type Decision, hasEnded, MAX_SKEW_MS, type Waiting } from "../core/run.ts";
import type { OpenWait } from "../store/waits.ts";
import { readAnswer } from "./answers.ts";
import { checkApproval } from "./changes.ts";
import { localUser } from "./environment.ts";
import type { Home } from "./home.ts";
import { isGone, thisProcess } from "./process-identity.ts";

type Approval = Extract<Decision, { kind: "approved" }>;

/** The kind of wait that each decision answers, and the command that gives such a decision. */
const ANSWERS: Partial<Record<Decision["kind"], Waiting["kind"]>> = {
  approved: "approval",
  denied: "approval",
  answered: "question",
  applied: "uncertain",
  "not-applied": "uncertain",
};
const VERBS: Partial<Record<Waiting["kind"], string>> = {
  approval: "`approve` or `deny`",
  question: "`answer`",
  uncertain: "`resolve`",
  signal: "`signal`, or `resume` if the home was stopped",
};

export async function openWait({ store }: Home, id: string): Promise<OpenWait> {
  const found = await store.waits.get(id);
  if (!found) throw noSuchWait(id);
  return found;
}

export function noSuchWait(id: string): CordonError {
  const hint = id.startsWith("run_") ? "That names a run, not what it waits for." : "It may have been decided.";
  return new CordonError("not_found", `Nothing with the id "${id}" is waiting. ${hint} \`cordon runs\` shows what is.`);
}

/** Leaves a decision in its run's inbox, unless it is an approval that needs others yet. Returns that run's id. */
export async function decide(home: Home, id: string, given: Decision, by: string = localUser()): Promise<string> {
  const open = await openWait(home, id);
  requireDecidable(open, given);
  const decision = await completed(home, open, given, by);
  if (!decision) return open.run.id;
  const mail = { kind: "decision", id, decision: home.redactor.json(toJson(decision)) as Decision, by } as const;
  if (!(await home.store.runs.post(open.run.id, mail))) throw alreadyDecided(open);
  // A run that has ended needs no worker to take this in, and its own may be gone for good.
  if (home.store.isCluster && hasEnded((await home.store.runs.standing(open.run.id)).status)) {
    await home.settle(open.run.id, undefined, { isImpatient: true });
  }
  return open.run.id;
}

/** The decision as the run is to have it; or nothing, while it needs more approvers. */
async function completed(home: Home, open: OpenWait, given: Decision, by: string): Promise<Decision | undefined> {
  if (given.kind === "answered") return { ...given, value: await readAnswer(open.wait, given.value, by) };
  return given.kind === "approved" ? approval(home, open, given, by) : given;
}

async function approval(home: Home, open: OpenWait, given: Approval, by: string): Promise<Approval | undefined> {
  const { run, wait } = open;
  const { quorum } = wait;
  if (quorum && !quorum.some((each) => counts(each, by, run.principal))) {
    const needs = quorum.map(showQuorum).join(", and ");
    throw new CordonError("forbidden", `${wait.id} needs ${needs}, and you are ${quoted(by)}.`);
  }
  await checkApproval(home, run.id, wait, given.paths);
  if (!quorum || !unmet(quorum, [by], run.principal)) return given;
  if (given.paths) throw new CordonError("usage", "Several people must approve this, so it is all of it or none.");
  const voters = await home.store.waits.vote(open, by);
  if (!voters) throw alreadyDecided(open);
  return unmet(quorum, voters, run.principal) ? undefined : { ...given, voters };
}

function alreadyDecided({ run, wait }: OpenWait): CordonError {
  const next = `\`cordon resume ${run.id}\` carries the run on`;
  return new CordonError("conflict", `${wait.id} has already been decided. ${next}.`);
}

function requireDecidable({ run, wait, once }: OpenWait, decision: Decision): void {
  if (ANSWERS[decision.kind] !== wait.kind) {
    const how = VERBS[wait.kind] ? `Use ${VERBS[wait.kind]}.` : wait.reason;
    throw new CordonError("usage", `${wait.id} is of the kind "${wait.kind}". ${how}`);
  }
  if (["approved", "answered"].includes(decision.kind) && Date.parse(wait.expires_at ?? "") <= Date.now()) {
    const counted = wait.kind === "approval" ? "denied" : "unanswered";
    const next = `\`cordon resume ${run.id}\` carries the run on`;
    throw new CordonError("conflict", `${wait.id} expired at ${wait.expires_at}, and counts as ${counted}. ${next}.`);
  }
  if (decision.kind === "approved" && decision.remember && !wait.can_remember) {
    throw new CordonError("usage", `This call to ${wait.tool} can be approved only once, not for the rest of the run.`);
  }
  if (decision.kind === "not-applied" && once) requireUnsendable(once);
}

/** To send an act again while its first sender still could would be to repeat it in silence. */
function requireUnsendable({ sender, sendBy }: NonNullable<OpenWait["once"]>): void {
  const self = thisProcess();
  // Another machine goes by its own clock.
  const left = sendBy - Date.now() + (sender.machine === self.machine ? 0 : 2 * MAX_SKEW_MS);
  if (left <= 0 || isGone(sender, self)) return;
  const seconds = Math.ceil(left / 1000);
  throw new CordonError("conflict", `The process that made this call could still send it. Check again in ${seconds}s.`);
}
