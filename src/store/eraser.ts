import { hasEnded } from "../core/run.ts";
import { Artifacts } from "./artifacts.ts";
import { removeDeadObjects } from "./bucket.ts";
import { pruneCharges } from "./charges.ts";
import type { Database, Sql } from "./database.ts";
import { recordInHome } from "./home-chain.ts";
import type { Keyring } from "./keyring.ts";
import { dropMemoryOf } from "./memory/upkeep.ts";
import { paged } from "./paged.ts";
import { rewrite } from "./rewrite.ts";
import { dropRunKey } from "./run-keys.ts";
import { findRow, type IsGone, isDriven, type RunRow } from "./run-row.ts";
import { dropDeliveriesOf } from "./triggers/rows.ts";
import { runFault } from "./verify.ts";

/** The encrypted bytes that went, or why the run stays. Nothing, when it was erased already or is not yet due. */
export type Erasure = { name: string; bytes: number } | { obstacle: string } | undefined;

interface Ended {
  id: string;
  number: number;
  /** Of its last event. */
  time: number;
}

/** Erases what runs hold, and leaves their chains. */
export class Eraser {
  readonly #database: Database;
  readonly #keys: Keyring;
  readonly #isGone: IsGone;

  constructor(database: Database, keys: Keyring, isGone: IsGone) {
    this.#database = database;
    this.#keys = keys;
    this.#isGone = isGone;
  }

  /** The runs that have ended and are not erased, oldest first. */
  ended(): AsyncGenerator<Ended> {
    const statement = `SELECT id, number, time FROM runs JOIN events ON chain = id AND seq = head_seq
                       WHERE end_seq IS NOT NULL AND erased_at IS NULL AND number > ? ORDER BY number`;
    return paged({ all: (...asked) => this.#database.read((sql) => sql.all(...asked)) }, statement, "number");
  }

  /** Whether a run is erased; nothing, when this home has no such run. */
  async isErased(id: string): Promise<boolean | undefined> {
    const statement = "SELECT erased_at FROM runs WHERE id = ?";
    const row = await this.#database.read((sql) => sql.get<Pick<RunRow, "erased_at">>(statement, id));
    return row && row.erased_at !== null;
  }

  /**
   * What `erase` would do. For retention, `idleSince` spares a run with an event after that time, and one whose journal is
   * not whole: damage is evidence.
   */
  plan(id: string, idleSince?: number): Promise<Erasure> {
    return this.#database.read(async (sql) => {
      const row = await findRow(sql, id);
      const found = await this.#assess(sql, row, idleSince);
      const isChecked = found && "bytes" in found && idleSince !== undefined;
      const fault = isChecked && (await runFault(sql, this.#keys, row, await this.#keys.chain(id).rows(sql)));
      return fault ? { obstacle: `its journal is damaged: ${fault}` } : found;
    }, true);
  }

  /** Comes after `plan`, and looks again at all but the journal. */
  erase(id: string, by: string, idleSince?: number): Promise<Erasure> {
    return this.#database.write(async (sql) => {
      const row = await findRow(sql, id);
      const found = await this.#assess(sql, row, idleSince);
      if (found && "bytes" in found) await this.#drop(sql, row, by);
      return found;
    });
  }

  /** Erasing a run leaves its charges, or that would give room back. They go when they can no longer count. */
  pruneCharges(): Promise<void> {
    return this.#database.write(pruneCharges);
  }

  /** Rejects with a `BucketError` if some are left, and the next call tries those again. */
  removeObjects(): Promise<void> {
    return removeDeadObjects(this.#database);
  }

  /** What no scrub of this store reaches, for a report to say. */
  get caveat(): string | undefined {
    if (!this.#database.listen) return undefined;
    return "What was deleted can stay in PostgreSQL's files, write-ahead log, replicas and backups until those are overwritten or expire.";
  }

  /** Resolves to whether all that has been erased is gone from the database's files as well, but for the `caveat`. */
  async scrub(): Promise<boolean> {
    // A stray copy of anything else is of no use without its key.
    await this.#database.write((sql) => rewrite(sql, "run_keys"));
    return this.#database.scrub();
  }

  async #assess(sql: Sql, row: RunRow, idleSince = Infinity): Promise<Erasure> {
    if (row.erased_at !== null) return undefined;
    const obstacle = await this.#obstacle(sql, row);
    if (obstacle) return { obstacle };
    const { bytes, time } = (await sql.get(
      `SELECT MAX(time) AS time, COALESCE(SUM(LENGTH(payload)), 0)
              + (SELECT COALESCE(SUM(LENGTH(payload)), 0) FROM artifacts WHERE run = ?)
              + (SELECT COALESCE(SUM(size), 0) FROM objects WHERE run = ?) AS bytes
       FROM events WHERE chain = ?`,
      ...[row.id, row.id, row.id],
    )) as { bytes: number; time: number };
    return time > idleSince ? undefined : { name: row.name, bytes };
  }

  async #obstacle(sql: Sql, row: RunRow): Promise<string | undefined> {
    if (!hasEnded(row.status)) return `it is ${row.status}`;
    const wait = await sql.get<{ id: string }>("SELECT id FROM waits WHERE run = ?", row.id);
    if (wait) return `it has an uncertain act, ${wait.id}, that is not resolved`;
    if (isDriven(sql, row, this.#isGone)) return "another process is at work on it";
    const follower = (id: string): Promise<RunRow | undefined> => sql.get("SELECT * FROM runs WHERE follows = ?", id);
    for (let next = await follower(row.id); next && next.id !== row.id; next = await follower(next.id)) {
      if (!hasEnded(next.status)) return `${next.id}, which follows it, is ${next.status}`;
    }
    return undefined;
  }

  /** The new epoch turns away a driver that was taken for dead, and one that was about to claim the run. */
  async #drop(sql: Sql, row: RunRow, by: string): Promise<void> {
    const { id } = row;
    const statement = "UPDATE runs SET erased_at = ?, epoch = epoch + 1, driver = NULL, wake_at = NULL WHERE id = ?";
    await sql.run(statement, Date.now(), id);
    await sql.run("DELETE FROM inbox WHERE run = ?", id);
    await dropRunKey(sql, id);
    await Artifacts.drop(sql, id);
    await dropMemoryOf(sql, this.#keys, row);
    await dropDeliveriesOf(sql, id);
    await this.#keys.chain(id).hollow(sql);
    await recordInHome(sql, this.#keys, { type: "run.erased", run: id, by });
  }
}
