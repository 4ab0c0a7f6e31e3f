import type { DriverId } from "../core/run.ts";
import type { Lease } from "../store/lease.ts";
import type { Runs } from "../store/runs.ts";

const BEAT_MS = 200;

/** Prompts each of this process's drivers in turn. One read of the store tells which of them have nothing to hear. */
export class Heartbeat {
  readonly #runs: Runs;
  readonly #self: DriverId;
  readonly #listeners = new Map<Lease, (isQuiet: boolean) => void>();
  #timer: NodeJS.Timeout | undefined;

  constructor(runs: Runs, self: DriverId) {
    this.#runs = runs;
    this.#self = self;
  }

  /** Returns the way to stop listening. */
  listen(lease: Lease, listener: (isQuiet: boolean) => void): () => void {
    this.#listeners.set(lease, listener);
    this.#timer ??= setInterval(() => this.#beat(), BEAT_MS);
    return () => {
      this.#listeners.delete(lease);
      if (this.#listeners.size > 0) return;
      clearInterval(this.#timer);
      this.#timer = undefined;
    };
  }

  async #beat(): Promise<void> {
    // If the store is failing, each driver finds that out for itself.
    const quiet = await this.#runs.quiet(this.#self).catch(() => undefined);
    for (const [{ id, epoch }, listener] of this.#listeners) listener(quiet?.get(id) === epoch);
  }
}
