import type { NewArtifact } from "../core/artifact.ts";
import { CordonError } from "../core/errors.ts";
import type { Event, Recorded } from "../core/events.ts";
import type { RunStatus, Usage } from "../core/run.ts";
import { type Entry, type EventRow, entryOf, type Tip, tipOf } from "./chain.ts";
import { type Bound, type Shortfall, shortfall } from "./charges.ts";
import type { Database, Sql, Work } from "./database.ts";
import { type Change, changesFor, payerOf } from "./derived.ts";
import { isStopped } from "./home-chain.ts";
import { type Mail, readInbox } from "./inbox.ts";
import type { Keyring } from "./keyring.ts";
import { pack } from "./packing.ts";
import { wake } from "./routing.ts";
import type { StoredRun } from "./run-row.ts";

export const LEASE_MS = 15_000;
export const RENEW_BELOW_MS = 10_000;

/** To read one event is to open its whole row. */
const EVENTS_A_ROW = 8;

export class LeaseLost extends CordonError {
  constructor(run: string) {
    super("conflict", `Another process has taken over ${run}.`);
  }
}

export interface News {
  mail: Mail[];
  stopped: boolean;
}

interface Appended extends Entry {
  event: Event;
  artifacts: NewArtifact[];
}

/** The run's row, once its head has been moved; or nothing, if the lease is lost. */
type Moved = { wake_at: number | null } | undefined;

interface Batch {
  entries: Appended[];
  usage(): Usage;
  done: Promise<boolean>;
  /** Its write has been asked for, with the locks that its entries then needed. */
  isBegun?: boolean;
  /** How many entries `appendIfRoom` has written ahead of the batch's own turn, and that write. */
  early?: { count: number; write: Promise<unknown> };
}

/**
 * The sole right to append to one run's journal. Every write checks the epoch in its own transaction, so a driver
 * that has been replaced records nothing, and therefore dispatches nothing.
 */
export class Lease {
  readonly id: string;
  readonly epoch: number;
  readonly tag: string;
  /** As it was when the lease was taken. */
  readonly node: string | null;
  /** The journal as it stood when the lease was taken. */
  readonly events: readonly Recorded[];
  readonly #database: Database;
  readonly #keys: Keyring;
  readonly #run: StoredRun;
  readonly #ownNode: () => string | null;
  /** Its writes are made one at a time, in order. */
  #writing: Promise<unknown> = Promise.resolve();
  #tip: Tip;
  #batch: Batch | undefined;
  /** Resolves once every event that is held back by an upload, its own or an earlier one's, has joined a batch. */
  #uploading: Promise<unknown> | undefined;
  /** Once one event has been refused, so is every later one. */
  #refusal: CordonError | undefined;

  constructor(
    database: Database,
    keys: Keyring,
    run: StoredRun,
    events: readonly Recorded[],
    node: () => string | null,
  ) {
    this.#ownNode = node;
    this.id = run.row.id;
    this.epoch = run.row.epoch;
    this.tag = run.row.tag;
    this.node = run.row.node;
    this.events = events;
    this.#database = database;
    this.#keys = keys;
    this.#run = run;
    this.#tip = { seq: run.row.head_seq, hash: run.row.head_hash };
  }

