import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { CordonError, messageOf, Outage } from "../../core/errors.ts";
import { MAX_SKEW_MS } from "../../core/run.ts";
import { Slots } from "../../core/slots.ts";
import type { Turns } from "../../core/turns.ts";
import type { Bucket } from "../bucket.ts";
import type { Database, Listen, Sql, Work } from "../database.ts";
import { GroupCommit } from "../group-commit.ts";
import { knownFormat } from "../migrations.ts";
import { checkUrl, isOutage, storeError } from "./errors.ts";
import { hasSchema, migrate } from "./schema.ts";
import { ask, Statements, socketOf } from "./statements.ts";
import type { WakeUps } from "./wake-ups.ts";

export interface PostgresOptions {
  url: string;
  /** A plain lower-case name. It is written into statements. */
  schema: string;
  connections: number;
  /** It is closed with the database. */
  bucket?: Bucket;
  /** For what goes wrong in the background, and is tried again. */
  warn(error: unknown): void;
}

/** For how long a transaction waits to begin, as while the server restarts. One that has begun is never repeated. */
const OUTAGE_MS = 30_000;
/** A server that is silent for this long is taken for gone, as after a failover that closed no connection. */
const ANSWER_MS = 120_000;
const SETTINGS = [
  // A node that freezes in a write holds its locks for no longer than this, which is less than a lease.
  "SET idle_in_transaction_session_timeout = '8s'",
  "SET lock_timeout = '60s'",
  // Whatever the server's default is, a commit is on disk when it is answered. A stricter setting stands.
  "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
];
/** A reader holds nobody up. */
const READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0";
const CLOCK = "SELECT version, (extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now";
/** Is taken by every write that names no locks of its own. */
const HOME = "home";

const { INT8, NUMERIC, JSON: JSON_TYPE } = pg.types.builtins;
const PARSERS: Record<number, (text: string) => unknown> = { [INT8]: Number, [NUMERIC]: Number, [JSON_TYPE]: String };

export async function openPostgres(options: PostgresOptions, turns: Turns): Promise<Database> {
  checkUrl(options.url);
  let database: PostgresDatabase | undefined;
  try {
    // This reads any file that the URL names, such as its `sslrootcert`.
    database = new PostgresDatabase(options, turns);
    await database.prepare();
    return database;
  } catch (error) {
    await database?.close();
    throw storeError(database?.name ?? "at that URL", error);
  }
}

class PostgresDatabase implements Database {
  readonly name: string;
  readonly bucket: Bucket | undefined;
  readonly #options: PostgresOptions;
  readonly #pool: pg.Pool;
  readonly #turns: Turns;
  readonly #groups: GroupCommit;
  /** Half of the connections are never held up by the bucket, so leases are renewed however slow it is. */
  readonly #fetching: Slots;
  /** By its name, the last write of this process that wants a lock. */
  readonly #lastInLine = new Map<string, Promise<unknown>>();
  readonly #statements = new Statements();
  readonly #ready = new WeakSet<pg.PoolClient>();
  readonly #underWay = new Set<Promise<unknown>>();
  #wakeUps: Promise<WakeUps> | undefined;
  #hasJobsSchema = false;
  #isClosed = false;

