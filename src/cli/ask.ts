/** Putting what a run waits for to the person at the terminal. */
import { CordonError } from "../core/errors.ts";
import { hasEnded, type Run, type Waiting } from "../core/run.ts";
import { isProposal } from "../runtime/changes.ts";
import type { Decider } from "./attend.ts";
import { pick } from "./menu.ts";
import type { Session } from "./session.ts";
import type { Terminal } from "./terminal.ts";
import { showPatch } from "./views/changes.ts";
import { showWaiting } from "./views/waiting.ts";
import { folded, widthOf } from "./views/wrap.ts";

/** A run that has been carried on; nothing, to leave it waiting; or `again`, for the same question. */
type Answer = Run | undefined | "again";
type Choices = Record<string, [label: string, act: () => Promise<Answer>]>;

/** A longer diff would push its own start off the screen, so it is shown when asked for. */
const MAX_DIFF_LINES = 400;

/** Resolves to nothing when the person leaves the run waiting. */
export async function askInPlace(session: Session, cordon: Decider, run: Run, wait: Waiting): Promise<Run | undefined> {
  const { terminal } = session;
  const { id, kind } = wait;
  const more = isProposal(wait) ? await proposalChoices(session, cordon, id) : {};
  terminal.note(`\n${folded(showWaiting(wait, terminal.paint), widthOf(process.stderr))}\n`);
  if (!(await isYours(session, wait))) return undefined;
  if (kind === "question") {
    return untilTaken(terminal, async () => {
      const text = await terminal.ask("Your answer: ");
      return text === undefined ? undefined : cordon.answer(id, text);
    });
  }
  if (kind === "uncertain") {
    return choose(terminal, {
      y: ["it took effect", () => cordon.resolve(id, { applied: true })],
      n: [
        hasEnded(run.status) ? "it did not" : "it did not: send it again",
        () => cordon.resolve(id, { applied: false }),
      ],
    });
  }
  const deny = async (): Promise<Answer> => {
    const note = isProposal(wait) ? "" : await terminal.ask("A note for the agent (optional): ");
    return note === undefined ? undefined : cordon.deny(id, { note: note.trim() || undefined });
  };
  if (wait.can_remember)
    more.a = ["allow these destinations for the rest of the run", () => cordon.approve(id, { remember: true })];
  const [yes, no] = isProposal(wait) && run.conversation ? ["apply", "not now"] : ["approve", "deny"];
  return choose(terminal, { y: [yes, () => cordon.approve(id)], n: [no, deny], ...more });
}

async function isYours(session: Session, { id, principal, quorum }: Waiting): Promise<boolean> {
  if (!session.server && !principal && !quorum) return true;
  const [{ may_decide, wait }, me] = await Promise.all([
    session.call("GET /v1/waits/:id", { id }),
    session.call("GET /v1/me", {}),
  ]);
  return may_decide && !wait.approved_by?.includes(me.principal);
}

async function proposalChoices(session: Session, cordon: Decider, id: string): Promise<Choices> {
  const { terminal } = session;
  const diff = await session.call("GET /v1/approvals/:id/diff", { id });
  if (diff.elsewhere) terminal.note(diff.elsewhere, "dim");
  const patch = showPatch(diff, terminal.paint);
  const show = async (): Promise<Answer> => {
    terminal.note(`\n${patch.join("\n")}`);
    return "again";
  };
  const some = async (): Promise<Answer> => {
    const paths: string[] = [];
    for (let path: string | undefined; path !== ""; ) {
      path = (await terminal.ask("A path to apply, or Enter when there are no more: "))?.trim();
      if (path === undefined) return undefined;
      if (path) paths.push(path);
    }
    return cordon.approve(id, { paths });
  };
  const isLong = patch.length > MAX_DIFF_LINES;
  if (!isLong) await show();
  return { p: ["apply some paths", some], ...(isLong && { d: [`show the diff (${patch.length} lines)`, show] }) };
}

function choose(terminal: Terminal, given: Choices): Promise<Run | undefined> {
  const choices: Choices = { ...given, l: ["decide later", async () => undefined] };
  return untilTaken(terminal, async () => (await pick(terminal, choices))?.());
}

async function untilTaken(terminal: Terminal, ask: () => Promise<Answer>): Promise<Run | undefined> {
  for (;;) {
    try {
      const answer = await ask();
      if (answer !== "again") return answer;
    } catch (error) {
      // The decision was refused before it was recorded, so another can be made.
      if (!(error instanceof CordonError) || !["usage", "conflict", "forbidden"].includes(error.code)) throw error;
      terminal.problem(error);
    }
  }
}
