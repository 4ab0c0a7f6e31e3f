import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import type { Limits } from "../config/schema.ts";
import { onAbort, unlessAborted } from "../core/abort.ts";
import { CordonError, findCause, Outage } from "../core/errors.ts";
import type { Event, Recorded, Signal, WaitOpened } from "../core/events.ts";
import { newId } from "../core/ids.ts";
import { isWithin } from "../core/position.ts";
import type { Decision, Spend, Waiting } from "../core/run.ts";
import type { Lease } from "../store/lease.ts";
import { History, type Result } from "./history.ts";
import { type Heirloom, Inheritance } from "./inheritance.ts";
import { Scheduler } from "./scheduler.ts";
import type { Alarm } from "./timers.ts";

export interface JournalHooks {
  /** An event is on disk. */
  committed(event: Recorded): void;
  /** Someone has written to the run's inbox, or stopped the home. */
  news(): Promise<void>;
}

export type NewWait = Omit<Waiting, "id"> & Pick<WaitOpened, "once">;

type Pages = Pick<Lease, "id" | "events" | "append">;

export const WIND_UP = "wind up";

const ID_PREFIX = { approval: "apr", question: "ask", uncertain: "unc", signal: "sig", timer: "tmr" };

/** One driver's use of a run's journal: it replays what is recorded, and records what is new. */
export class Journal {
  readonly run: string;
  readonly history: History;
  readonly scheduler = new Scheduler();
  /** Aborts the calls in flight. */
  readonly signal: AbortSignal;
  /** Aborts once no call can start any more. */
  readonly closed: AbortSignal;
  /** A run that is put down is due at the earliest of these. */
  readonly alarms = new Set<Alarm>();
  inheritance = new Inheritance();
  readonly #controller = new AbortController();
  readonly #closing = new AbortController();
  readonly #lease: Pages;
  readonly #hooks: JournalHooks;
  readonly #parked = new Map<string, () => void>();
  #written: Promise<unknown> = Promise.resolve();
  #caughtUp: Promise<void> | undefined;
  #isReplaying = true;

  constructor(lease: Pages, hooks: JournalHooks) {
    this.run = lease.id;
    this.history = new History(lease.events);
    this.signal = this.#controller.signal;
    this.closed = this.#closing.signal;
    this.#lease = lease;
    this.#hooks = hooks;
    setMaxListeners(0, this.signal, this.closed);
  }