  /** Resolves once the event is on disk, to whether there is news that the driver should look at. */
  append(event: Event, time: number, usage: () => Usage): Promise<boolean> {
    // A node that has lost the master key would record failures that are its own. Another can carry the run on.
    if (this.#database.listen && !isSuccess(event)) this.#refusal ??= this.#keys.lockout;
    if (this.#refusal) return Promise.reject(this.#refusal);
    const { packed, artifacts } = pack(event);
    const { type, json } = entryOf(packed, time);
    const entry = { type, time, json, event, artifacts };
    const uploads = this.#database.bucket && artifacts.length > 0;
    if (!uploads && !this.#uploading) return this.#join(entry, usage).done;
    // This waits outside the line of writes, so the lease is renewed meanwhile.
    const upload = this.#run.artifacts.upload(this.#database, artifacts);
    const joined: Promise<Batch> = Promise.all([this.#uploading, upload]).then(() => {
      if (this.#uploading === joined) this.#uploading = undefined;
      return this.#join(entry, usage);
    });
    this.#uploading = joined;
    return joined.then(({ done }) => done);
  }

  shortfall<B extends Bound>(at: string, bounds: readonly B[]): Promise<Shortfall<B> | undefined> {
    return this.#database.read((sql) => shortfall(sql, payerOf(this.#run, at), bounds));
  }

  /**
   * Calls `record` if every bound has room, and writes what it appends in the transaction that found so.
   * Resolves to whether there was room, or to what `record` threw, which must not fail the writes that share the commit.
   */
  appendIfRoom(at: string, bounds: readonly Bound[], record: () => void): Promise<boolean | { error: unknown }> {
    const write: Promise<boolean | { error: unknown } | "later"> = this.#held(
      async (sql) => {
        if (await shortfall(sql, payerOf(this.#run, at), bounds)) return false;
        if (this.#uploading) return "later";
        try {
          record();
        } catch (error) {
          return { error };
        }
        if (this.#refusal) return { error: this.#refusal };
        const { moved } = await this.#write(sql, this.#batch as Batch, write);
        return (await moved) && true;
      },
      () => bounds.map(({ account }) => account),
    );
    return write.then(async (outcome) => {
      if (outcome !== "later") return outcome;
      await this.#uploading;
      return this.appendIfRoom(at, bounds, record);
    });
  }

  /** Keeps the lease alive, and reads what others have left for the run. Most calls write nothing. */
  async checkIn(): Promise<News | undefined> {
    const { id, epoch } = this;
    const quiet = "SELECT 1 FROM runs WHERE id = ? AND epoch = ? AND wake_at IS NULL AND lease_until > ?";
    if (await this.#database.read((sql) => sql.get(quiet, id, epoch, sql.now() + RENEW_BELOW_MS))) return;
    return this.#held(async (sql) => {
      const renew = "UPDATE runs SET lease_until = ?, wake_at = NULL WHERE id = ? AND epoch = ? AND driver IS NOT NULL";
      if (!(await sql.run(renew, sql.now() + LEASE_MS, id, epoch))) return undefined;
      return { mail: await readInbox(sql, this.#run), stopped: await isStopped(sql) };
    });
  }

  /** Mail that came too late for this driver makes the run due at once. */
  async release(status: RunStatus, wakeAt: number | undefined): Promise<void> {
    const { id, epoch } = this;
    if (this.#uploading) await this.#uploading;
    await this.#held(async (sql) => {
      // The time was worked out by this machine's clock.
      const due = wakeAt === undefined ? null : Math.ceil(wakeAt - Date.now()) + sql.now();
      const statement = "UPDATE runs SET driver = NULL, status = ?, wake_at = ? WHERE id = ? AND epoch = ?";
      if (!(await sql.run(statement, status, due, id, epoch))) return undefined;
      const hasMail = (await readInbox(sql, this.#run)).length > 0;
      if (hasMail) await sql.run("UPDATE runs SET wake_at = ? WHERE id = ?", sql.now(), id);
      if (hasMail || due !== null) await wake(sql, id);
      return true;
    });
  }

  #join(entry: Appended, usage: () => Usage): Batch {
    if (this.#batch?.isBegun && touchesHome(entry.event)) this.#batch = undefined;
    this.#batch ??= this.#newBatch(usage);
    this.#batch.entries.push(entry);
    return this.#batch;
  }

  #newBatch(usage: () => Usage): Batch {
    const write: Work<{ moved: Promise<Moved> }> = (sql) => {
      if (this.#batch === batch) this.#batch = undefined;
      return this.#write(sql, batch);
    };
    const done = this.#held(write, () => {
      batch.isBegun = true;
      return batch.entries.some(({ event }) => touchesHome(event)) ? undefined : [];
    })
      .then(async ({ moved }) => {
        const row = await moved;
        if (!row) throw new LeaseLost(this.id);
        return row.wake_at !== null;
      })
      .catch(async (error: unknown) => {
        // If the early write failed, that is the cause, and not another driver.
        await batch.early?.write;
        throw error;
      });
    const batch: Batch = { entries: [], usage, done };
    return batch;
  }

  /** It writes nothing if the lease is lost. Unless other tables change, the commit need not wait to hear whether it is. */
  async #write(sql: Sql, batch: Batch, early?: Promise<unknown>): Promise<{ moved: Promise<Moved> }> {
    const { id, epoch } = this;
    const entries = batch.entries.slice(batch.early?.count);
    const rows = this.#extend(entries);
    const last = this.#tip;
    if (early) batch.early = { count: batch.entries.length, write: early };
    // The old head is checked too: after one batch has failed, no later one can leave a gap.
    const moved = sql.sendAndGet<Moved & object>(
      `UPDATE runs SET head_seq = ?, head_hash = ?, head_seal = ?, usage = ?, lease_until = ?
       WHERE id = ? AND epoch = ? AND head_seq = ? RETURNING wake_at`,
      ...[last.seq, last.hash, this.#run.chain.head(last).head_seal, JSON.stringify(batch.usage())],
      ...[sql.now() + LEASE_MS, id, epoch, last.seq - entries.length],
    );
    for (const { row, held } of rows) {
      this.#run.chain.insertUnder(sql, row, last);
      for (const [i, entry] of held.entries()) {
        for (const change of this.#changesFor(entry)) {
          if (await moved) await change(sql, { seq: row.seq + i, hash: row.hash });
        }
      }
    }
    return { moved };
  }

  /** Seals the entries into rows, and moves the tip past them. */
  #extend(entries: readonly Appended[]): { row: EventRow; held: Appended[] }[] {
    const rows = [];
    for (let first = 0; first < entries.length; first += EVENTS_A_ROW) {
      const held = entries.slice(first, first + EVENTS_A_ROW);
      const row = this.#run.chain.next(this.#tip, this.#run.key, held);
      this.#tip = tipOf(row);
      rows.push({ row, held });
    }
    return rows;
  }

  #changesFor({ event, artifacts }: Appended): Change[] {
    const puts = artifacts.map((artifact) => (sql: Sql) => this.#run.artifacts.put(sql, artifact));
    return [...puts, ...changesFor(event, this.#run, this.#keys, this.#ownNode())];
  }

  /** `work` returns nothing when it finds that the epoch has moved on. `locks` is asked when its turn has come. */
  async #held<T>(work: Work<T | undefined>, locks = (): string[] | undefined => []): Promise<T> {
    const writing = this.#writing.then(() => this.#database.write(work, locks()));
    this.#writing = writing.catch(() => undefined);
    const result = await writing;
    if (result === undefined) throw new LeaseLost(this.id);
    return result;
  }
}

function isSuccess(event: Event): boolean {
  return event.type === "tool.result" && event.outcome.status === "ok";
}

function touchesHome({ type }: Event): boolean {
  return type === "run.ended";
}
