import { onAbort, unlessAborted } from "../core/abort.ts";
import { showDuration } from "../core/duration.ts";
import { CordonError } from "../core/errors.ts";
import type { WaitOpened } from "../core/events.ts";
import { type Json, toJson } from "../core/json.ts";
import type { Decision, DriverId, RunStatus } from "../core/run.ts";
import { Slots } from "../core/slots.ts";
import { VERSION } from "../core/version.ts";
import { NO_REPLY_RECORDED, uncertainty } from "../gate/approval.ts";
import { limitReached } from "../gate/budget.ts";
import type { Grants } from "../gate/context.ts";
import { Gate } from "../gate/gate.ts";
import { Journal } from "../gate/journal.ts";
import { Quotas } from "../gate/quota.ts";
import type { Redactor } from "../secrets/redactor.ts";
import { type Lease, LeaseLost } from "../store/lease.ts";
import { CANCELLED, type Ending, endingOf, failure } from "./ending.ts";
import type { Feed } from "./feed.ts";
import { frozenOf } from "./frozen.ts";
import type { Heartbeat } from "./heartbeat.ts";

/** A run's code, and what it is allowed. */
export interface Program {
  grants: Grants;
  /** Aborts when its configuration has been replaced. */
  retired: AbortSignal;
  /** `firstDriven` is a time before any of the run's calls, by the clock of its first driver. */
  run(gate: Gate, firstDriven: number): Promise<Json>;
  /** Resolves once nothing that `run` began is still at work, so that the next driver finds all at rest. */
  close(hasEnded: boolean): Promise<void>;
}

/** Why a driver was told to let go of a run. */
export class Interruption extends Error {
  readonly kind: "cancel" | "stop" | "shutdown";
  readonly by: string | undefined;

  constructor(kind: Interruption["kind"], by?: string) {
    super({ cancel: "the run was cancelled", stop: "the home was stopped", shutdown: "Cordon was closed" }[kind]);
    this.kind = kind;
    this.by = by;
  }
}

const STOP_POSITION = "stop";
const STOP_REASON = "All runs in this home are stopped. Run `cordon stop --release`, then `cordon resume`.";

/** One stint of driving a run: from taking its lease until it ends, or every branch of it waits. */
export class Driver {
  readonly #redactor: Redactor;
  readonly #lease: Lease;
  readonly #journal: Journal;
  readonly #feed: Feed;
  readonly #self: DriverId;
  readonly #handingOver = new AbortController();
  #checking: Promise<void> = Promise.resolve();

