const AT_ONCE = 8;
/** A flood of connections slows other work, and does not stop it. */
const GIVE_WAY_MS = 100;

/**
 * Shares the event loop out among pieces of work, a few to each round of it, in the order in which they came.
 * Node accepts only one connection in a round, so with long rounds a busy server would leave callers at the door.
 */
export class Turns {
  readonly #waiting: (() => void)[] = [];
  #isWanted = false;
  /** While it is giving way. */
  #since: number | undefined;

  /** Resolves no sooner than the end of this round. */
  take(): Promise<void> {
    return new Promise((proceed) => {
      if (this.#waiting.push(proceed) === 1) setImmediate(() => this.#round());
    });
  }

  /** Leaves this round to whatever has just arrived, since more of its kind may be waiting. */
  giveWay(): void {
    this.#isWanted = true;
  }

  #round(): void {
    this.#since ??= performance.now();
    const isLeftOut = this.#isWanted && performance.now() < this.#since + GIVE_WAY_MS;
    this.#isWanted = false;
    if (!isLeftOut) {
      this.#since = undefined;
      for (const proceed of this.#waiting.splice(0, AT_ONCE)) proceed();
    }
    if (this.#waiting.length > 0) setImmediate(() => this.#round());
  }
}