  constructor(options: PostgresOptions, turns: Turns) {
    const { url, schema, connections } = options;
    const { host, port, database } = new pg.Client(url);
    this.name = `postgres://${host}:${port}/${database} (schema ${schema})`;
    this.bucket = options.bucket;
    this.#options = options;
    this.#turns = turns;
    this.#groups = new GroupCommit(turns, (work) => this.#writing([HOME], work));
    this.#fetching = new Slots(options.bucket ? Math.ceil(connections / 2) : Infinity);
    this.#pool = new pg.Pool({
      connectionString: url,
      max: connections,
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      pipeline: true,
      application_name: "cordon",
      types: { getTypeParser: (type: number) => PARSERS[type] ?? pg.types.getTypeParser(type) } as pg.CustomTypesConfig,
    });
    // A connection that breaks fails the statement that is on it, if there is one, and is replaced.
    this.#pool.on("error", () => undefined).on("connect", (client) => client.on("error", () => undefined));
  }

  async prepare(): Promise<void> {
    const client = await this.#pool.connect();
    await migrate(client, this.#options.schema, this.name).catch((error: unknown) => {
      client.release(true);
      throw error;
    });
    client.release();
    this.#hasJobsSchema = await hasSchema(this.#pool, `${this.#options.schema}_jobs`);
    await this.ping();
  }

  read<T>(work: Work<T>, mayFetch = false): Promise<T> {
    const reading = (): Promise<T> => this.#transaction([READING], work);
    return this.#track(mayFetch ? this.#fetching.use(reading) : reading());
  }

  write<T>(work: Work<T>, locks?: readonly string[]): Promise<T> {
    return this.#track(locks ? this.#inLine(locks, work) : this.#groups.write(work));
  }

  async ping(): Promise<void> {
    const before = Date.now();
    const asked = { text: `${CLOCK} FROM "${this.#options.schema}".format`, query_timeout: 10_000 };
    const [{ version, now }] = (await this.#pool.query(asked)).rows;
    knownFormat(this.name, version);
    const skew = Math.max(before - now, now - Date.now());
    if (skew > MAX_SKEW_MS) {
      throw new Error(`this machine's clock is ${Math.round(skew / 1000)}s from the database's. Synchronise them`);
    }
  }

  readonly listen: Listen = async (queues, deliver) =>
    (await this.#carrier())
      .listen(queues, deliver)
      .catch((error: unknown) => Promise.reject(storeError(this.name, error)));

  /** The server's own log and backups keep what was deleted, for as long as its operator has them kept. */
  async scrub(): Promise<boolean> {
    const tables = ["run_keys", "records", "memory_entries"].map((table) => `"${this.#options.schema}".${table}`);
    const client = await this.#pool.connect();
    // It says nothing for as long as it takes.
    socketOf(client).setTimeout(0);
    await client.query(`VACUUM ${tables}`).finally(() => client.release(true));
    return true;
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    await Promise.allSettled(this.#underWay);
    await Promise.all([this.#pool.end(), this.#wakeUps?.then((wakeUps) => wakeUps.close()), this.bucket?.close()]);
  }

  #track<T>(work: Promise<T>): Promise<T> {
    const tracked = work.finally(() => this.#underWay.delete(tracked));
    this.#underWay.add(tracked);
    return tracked;
  }

  /**
   * Only one connection of this process waits for each lock. If it freezes, the others would each be granted the lock
   * in turn, and hold it until the server ended them.
   */
  #inLine<T>(locks: readonly string[], work: Work<T>): Promise<T> {
    const ahead = Promise.allSettled(locks.map((lock) => this.#lastInLine.get(lock)));
    const write: Promise<T> = ahead
      .then(() => this.#turns.take())
      .then(() => this.#writing(locks, work))
      .finally(() => {
        for (const lock of locks) if (this.#lastInLine.get(lock) === write) this.#lastInLine.delete(lock);
      });
    for (const lock of locks) this.#lastInLine.set(lock, write);
    return write;
  }

  /** Each statement sees what was committed before it, so once the locks are held, all that they guard. */
  #writing<T>(locks: readonly string[], work: Work<T>): Promise<T> {
    const keys = [...new Set(locks)].sort().map((lock) => pg.escapeLiteral(`cordon ${this.#options.schema} ${lock}`));
    const taking = keys.map((key) => `SELECT pg_advisory_xact_lock(hashtextextended(${key}, 0))`);
    return this.#transaction(["BEGIN ISOLATION LEVEL READ COMMITTED", ...taking], work);
  }

  async #transaction<T>(opening: readonly string[], work: Work<T>): Promise<T> {
    try {
      const { client, version, now } = await this.#begin(opening.join("; "));
      const unheard: unknown[] = [];
      try {
        // A node of a later Cordon may have migrated the store since this one opened it.
        knownFormat(this.name, version);
        const result = await work(this.#sqlOn(client, now, unheard));
        const ending = ask(client, { text: "COMMIT" });
        // What has been read is good whatever becomes of this.
        if (opening[0] === READING)
          ending.then(
            () => client.release(),
            () => client.release(true),
          );
        else if ((await ending).command === "COMMIT") client.release();
        else throw new Error("the transaction was rolled back");
        return result;
      } catch (thrown) {
        // Whatever follows a statement that failed says only that the transaction is over.
        const [error = thrown] = unheard;
        const isBroken = await ask(client, { text: "ROLLBACK" }).then(
          () => false,
          () => true,
        );
        client.release(isBroken);
        throw isBroken ? this.#outage(error) : error;
      }
    } catch (error) {
      throw storeError(this.name, error);
    }
  }

  async #begin(opening: string): Promise<{ client: pg.PoolClient; version: number; now: number }> {
    for (const deadline = Date.now() + OUTAGE_MS; ; await sleep(50 + Math.random() * 200)) {
      if (this.#pool.ending) throw new CordonError("usage", "This Cordon has been closed.");
      let client: pg.PoolClient | undefined;
      try {
        client = await this.#pool.connect();
        if (!this.#ready.has(client)) await this.#setUp(client);
        const clock = this.#statements.prepared(`${CLOCK} FROM format`);
        const [, { rows }] = await Promise.all([ask(client, { text: opening }), ask(client, clock)]);
        return { client, ...rows[0] };
      } catch (error) {
        client?.release(true);
        if (!isOutage(error)) throw error;
        if (this.#isClosed || Date.now() > deadline) throw this.#outage(error);
      }
    }
  }

  async #setUp(client: pg.PoolClient): Promise<void> {
    const socket = socketOf(client);
    socket.setTimeout(ANSWER_MS, () => socket.destroy(new Error("it has stopped answering")));
    await client.query([`SET search_path = "${this.#options.schema}"`, ...SETTINGS].join("; "));
    this.#ready.add(client);
  }

  #outage(cause: unknown): Outage {
    return new Outage(messageOf(storeError(this.name, cause)), { cause });
  }

  #sqlOn(client: pg.PoolClient, began: number, failures: unknown[]): Sql {
    const since = performance.now();
    const now = (): number => began + Math.floor(performance.now() - since);
    return {
      ...this.#statements.on(client, failures),
      now,
      bucket: this.bucket,
      enqueue: async (wakeUp) => (await this.#carrier()).send(client, wakeUp, now()),
    };
  }

  #carrier(): Promise<WakeUps> {
    const { schema, warn } = this.#options;
    this.#wakeUps ??= import("./wake-ups.ts").then(
      ({ WakeUps }) =>
        new WakeUps(this.#pool.options, { schema: `${schema}_jobs`, createSchema: !this.#hasJobsSchema }, warn),
    );
    return this.#wakeUps;
  }
}
