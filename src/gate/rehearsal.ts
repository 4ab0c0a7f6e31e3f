import type { Recorded } from "../core/events.ts";
import type { Result } from "./history.ts";
import { Journal } from "./journal.ts";

/** A journal that only replays. It writes nothing, and a call that has no result goes no further, so nothing is sent. */
export class Rehearsal extends Journal {
  /** The positions that the code has asked for. */
  readonly reached = new Set<string>();

  constructor(run: string, events: readonly Recorded[]) {
    super({ id: run, events, append: async () => false }, { committed: () => {}, news: async () => {} });
    this.close();
  }

  override async once<R extends Result>(at: string, digest: string, work: () => Promise<R | undefined>): Promise<R> {
    const known = this.history.positions.get(at);
    this.reached.add(at);
    if (known?.result || (known?.digest ?? digest) !== digest) return super.once(at, digest, work);
    return this.scheduler.work(() => this.scheduler.park().woken as Promise<never>);
  }

  override note(): void {}
}
