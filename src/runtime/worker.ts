import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "./home.ts";
import { warn } from "./warn.ts";

export interface WorkOptions {
  signal?: AbortSignal;
  /** Deals with what is due now, and resolves when that is done. */
  once?: boolean;
}

interface Owner {
  takesUpUnasked(run: string): Promise<boolean>;
  carryOn(run: string): Promise<unknown>;
}

const LOOK_EVERY_MS = 250;
const RETRY_AFTER_MS = 30_000;

/** Picks up runs that need a driver: after a decision made elsewhere, an expiry, or a crash. */
export class Worker {
  readonly #home: Home;
  readonly #owner: Owner;
  readonly #stopped = new AbortController();
  readonly #busy = new Map<string, Promise<unknown>>();
  readonly #notBefore = new Map<string, number>();

  constructor(home: Home, owner: Owner) {
    this.#home = home;
    this.#owner = owner;
  }

  async work({ signal, once = false }: WorkOptions): Promise<void> {
    const ended = signal ? AbortSignal.any([signal, this.#stopped.signal]) : this.#stopped.signal;
    while (!ended.aborted) {
      for (const run of await this.#home.due()) this.take(run);
      if (once) break;
      await sleep(LOOK_EVERY_MS, undefined, { signal: ended }).catch(() => undefined);
    }
    await Promise.all(this.#busy.values());
  }

  /** For a run that is known to be due. */
  take(run: string): void {
    if (this.#busy.has(run) || (this.#notBefore.get(run) ?? 0) > Date.now()) return;
    const attempt = this.#attempt(run).then((until) =>
      until ? this.#notBefore.set(run, until) : this.#notBefore.delete(run),
    );
    this.#busy.set(
      run,
      attempt.finally(() => this.#busy.delete(run)),
    );
  }

  stop(): void {
    this.#stopped.abort();
  }

  /** Resolves to the time before which this run is not worth another look, if there is one. */
  async #attempt(run: string): Promise<number | undefined> {
    try {
      if (!(await this.#owner.takesUpUnasked(run))) return Infinity;
      await this.#owner.carryOn(run);
      return undefined;
    } catch (error) {
      if (!this.#stopped.signal.aborted) warn(error, this.#home.redactor);
      return Date.now() + RETRY_AFTER_MS;
    }
  }
}
