import { codeOf, Outage } from "../core/errors.ts";
import type { Slots } from "../core/slots.ts";
import { ANNOUNCE_EVERY_MS } from "../store/routing.ts";
import { queuesFor } from "./cluster/route.ts";
import type { Home } from "./home.ts";
import type { Launcher } from "./launcher.ts";
import { rest } from "./rest.ts";
import { warn } from "./warn.ts";

export interface WorkOptions {
  /** Once it aborts, no further run is taken up. */
  signal?: AbortSignal;
  /** Deals with what is due now, and resolves when that is done. */
  once?: boolean;
}

const LOOK_EVERY_MS = 250;
/** In a cluster, wake-ups say what is due. A sweep finds only what they miss: a dead driver's run, or one lost on the way. */
const SWEEP_EVERY_MS = 1000;
const OVERDUE_MS = 2000;
const MOST_SWEPT = 1000;
const RETRY_AFTER_MS = 30_000;

/** Picks up runs that need a driver: new ones in a queue, and others after a decision, an expiry or a crash. */
export class Worker {
  readonly #home: Home;
  readonly #launcher: Launcher;
  readonly #slots: Slots;
  readonly #stopped = new AbortController();
  readonly #busy = new Map<string, Promise<unknown>>();
  readonly #notBefore = new Map<string, number>();

  constructor(home: Home, launcher: Launcher, slots: Slots) {
    this.#home = home;
    this.#launcher = launcher;
    this.#slots = slots;
  }

  async work({ signal, once = false }: WorkOptions): Promise<void> {
    const ended = signal ? AbortSignal.any([signal, this.#stopped.signal]) : this.#stopped.signal;
    while (this.#home.store.isCluster && !once && !ended.aborted) await this.#listen(ended);
    while (!ended.aborted) {
      for (const run of await this.#home.due()) this.take(run);
      if (once) break;
      await rest(LOOK_EVERY_MS, ended);
    }
    await this.idle();
  }

  /** In a cluster, a run that falls due before any worker has said that it listens is reported as stalled. */
  async announce(): Promise<void> {
    if (this.#home.store.isCluster) await this.#home.store.queues.announce(this.#queues());
  }

  /** For a run that is known to be due. Returns whether it was taken. */
  take(run: string): boolean {
    if (this.#busy.has(run) || (this.#notBefore.get(run) ?? 0) > Date.now()) return false;
    const attempt = this.#slots
      .use(() => this.#attempt(run))
      .then((until) => (until ? this.#notBefore.set(run, until) : this.#notBefore.delete(run)));
    this.#busy.set(
      run,
      attempt.finally(() => this.#busy.delete(run)),
    );
    return true;
  }

  /** Resolves once the runs that it has taken so far are put down. */
  idle(): Promise<unknown> {
    return Promise.all(this.#busy.values());
  }

  stop(): void {
    this.#stopped.abort();
  }

  #queues(): string[] {
    return queuesFor(this.#launcher.origin, this.#home.tags, this.#home.node());
  }

  /**
   * It asks for a wake-up only when it has room, so that the rest stay in the queue for whoever has room first.
   * It also returns when the node has lost its views, and so its name.
   */
  async #listen(ended: AbortSignal): Promise<void> {
    const { store } = this.#home;
    const [node, queues] = [this.#home.node(), this.#queues()];
    const stopListening = await store.queues.listen(queues, async (run) => {
      // The driver that is putting it down may have looked for the last time.
      if (this.#busy.has(run)) void this.#busy.get(run)?.then(() => this.take(run));
      else this.take(run);
      await this.#slots.use(async () => undefined);
    });
    try {
      for (let announced = 0; !ended.aborted && this.#home.node() === node; await rest(SWEEP_EVERY_MS, ended)) {
        if (Date.now() - announced > ANNOUNCE_EVERY_MS) {
          await store.queues.announce(queues).catch(inOutage(undefined));
          announced = Date.now();
        }
        if (await store.isStopped().catch(inOutage(true))) continue;
        await store.queues.requeueOrphans(queues, MOST_SWEPT, (run) => this.#busy.has(run)).catch(inOutage(undefined));
        // With no room it still takes one at a time, or a lost wake-up would wait for the whole backlog.
        let room = this.#slots.free || (this.#slots.waiting > queues.length ? 0 : 1);
        if (room === 0) continue;
        for (const run of await store.queues.overdue(queues, OVERDUE_MS, MOST_SWEPT).catch(inOutage([]))) {
          if (this.take(run) && --room === 0) break;
        }
      }
    } finally {
      await stopListening();
    }
  }

  /** Resolves to the time before which this run is not worth another look, if there is one. */
  async #attempt(run: string): Promise<number | undefined> {
    try {
      if (this.#stopped.signal.aborted) return undefined;
      // A stop puts a run down as due, which would wake it again at once. The sweep finds it after the release.
      const { store } = this.#home;
      if (store.isCluster && (await store.isStopped())) return undefined;
      return (await this.#launcher.takeUp(run)) ? undefined : Infinity;
    } catch (error) {
      // A timer's wake-up can outlast its run.
      if (codeOf(error) === "not_found") return undefined;
      if (!this.#stopped.signal.aborted) warn(error, this.#home.redactor);
      return Date.now() + (error instanceof Outage ? SWEEP_EVERY_MS : RETRY_AFTER_MS);
    }
  }
}

/** A sweep that meets an outage finds nothing, and the worker goes on listening. */
function inOutage<T>(value: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof Outage) return value;
    throw error;
  };
}