  /**
   * The result recorded at a position; or, when there is none, the result of `work`, recorded.
   * For a call that is made of others, `work` may end at the intent. `body` then gives the result, and being the run's
   * own code, it takes part in the replay.
   */
  async once<R extends Result>(
    at: string,
    digest: string,
    work: () => Promise<R | undefined>,
    body?: () => Promise<R>,
  ): Promise<R> {
    const known = this.history.positions.get(at);
    if (known?.digest !== undefined && known.digest !== digest) {
      const advice = `It was started by Cordon ${this.history.started.engine}; start it again.`;
      throw new CordonError("diverged", `The call at ${at} is not the one that this run recorded there. ${advice}`);
    }
    const heirloom = this.inheritance.find(at, digest, this.history);
    if (known?.result) {
      await this.scheduler.turn(known.result.seq);
      return known.result as Result as R;
    }
    let result: R | undefined;
    if (!body || !known?.intent) {
      await this.caughtUp();
      this.assertOpen();
      result = heirloom && !known ? (this.#reuse(at, digest, heirloom) as R) : await this.scheduler.work(work);
    }
    result ??= await (body as () => Promise<R>)();
    // Delivery is queued ahead of the commit, so the intent that this result leads to can share that commit.
    const delivered = this.scheduler.turn(this.history.seq + 1);
    this.note(result);
    await delivered;
    return result;
  }

  /** Nothing new starts until all that is recorded has been replayed, since some of that may call it off. */
  caughtUp(): Promise<void> {
    this.#caughtUp ??= this.scheduler.turn(this.#lease.events.length + 0.5).then(() => {
      this.#isReplaying = false;
    });
    return this.#caughtUp;
  }

  /** For a step of the run's own code that is taken in another thread. A replay waits for the calls that it leads to. */
  compute<T>(step: () => Promise<T>): Promise<T> {
    return this.scheduler.work(this.#isReplaying ? () => this.scheduler.hold(step) : step);
  }

  #reuse(at: string, digest: string, { isAct, requested, result }: Heirloom): Result {
    const copy = <E extends object>({ seq: _seq, time: _time, ...event }: E & Partial<Recorded>): E =>
      ({ ...event, at }) as E;
    this.note({ type: "reused", at, digest, isAct });
    if (requested) this.note(copy(requested));
    const reused = copy(result as Result);
    return reused.type === "model.result" ? { ...reused, spent: {} } : reused;
  }

  /** Appends an event without waiting for it. It reaches the disk no later than any event after it. */
  note(event: Event): void {
    const recorded = Object.assign({}, event, { seq: this.history.seq + 1, time: Date.now() });
    this.history.apply(recorded);
    const written = this.#lease.append(event, recorded.time, () => this.history.ledger.spent());
    this.#written = written.then((hasNews) => {
      this.#hooks.committed(recorded);
      return hasNews ? this.#hooks.news() : undefined;
    });
    this.#written.catch((error: unknown) => this.abort(error));
  }

  /** Resolves once all that has been noted is on disk, and any cancel or stop that came before it has been seen. */
  async flush(): Promise<void> {
    await this.#written;
  }

  /** Throws unless there is room. The caller records its intent in the same tick, which takes that room. */
  reserve(limits: Limits, amounts: Partial<Spend>): void {
    if (!this.isWindingUp) this.history.ledger.require(limits, amounts);
  }

  /** The run's own work is done, and all that is left is to offer its changes. No limit stands in the way of that. */
  get isWindingUp(): boolean {
    return this.history.positions.has(WIND_UP);
  }

  warn(message: string): void {
    if (!this.history.warnings.has(message)) this.note({ type: "warning", message });
  }

  /** Called inside `once`. The decision on the wait of this kind at this position, opening it if need be. */
  async wait(
    at: string,
    kind: Waiting["kind"],
    describe: () => Omit<NewWait, "kind">,
    withdrawOn?: AbortSignal,
  ): Promise<Decision> {
    const find = () => this.history.positions.get(at)?.waits[kind];
    if (!find()) {
      this.assertOpen();
      this.open(at, { kind, ...describe() });
    }
    const record = find();
    if (record && !record.closed) {
      const { woken, wake } = this.scheduler.park();
      const { id } = record.opened.wait;
      this.#parked.set(id, wake);
      const stopListening = onAbort(withdrawOn, () => this.decide(id, { kind: "withdrawn" }));
      await woken;
      stopListening();
    } else {
      // A time limit that ran out while the run was put down is recorded first, so that it stops what comes next.
      await setImmediate();
    }
    return record?.closed?.decision as Decision;
  }

  open(at: string, { once, ...wait }: NewWait): void {
    this.note({ type: "wait.opened", at, wait: { id: newId(ID_PREFIX[wait.kind]), ...wait }, once });
    if (wait.signal !== undefined) this.#handOutSignals();
  }

  receive(signal: Signal): void {
    if (this.history.signals.has(signal.id)) return;
    this.note({ type: "signal.received", ...signal });
    this.#handOutSignals();
  }

  /** The oldest signal of a name goes to the oldest wait for it, unless it was sent too late for that one. */
  #handOutSignals(): void {
    for (const { id, name, by, sentAt } of this.history.pendingSignals.values()) {
      const waits = [...this.history.openWaits.values()].map(({ opened }) => opened.wait);
      const wait = waits.find(({ signal, expires_at = "" }) => signal === name && !(Date.parse(expires_at) <= sentAt));
      if (wait) this.decide(wait.id, { kind: "signalled", signal: id }, by);
    }
  }

  /** Ends the waits at and below a position. An act further down that may have been sent still waits for a person. */
  withdraw(at: string): void {
    for (const [id, { opened }] of this.history.openWaits) {
      const isOver = opened.at === at || (isWithin(opened.at, at) && opened.wait.kind !== "uncertain");
      if (isOver) this.decide(id, { kind: "withdrawn" });
    }
  }

  /** Ends a wait, if it is still open, and wakes whatever is parked on it. */
  decide(id: string, decision: Decision, by?: string): void {
    if (!this.history.openWaits.has(id)) return;
    this.note({ type: "wait.closed", id, decision, by });
    if (!this.isClosed) this.#parked.get(id)?.();
    this.#parked.delete(id);
  }

  get isClosed(): boolean {
    return this.closed.aborted;
  }

  /** From now on no call starts. Those in flight may finish. */
  close(): void {
    this.#closing.abort(new CordonError("stopped", "The run is ending, so no further call is made."));
  }

  abort(reason: unknown): void {
    this.#controller.abort(reason);
    this.close();
  }

  /** An outage of the store is no result to record. The run is put down, and the next driver makes that call again. */
  abortOnOutage(error: unknown): void {
    const outage = findCause(error, Outage);
    if (outage) this.abort(outage);
  }

  assertOpen(): void {
    this.signal.throwIfAborted();
    this.closed.throwIfAborted();
  }

  /** For the slow steps of a call that have no time-out of their own. */
  unlessAborted<T>(work: Promise<T>): Promise<T> {
    return unlessAborted(this.signal, work);
  }
}
