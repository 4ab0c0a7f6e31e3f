import { cuttableScope, type Scope } from "./context.ts";
import type { LabelledOutcome } from "./delivery.ts";

/**
 * Calls that their maker has not stayed for, each with a tag to know it by. To the gate they are calls like any other,
 * so they end in the same order on resume as they did live.
 */
export class UnderWay<Tag> {
  readonly #calls = new Set<Promise<void>>();
  readonly #ended: { tag: Tag; outcome: LabelledOutcome }[] = [];
  #failure: { error: unknown } | undefined;
  #notify = (): void => undefined;

  /** No call outlasts `work`. Those that are left are cut off, though an act that has been sent is let finish. */
  static around<T, Tag>(scope: Scope, work: (scope: Scope, calls: UnderWay<Tag>) => Promise<T>): Promise<T> {
    const calls = new UnderWay<Tag>();
    return cuttableScope(scope, (inner, cut) =>
      work(inner, calls).finally(() => {
        cut("Whoever made the call has ended.");
        return Promise.all(calls.#calls);
      }),
    );
  }

  add(tag: Tag, call: Promise<LabelledOutcome>): void {
    const settled: Promise<void> = call
      .then(
        (outcome) => void this.#ended.push({ tag, outcome }),
        (error: unknown) => {
          this.#failure ??= { error };
        },
      )
      .finally(() => {
        this.#calls.delete(settled);
        this.#notify();
      });
    this.#calls.add(settled);
  }

  /** The earliest of those that have ended. Throws what would have ended the run, had their maker stayed. */
  take(count = Infinity): { tag: Tag; outcome: LabelledOutcome }[] {
    if (this.#failure) throw this.#failure.error;
    return this.#ended.splice(0, count);
  }

  /** Resolves to true when there is something to take, or to false when there never will be. */
  async wait(): Promise<boolean> {
    while (this.#ended.length === 0 && !this.#failure) {
      if (this.#calls.size === 0) return false;
      await new Promise<void>((resolve) => {
        this.#notify = resolve;
      });
    }
    return true;
  }
}