  constructor(lease: Lease, feed: Feed, self: DriverId, redactor: Redactor) {
    this.#redactor = redactor;
    this.#lease = lease;
    this.#feed = feed;
    this.#self = self;
    this.#journal = new Journal(lease, {
      committed: (event) => feed.committed(lease.id, event),
      news: () => this.#checkIn(),
    });
  }

  /** Without a program it only deals with the inbox, which is enough to cancel a run. */
  async drive(program: Program | undefined, isNew: boolean, heartbeat: Heartbeat): Promise<void> {
    const journal = this.#journal;
    const stopBeating = heartbeat.listen(this.#lease, (isQuiet) => this.#checkIn(isQuiet));
    const stopListening = onAbort(program?.retired, () => this.handOver());
    try {
      if (!isNew) {
        if (!journal.history.ended) journal.note({ type: "run.resumed", engine: VERSION });
        await this.#checkIn();
      }
      const canRun = program && !journal.history.ended && !journal.isClosed;
      const ending = canRun ? await this.#execute(program) : undefined;
      journal.close();
      await program?.close(ending !== undefined);
      stopBeating();
      await this.#checking;
      await this.#leave(ending, program !== undefined);
    } catch (error) {
      journal.abort(error);
      if (error instanceof LeaseLost) return;
      // The run is whole up to its last commit, and can be resumed once the store works again.
      await this.#lease.release("running", Date.now()).catch(() => undefined);
      throw error;
    } finally {
      stopBeating();
      stopListening();
    }
  }

  /** No further call starts. Once those in flight have finished, the run is left due, for the next driver. */
  handOver(): void {
    this.#handingOver.abort();
    this.#journal.close();
  }

  interrupt(kind: Interruption["kind"], by?: string): void {
    this.#journal.abort(new Interruption(kind, by));
  }

  /** Resolves to nothing when the run is blocked, or was interrupted before it had an ending. */
  async #execute({ grants, run }: Program): Promise<Ending | undefined> {
    const [journal, redactor] = [this.#journal, this.#redactor];
    const { scheduler, signal, history } = journal;
    const gate = new Gate({
      journal,
      grants,
      redactor,
      driver: this.#self,
      quotas: new Quotas(this.#lease, journal),
      slots: new Slots(grants.limits.concurrency),
      lane: new Slots(1),
      textListener: (at) =>
        journal.history.started.streams || this.#feed.isHeard(journal.run)
          ? (text) => this.#feed.written(journal.run, at, text)
          : undefined,
    });
    this.#withdraw((wait) => wait.at === STOP_POSITION);
    const outOfTime = (): void => {
      if (!journal.isWindingUp) journal.abort(limitReached("duration", showDuration(grants.limits.duration)));
    };
    const timeLeft = grants.limits.duration - history.workedMs;
    // A timer would fire too late to keep an approved act from starting, and then leave it uncertain.
    if (timeLeft <= 0) outOfTime();
    const timer = setTimeout(outOfTime, Math.max(0, timeLeft));
    try {
      const running = run(gate, this.#lease.events[1]?.time ?? Date.now());
      running.catch((error: unknown) => journal.abortOnOutage(error));
      const finished = endingOf(running, redactor).then((end) => (end.error && journal.isClosed ? undefined : end));
      const ending = await unlessAborted(journal.closed, Promise.race([finished, scheduler.blocked()])).catch(
        () => undefined,
      );
      // Calls in flight are let finish, so that a failure in one branch does not make another's act uncertain.
      journal.close();
      await scheduler.drained();
      const isOutOfTime = signal.reason instanceof CordonError && signal.reason.code === "limit";
      return ending ?? (isOutOfTime ? failure(signal.reason, redactor) : undefined);
    } finally {
      clearTimeout(timer);
    }
  }

  async #leave(reached: Ending | undefined, hasRun: boolean): Promise<void> {
    const journal = this.#journal;
    const { history, signal } = journal;
    await journal.flush();
    const interruption = signal.reason instanceof Interruption ? signal.reason.kind : undefined;
    if (signal.aborted && !interruption && !reached) throw signal.reason;
    const ending = reached ?? (interruption === "cancel" ? { ...CANCELLED, by: signal.reason.by } : undefined);

    if (ending && !history.ended) this.#end(ending);
    else if (interruption === "stop" && !history.ended && !this.#waitsAt(STOP_POSITION)) {
      journal.open(STOP_POSITION, { kind: "signal", reason: STOP_REASON });
    }
    await journal.flush();

    const isHalfDone = interruption !== undefined || !hasRun || this.#handingOver.signal.aborted;
    const status: RunStatus = history.ended?.status ?? (isHalfDone && interruption !== "stop" ? "running" : "waiting");
    await this.#lease.release(status, history.ended ? undefined : isHalfDone ? Date.now() : this.#nextExpiry());
  }

  /** Nothing is left to approve or answer, but an act that may have been sent still waits for a person. */
  #end(ending: Ending): void {
    this.#withdraw(({ wait }) => wait.kind !== "uncertain");
    for (const [at, { intent, requested, waits }] of this.#journal.history.positions) {
      if (intent?.type !== "tool.intent" || !intent.once || !requested || waits.uncertain) continue;
      this.#journal.open(at, uncertainty(requested, NO_REPLY_RECORDED, intent.once));
    }
    const { started, held } = this.#journal.history;
    this.#journal.note({ type: "run.ended", ...ending, held: frozenOf(started).isDryRun ? held : undefined });
  }

  /** Renews the lease, and takes in what others have sent: decisions, a cancel, a stop. */
  #checkIn(isQuiet = false): Promise<void> {
    const journal = this.#journal;
    this.#checking = this.#checking
      .then(async () => {
        const { mail = [], stopped = false } = (isQuiet ? undefined : await this.#lease.checkIn()) ?? {};
        // A decision that comes while the run is being put down stays in the inbox, which makes it due again.
        if (!journal.isClosed) {
          // Whoever sent it may have had no configuration, and so known none of the secrets.
          for (const { id, decision, by } of mail.filter((item) => item.kind === "decision")) {
            journal.decide(id, this.#redactor.json(toJson(decision)) as Decision, by);
          }
          for (const { kind: _kind, payload, ...signal } of mail.filter((item) => item.kind === "signal")) {
            journal.receive({ ...signal, payload: this.#redactor.json(payload) });
          }
          for (const [id, { opened }] of journal.history.openWaits) {
            if (Date.parse(opened.wait.expires_at ?? "") <= Date.now()) journal.decide(id, { kind: "expired" });
          }
        }
        const cancel = mail.find(({ kind }) => kind === "cancel");
        if (cancel) this.interrupt("cancel", cancel.by);
        else if (stopped) this.interrupt("stop");
      })
      .catch((error: unknown) => journal.abort(error));
    return this.#checking;
  }

  #withdraw(which: (opened: WaitOpened) => boolean): void {
    for (const [id, { opened }] of this.#journal.history.openWaits) {
      if (which(opened)) this.#journal.decide(id, { kind: "withdrawn" });
    }
  }

  #waitsAt(at: string): boolean {
    return [...this.#journal.history.openWaits.values()].some(({ opened }) => opened.at === at);
  }

  #nextExpiry(): number | undefined {
    const waits = [...this.#journal.history.openWaits.values()];
    const times = waits.flatMap(({ opened: { wait } }) => (wait.expires_at ? [Date.parse(wait.expires_at)] : []));
    const next = Math.min(...times, ...[...this.#journal.alarms].map(({ due }) => due()));
    return Number.isFinite(next) ? next : undefined;
  }
}
