import type { Turns } from "../core/turns.ts";
import type { Work } from "./database.ts";

/** All whose writes share a commit go on together after it, and nothing else is heard meanwhile. */
const GROUP_SIZE = 48;

interface Group {
  works: Work<unknown>[];
  results: Promise<unknown[]>;
}

/** Gathers the writes that are asked for together into one transaction. They are committed in the order of asking. */
export class GroupCommit {
  readonly #turns: Turns;
  readonly #commit: <T>(work: Work<T>) => Promise<T>;
  #open: Group | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(turns: Turns, commit: <T>(work: Work<T>) => Promise<T>) {
    this.#turns = turns;
    this.#commit = commit;
  }

  async write<T>(work: Work<T>): Promise<T> {
    const group = this.#open && this.#open.works.length < GROUP_SIZE ? this.#open : this.#newGroup();
    const index = group.works.push(work) - 1;
    return (await group.results)[index] as T;
  }

  /** Resolves once every write that has been asked for is on disk, or has failed. */
  settled(): Promise<unknown> {
    return this.#last;
  }

  #newGroup(): Group {
    const works: Work<unknown>[] = [];
    const results = this.#last.then(async () => {
      await this.#turns.take();
      if (this.#open?.works === works) this.#open = undefined;
      return this.#commit(async (sql) => {
        const all: unknown[] = [];
        for (const work of works) all.push(await work(sql));
        return all;
      });
    });
    this.#last = results.catch(() => undefined);
    this.#open = { works, results };
    return this.#open;
  }
}
