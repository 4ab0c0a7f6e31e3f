/** Staying with a run: showing its progress, asking its questions in place, and reporting how it came out. */
import type { Client } from "../client/client.ts";
import type { Recorded, RunEvent } from "../core/events.ts";
import { isSpokenAloud } from "../core/position.ts";
import { printable } from "../core/printable.ts";
import type { Run, Waiting } from "../core/run.ts";
import type { Cordon } from "../runtime/cordon.ts";
import type { Home } from "../runtime/home.ts";
import { EXIT, exitForRun } from "./exit.ts";
import { Relay } from "./relay.ts";
import type { Session } from "./session.ts";
import type { Terminal } from "./terminal.ts";
import { Timeline } from "./views/timeline.ts";
import { showUsage } from "./views/usage.ts";
import { showHeld, showNextSteps, showWaiting } from "./views/waiting.ts";

/** The library in this process, or a client of a server. */
export type Decider = Pick<Cordon | Client, "approve" | "deny" | "answer" | "resolve" | "cancel">;

export interface ReportOptions {
  json?: boolean;
  quiet?: boolean;
}

const WORKING = "Working";

/** `begin` is given a signal for Ctrl-C, unless the run exists already and `id` names it. */
export async function attend(
  session: Session,
  cordon: Decider,
  options: ReportOptions & { id?: string },
  begin: (interrupted: AbortSignal) => Promise<Run>,
): Promise<number> {
  const { terminal } = session;
  const progress = new Progress(terminal, options);
  let { id } = options;
  const earlier = id ? await eventsSoFar(session, id) : [];
  progress.recall(earlier);
  const show = (event: RunEvent): void => progress.show(event);
  const store = session.server ? undefined : (await session.home()).store;
  const relay = store?.isCluster ? new Relay(store.runs, show, id, earlier.at(-1)?.seq) : undefined;
  await session.listen(relay?.hear ?? show);

  const interrupted = new AbortController();
  process.on("SIGINT", () => {
    if (interrupted.signal.aborted) process.exit(EXIT.cancelled);
    interrupted.abort();
    if (id) cordon.cancel(id).catch(() => undefined);
  });
  if (!session.server) putDownOnHangUp(terminal, await session.home());

  if (!options.quiet) terminal.status(WORKING);
  let run: Run;
  try {
    run = await begin(interrupted.signal);
  } catch (error) {
    if (error === interrupted.signal.reason) return EXIT.cancelled;
    throw error;
  }
  id = run.id;
  await relay?.catchUp();
  while (terminal.isInteractive && run.status === "waiting" && !interrupted.signal.aborted) {
    const { askInPlace } = await import("./ask.ts");
    const wait = run.waiting.find(isForAPerson);
    const next: Run | undefined = wait && (await askInPlace(session, cordon, run, wait));
    if (!next) break;
    run = next;
    await relay?.catchUp();
  }
  if (interrupted.signal.aborted) run = await cordon.cancel(id);
  await relay?.catchUp();
  relay?.close();
  // Where the view is, the command that decides can carry the run on, and no worker is needed.
  if (store && run.stalled && (await (await session.home()).canCarryOn(id))) run = { ...run, stalled: undefined };
  report(session, run, { ...options, shown: progress.lastText });
  return exitForRun(run);
}

/** On a server, someone may be asked about a run whose journal is not theirs to read. */
async function eventsSoFar(session: Session, id: string): Promise<Recorded[]> {
  if (!session.server) return (await session.home()).store.runs.events(id);
  const { events } = await session.call("GET /v1/runs/:id/journal", { id }).catch(() => ({ events: [] }));
  (await session.client()).heard.set(id, events.at(-1)?.seq ?? 0);
  return events;
}

export function isForAPerson({ kind }: Waiting): boolean {
  return kind !== "signal" && kind !== "timer";
}

/** The system is going down, or the window has closed. Neither is a decision about the run, which can be resumed. */
export function putDownOnHangUp(terminal: Terminal, home: Home): void {
  for (const signal of ["SIGTERM", "SIGHUP"]) {
    process.once(signal, () => {
      terminal.stopAsking();
      void home.putDown();
    });
  }
}

export function report(session: Session, run: Run, options: ReportOptions & { shown?: string }): void {
  const { terminal, command } = session;
  if (options.json) terminal.json(run);
  else if (run.status === "succeeded") {
    const isOnScreen = process.stdout.isTTY && options.shown === run.output;
    const text = typeof run.output === "string" ? run.output : JSON.stringify(run.output, null, 2);
    if (!isOnScreen) terminal.result(text);
  }
  if (run.held && !options.json) terminal.note(`\n${showHeld(run.held, terminal.paint)}\n`);
  // An error can quote anyone, and none of its lines may pass for one of Cordon's own.
  if (run.error) terminal.note(printable(run.error.message).replaceAll("\n", "\n  "), "red");
  for (const wait of run.waiting) {
    terminal.note(`\n${showWaiting(wait, terminal.paint)}\n${showNextSteps(run.id, wait, terminal.paint, command)}\n`);
  }
  if (run.stalled) session.hint(`${run.id} is stalled. ${run.stalled}`, "yellow");
  if (!options.quiet) terminal.note(`${run.id} ${run.status} · ${showUsage(run.usage)}`, "dim");
}

/** A run's events as they happen. A model's text is shown only where a person is watching. */
class Progress {
  /** The text of the latest reply, as far as it has been shown. */
  lastText = "";
  readonly #terminal: Terminal;
  readonly #isQuiet: boolean;
  readonly #timeline: Timeline;
  /** What each call that has no result yet is doing, by its position. */
  readonly #underWay = new Map<string, string>();

  constructor(terminal: Terminal, { quiet = false }: ReportOptions) {
    this.#terminal = terminal;
    this.#isQuiet = quiet;
    this.#timeline = new Timeline(terminal.paint, "progress");
  }

  /** Takes in what happened before this process did, without showing it. */
  recall(events: readonly Recorded[]): void {
    for (const event of events) this.#timeline.lines(event);
  }

  show(event: RunEvent): void {
    if (this.#isQuiet && event.type !== "warning") return;
    if (event.type === "model.intent") this.lastText = "";
    if (event.type !== "text") for (const line of this.#timeline.lines(event)) this.#terminal.note(line);
    else if (process.stderr.isTTY && isSpokenAloud(event.at)) {
      this.lastText += event.text;
      this.#terminal.stream(event.text);
    }
    this.#showStatus(event);
  }

  #showStatus(event: RunEvent): void {
    if (event.type === "model.intent") this.#underWay.set(event.at, `Waiting for ${event.model}`);
    else if (event.type === "tool.requested") this.#underWay.set(event.at, `Calling ${event.tool}`);
    else if (event.type === "model.result" || event.type === "tool.result") this.#underWay.delete(event.at);
    else return;
    this.#terminal.status([...this.#underWay.values()].at(-1) ?? WORKING);
  }
}
