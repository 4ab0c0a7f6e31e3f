/** Memory as runs use it. A run sees what lasts in a place, with its own draft on top. */
import { has, join, type Labels, NO_LABELS } from "../../core/labels.ts";
import { type Entry, isKnown, type Place, type Version } from "../../core/memory.ts";
import { type Query, Ranking } from "../../core/search/ranking.ts";
import type { Database, Sql } from "../database.ts";
import type { Keyring } from "../keyring.ts";
import { Space } from "./space.ts";
import { changing } from "./upkeep.ts";

export interface Visit {
  place: Place;
  run: string;
  isDryRun: boolean;
}

export interface Write extends Omit<Version, "number" | "time" | "decision"> {
  key: string;
  /** The idempotency key. */
  call: string;
}

export interface Room {
  entries: number;
  quarantined: number;
}

/** `labels` are those of everything that had a say in which entries these are, and in what they hold. */
export interface Found {
  entries: Entry[];
  labels: Labels;
}

/** Added to the numbers of a draft's entries, which are later than any other. */
const IN_DRAFT = 2 ** 32;

export class Memory {
  readonly #database: Database;
  readonly #keys: Keyring;

  constructor(database: Database, keys: Keyring) {
    this.#database = database;
    this.#keys = keys;
  }

  get(visit: Visit, key: string): Promise<Found> {
    return this.#database.read(async (sql) => {
      const { draft, lasting } = await this.#layers(sql, visit);
      const own = await draft.get(key);
      // That the run has deleted it says something too.
      return found([own ?? (await lasting.get(key))], own?.versions[0].labels);
    });
  }

  /** Leaves out the first `skip`, and says whether there are more than the limit. */
  search(visit: Visit, query: Query, skip = 0): Promise<Found & { more: boolean }> {
    return this.#database.read(async (sql) => {
      const { draft, lasting } = await this.#layers(sql, visit);
      const covered = new Set<number>();
      for await (const { key } of lasting.head.size > 0 ? draft.entries() : []) {
        covered.add((await lasting.get(key))?.number ?? 0);
      }
      const end = skip + query.limit;
      const ranking = new Ranking({ ...query, limit: end + 1 });
      for await (const page of lasting.pages()) ranking.add(page, 0, covered);
      for await (const page of draft.pages()) ranking.add(page, IN_DRAFT);
      const entries: (Entry | undefined)[] = [];
      const best = ranking.best();
      for (const number of best.slice(skip, end)) {
        entries.push(await (number >= IN_DRAFT ? draft.numbered(number - IN_DRAFT) : lasting.numbered(number)));
      }
      // A draft can hide an entry or push it down, so it has a say even when none of it is returned.
      return { ...found(entries, draft.head.labels), more: best.length > end };
    });
  }

  /** Resolves to the limit that has no room for it, if there is one. Nothing is ever pushed out to make room. */
  write(visit: Visit, { key, call, ...change }: Write, room: Room): Promise<keyof Room | undefined> {
    const { run, place, isDryRun } = visit;
    return changing(this.#database, async (sql) => {
      if (await sql.get("SELECT 1 FROM memory_writes WHERE run = ? AND call = ?", run, call)) return undefined;
      const { draft, lasting } = await this.#layers(sql, visit);
      const isHeld = isQuarantined(place, change.labels);
      const target = isHeld || isDryRun || place.scope === "run" ? draft : lasting;
      const [limit, before] = [isHeld ? "quarantined" : "entries", target.head.size] as const;
      const isIdle = target === lasting && change.value === undefined && !isKnown(await lasting.get(key));
      if (!isIdle) await target.put(key, change);
      if (target.head.size > Math.max(before, room[limit])) {
        await target.sweep();
        if (target.head.size > room[limit]) return limit;
      }
      if (target === lasting) await draft.remove(key);
      for (const space of [draft, lasting]) await space.save(run);
      await sql.run("INSERT INTO memory_writes (run, call) VALUES (?, ?)", run, call);
      return undefined;
    });
  }

  async #layers(sql: Sql, { place, run, isDryRun }: Visit): Promise<Record<"draft" | "lasting", Space>> {
    return {
      draft: await Space.at(sql, this.#keys, { ...place, draft: { run, isDryRun } }),
      lasting: await Space.at(sql, this.#keys, place),
    };
  }
}

/** Whoever could have steered a write, or written any of it, must not reach a later run by it. */
export function isQuarantined({ scope }: Place, labels: Labels): boolean {
  return scope !== "run" && has(labels, "untrusted");
}

function found(candidates: readonly (Entry | undefined)[], more = NO_LABELS): Found {
  const entries = candidates.filter(isKnown);
  return { entries, labels: join(more, ...entries.map(({ versions }) => versions[0].labels)) };
}
