/** In a cluster, which workers a run is for, and how they hear that it is due. On SQLite none of this does anything. */
import { CordonError } from "../core/errors.ts";
import type { Route } from "../core/events.ts";
import type { Database, Parameter, Sql } from "./database.ts";
import { isStopped } from "./home-chain.ts";
import type { RunRow } from "./run-row.ts";

export const DEFAULT_TAG = "default";

/** How far a principal's backlog is counted. Beyond it, its runs all rank last. */
const MOST_RANKED = 1000;
/** Timers that run out within this time of each other count as one burst. */
const BURST_MS = 60_000;
/** A worker says this often that it is listening, and is taken for gone after three times as long. */
export const ANNOUNCE_EVERY_MS = 5000;

/** The queue that a run's wake-ups go to. */
const QUEUE_OF_RUN = "queue || '/tag/' || tag || COALESCE('/node/' || node, '')";

/** The runs of one tag that are due and have no live driver, and for how long the first has been. */
export interface Depth {
  tag: string;
  runs: number;
  oldest_ms: number;
}

type Routed = Pick<RunRow, "queue" | "tag" | "node">;

export function baseQueue({ config, revision }: Omit<Route, "tag">): string {
  return `${config}/${revision}`;
}

export function queueOf({ queue, tag, node }: Routed): string {
  return `${queue}/tag/${tag}${node === null ? "" : `/node/${node}`}`;
}

export function queueIsFull(): CordonError {
  return new CordonError("busy", "The queue of runs is full. Try again in a moment.");
}

export function revisionOf({ queue }: Routed): number {
  return Number(queue.split("/").at(-1));
}

/**
 * Call this in the transaction that makes a run due. A run ranks by how many its principal has under way or due just
 * before it, so the thousandth of a burst comes after anyone else's first.
 */
export async function wake(sql: Sql, id: string): Promise<void> {
  const undriven = "SELECT * FROM runs WHERE id = ? AND driver IS NULL AND wake_at IS NOT NULL";
  const row = sql.enqueue && (await sql.get<RunRow>(undriven, id));
  if (!row) return;
  const [at, { principal }] = [row.wake_at as number, row];
  const ranks = await Promise.all([
    underWay(sql, principal, MOST_RANKED),
    count(
      sql,
      "status = 'waiting' AND principal = ? AND wake_at BETWEEN ? AND ?",
      [principal, at - BURST_MS, at],
      MOST_RANKED,
    ),
  ]);
  await sql.enqueue?.({ queue: queueOf(row), run: id, at, priority: -(ranks[0] + ranks[1]) });
}

/** Says so, if a run needs a worker and none that could drive it is listening. */
export async function whyStalled(sql: Sql, row: RunRow): Promise<string | undefined> {
  const { id, node, tag, end_seq, driver, lease_until, wake_at } = row;
  const isDue = driver === null ? wake_at !== null && wake_at <= sql.now() : lease_until <= sql.now();
  if (!sql.enqueue || end_seq !== null || !(isDue || (node !== null && driver === null))) return undefined;
  if (isDue && (await isStopped(sql))) return "All runs in this home are stopped until `cordon stop --release`.";
  const heard = "SELECT 1 FROM listeners WHERE queue = ? AND seen_at > ?";
  if (await sql.get(heard, queueOf(row), sql.now() - 3 * ANNOUNCE_EVERY_MS)) return undefined;
  return node === null
    ? `No worker is running with its configuration, the tag "${tag}" and this version of Cordon or a later one.`
    : `Its staged workspace is on the node ${node}, where no worker with the tag "${tag}" is running. Start one there, or \`cordon cancel ${id}\`.`;
}

export function underWay(sql: Sql, principal: string, most: number): Promise<number> {
  return count(sql, "principal = ? AND status = 'running'", [principal], most);
}

async function count(sql: Sql, where: string, values: Parameter[], most: number): Promise<number> {
  const statement = `SELECT COUNT(*) AS count FROM (SELECT 1 FROM runs WHERE ${where} LIMIT ?) AS counted`;
  return ((await sql.get<{ count: number }>(statement, ...values, most)) as { count: number }).count;
}

export class Queues {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Resolves to the way to stop. */
  async listen(queues: readonly string[], deliver: (run: string) => Promise<void>): Promise<() => Promise<void>> {
    return (await this.#database.listen?.(queues, deliver)) ?? (async () => undefined);
  }

  async announce(queues: readonly string[]): Promise<void> {
    const statement = `INSERT INTO listeners (queue, seen_at) VALUES (?, ?)
                       ON CONFLICT (queue) DO UPDATE SET seen_at = excluded.seen_at`;
    await this.#database.write(
      async (sql) => {
        for (const queue of queues) await sql.run(statement, queue, sql.now());
      },
      ["listeners"],
    );
  }

  /** Takes runs from drivers that have fallen silent, and queues them ahead of all others. */
  async requeueOrphans(queues: readonly string[], limit: number, isAlive: (run: string) => boolean): Promise<void> {
    const lapsed = "driver IS NOT NULL AND lease_until <= ?";
    const free = `UPDATE runs SET driver = NULL, epoch = epoch + 1, wake_at = lease_until WHERE id = ? AND ${lapsed} RETURNING *`;
    for (const id of await this.#among(queues, lapsed, 0, limit)) {
      if (isAlive(id)) continue;
      await this.#database.write(async (sql) => {
        const row = await sql.get<RunRow>(free, id, sql.now());
        if (row) await sql.enqueue?.({ queue: queueOf(row), run: id, at: sql.now(), priority: 0 });
      }, []);
    }
  }

  /** Runs that have been due for so long that a wake-up may be lost. */
  overdue(queues: readonly string[], graceMs: number, limit: number): Promise<string[]> {
    return this.#among(queues, "driver IS NULL AND wake_at <= ? ORDER BY wake_at", graceMs, limit);
  }

  depths(): Promise<Depth[]> {
    const statement = `SELECT tag, COUNT(*) AS runs, ? - MIN(since) AS oldest_ms FROM (
                         SELECT tag, wake_at AS since FROM runs WHERE driver IS NULL AND wake_at <= ?
                         UNION ALL SELECT tag, lease_until FROM runs WHERE driver IS NOT NULL AND lease_until <= ?
                       ) AS due GROUP BY tag`;
    return this.#database.read((sql) => sql.all(statement, sql.now(), sql.now(), sql.now()));
  }

  /** The condition's one parameter is the time `agoMs` ago. */
  async #among(queues: readonly string[], condition: string, agoMs: number, limit: number): Promise<string[]> {
    const statement = `SELECT id FROM runs WHERE ${QUEUE_OF_RUN} IN (${queues.map(() => "?")}) AND ${condition} LIMIT ?`;
    const rows = await this.#database.read((sql) => sql.all<RunRow>(statement, ...queues, sql.now() - agoMs, limit));
    return rows.map(({ id }) => id);
  }
}
