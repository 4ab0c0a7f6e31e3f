/** In a cluster, which workers a run is for, and how they hear that it is due. On SQLite none of this does anything. */
import { CordonError } from "../core/errors.ts";
import type { Route } from "../core/events.ts";
import type { Database, Sql } from "./database.ts";
import { isStopped } from "./home-chain.ts";
import type { RunRow } from "./run-row.ts";

export const DEFAULT_TAG = "default";

/** How far a principal's backlog is counted. Beyond it, its runs all rank last. */
const MOST_RANKED = 1000;
/** A worker says this often that it is listening, and is taken for gone after three times as long. */
export const ANNOUNCE_EVERY_MS = 5000;

/** The queue that a run's wake-ups go to. */
const QUEUE_OF_RUN = "queue || '/tag/' || tag || COALESCE('/node/' || node, '')";

/** The runs of one tag that are due and have no driver, and for how long the first has been. */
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
 * Call this in the transaction that makes a run due. A run ranks by how many its principal has under way, so the
 * thousandth of a burst comes after anyone else's first.
 */
export async function wake(sql: Sql, id: string): Promise<void> {
  const undriven = "SELECT * FROM runs WHERE id = ? AND driver IS NULL AND wake_at IS NOT NULL";
  const row = sql.enqueue && (await sql.get<RunRow>(undriven, id));
  if (!row) return;
  const priority = -(await underWay(sql, row.principal, MOST_RANKED));
  await sql.enqueue?.({ queue: queueOf(row), run: id, at: row.wake_at as number, priority });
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

export async function underWay(sql: Sql, principal: string, most: number): Promise<number> {
  const statement =
    "SELECT COUNT(*) AS count FROM (SELECT 1 FROM runs WHERE principal = ? AND status = 'running' LIMIT ?) AS counted";
  return ((await sql.get<{ count: number }>(statement, principal, most)) as { count: number }).count;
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

  /** Runs whose driver has fallen silent, and then those that have been due for so long that a wake-up may be lost. */
  async overdue(queues: readonly string[], graceMs: number, limit: number): Promise<string[]> {
    const among = `SELECT id FROM runs WHERE ${QUEUE_OF_RUN} IN (${queues.map(() => "?")})`;
    const [orphaned, late] = [
      `${among} AND driver IS NOT NULL AND lease_until <= ? LIMIT ?`,
      `${among} AND driver IS NULL AND wake_at <= ? ORDER BY wake_at LIMIT ?`,
    ];
    const rows = await this.#database.read(async (sql) => [
      ...(await sql.all<RunRow>(orphaned, ...queues, sql.now(), limit)),
      ...(await sql.all<RunRow>(late, ...queues, sql.now() - graceMs, limit)),
    ]);
    return rows.map(({ id }) => id);
  }

  depths(): Promise<Depth[]> {
    const statement = `SELECT tag, COUNT(*) AS runs, ? - MIN(wake_at) AS oldest_ms FROM runs
                       WHERE wake_at <= ? AND driver IS NULL GROUP BY tag`;
    return this.#database.read((sql) => sql.all(statement, sql.now(), sql.now()));
  }
}
