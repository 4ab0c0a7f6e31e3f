/** A stranger can cause a fetch, so there is never more than one in this time, whatever came of it. */
const PAUSE_MS = 2000;

/** Something that is fetched from a provider now and then. A fetch that fails does not spoil the last that worked. */
export class Remembered<T> {
  readonly #fetch: () => Promise<T>;
  #good: { value: T; time: number } | undefined;
  #latest: { value: Promise<T>; endedAt: number } | undefined;

  constructor(fetch: () => Promise<T>) {
    this.#fetch = fetch;
  }

  async get(maxAgeMs: number): Promise<T> {
    if (this.#good && Date.now() - this.#good.time < maxAgeMs) return this.#good.value;
    if (this.#latest && Date.now() - this.#latest.endedAt < PAUSE_MS) return this.#latest.value;
    const latest = { value: this.#fetch(), endedAt: Infinity };
    this.#latest = latest;
    try {
      this.#good = { value: await latest.value, time: Date.now() };
      return this.#good.value;
    } finally {
      latest.endedAt = Date.now();
    }
  }
}
