/** Counts by key, and starts afresh when each period is over, so it holds no more than one period's keys. */
export class Tally {
  readonly #periodMs: number;
  readonly #counts = new Map<string, number>();
  #endsAt = 0;

  constructor(periodMs: number) {
    this.#periodMs = periodMs;
  }

  /** Returns the count, with this one. */
  add(key: string): number {
    if (Date.now() >= this.#endsAt) {
      this.#counts.clear();
      this.#endsAt = Date.now() + this.#periodMs;
    }
    const count = (this.#counts.get(key) ?? 0) + 1;
    this.#counts.set(key, count);
    return count;
  }

  forget(key: string): void {
    this.#counts.delete(key);
  }

  get secondsLeft(): number {
    return Math.max(1, Math.ceil((this.#endsAt - Date.now()) / 1000));
  }
}
