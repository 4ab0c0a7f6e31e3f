/**
 * Hands results to a run's code one at a time, in journal order, and notices when that code can go no further.
 *
 * A run's code does no I/O of its own, so by the next macrotask it has made every call that a result leads to.
 * That is why parallel branches interleave on resume just as they did live.
 */
export class Scheduler {
  /** Sorted by `seq`, highest first. */
  readonly #ready: { seq: number; deliver(): void }[] = [];
  readonly #watchers: { needsParked: boolean; notify(): void }[] = [];
  #working = 0;
  #parked = 0;
  #holds = 0;
  #isScheduled = false;

  /** Resolves when the result numbered `seq` is the earliest that is still to be delivered. */
  turn(seq: number): Promise<void> {
    return new Promise((deliver) => {
      this.#ready.splice(this.#ready.findLastIndex((other) => other.seq > seq) + 1, 0, { seq, deliver });
      this.#schedule();
    });
  }

  async work<T>(task: () => Promise<T>): Promise<T> {
    this.#working++;
    try {
      return await task();
    } finally {
      this.#working--;
      this.#schedule();
    }
  }

  /** Nothing is delivered while `task` runs. */
  async hold<T>(task: () => Promise<T>): Promise<T> {
    this.#holds++;
    try {
      return await task();
    } finally {
      this.#holds--;
      this.#schedule();
    }
  }

  /** Called inside `work`, which then counts as idle until `wake` is called. */
  park(): { woken: Promise<void>; wake(): void } {
    let resolve: () => void;
    const woken = new Promise<void>((settle) => {
      resolve = settle;
    });
    this.#parked++;
    this.#schedule();
    return {
      woken,
      wake: () => {
        this.#parked--;
        resolve();
      },
    };
  }

  /** Resolves when every branch waits for someone. */
  blocked(): Promise<void> {
    return this.#watch(true);
  }

  /** Resolves when nothing is in flight. */
  drained(): Promise<void> {
    return this.#watch(false);
  }

  #watch(needsParked: boolean): Promise<void> {
    return new Promise((notify) => {
      this.#watchers.push({ needsParked, notify });
      this.#schedule();
    });
  }

  #schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(() => {
      this.#isScheduled = false;
      if (this.#holds > 0) return;
      const next = this.#ready.pop();
      if (next) {
        next.deliver();
        this.#schedule();
      } else if (this.#working === this.#parked) {
        for (const { needsParked, notify } of this.#watchers) if (!needsParked || this.#parked > 0) notify();
      }
    });
  }
}
