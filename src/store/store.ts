import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { CordonError, messageOf } from "../core/errors.ts";
import type { HomeEvent } from "../core/events.ts";
import { Turns } from "../core/turns.ts";
import { newKey } from "../secrets/cipher.ts";
import type { MasterKey } from "../secrets/master-key.ts";
import { NOT_IN_BUCKET } from "./artifacts.ts";
import { Audit } from "./audit.ts";
import { HOME_CHAIN, START } from "./chain.ts";
import type { Database, Sql } from "./database.ts";
import { Eraser } from "./eraser.ts";
import { isStopped, recordInHome } from "./home-chain.ts";
import { Keyring, keyThatOpens, wrapKey, wrappedHomeKey } from "./keyring.ts";
import { Curator } from "./memory/curator.ts";
import { Memory } from "./memory/memory.ts";
import { fenceOf, movedError } from "./move/fence.ts";
import { Outbox } from "./outbox.ts";
import type { PostgresOptions } from "./postgres/postgres.ts";
import { Records } from "./records.ts";
import { reseal } from "./rotation.ts";
import { Queues } from "./routing.ts";
import type { IsGone } from "./run-row.ts";
import { Runs } from "./runs.ts";
import { Sessions } from "./sessions.ts";
import { Tokens } from "./tokens.ts";
import { type Periods, type Total, totalsOf } from "./totals.ts";
import { Deliveries } from "./triggers/deliveries.ts";
import { type Verification, verifyChains } from "./verify.ts";
import { Waits } from "./waits.ts";

const FILE = "cordon.db";

export interface StoreOptions {
  directory: string;
  /** The keys to try. The first is the one for a new home. */
  masterKeys(isNewHome: boolean): Promise<MasterKey[]>;
  isGone: IsGone;
  /** Without this, the store is a SQLite file in the directory. */
  cluster?: PostgresOptions;
}

/** Everything that Cordon keeps. Any number of processes may have the same one open. */
export class Store {
  /** The same for a home and its copies, and for no other. */
  readonly id: string;
  /** Each commit takes one, and so should other work that comes in bursts. */
  readonly turns: Turns;
  /** Where it is, for messages. */
  readonly name: string;
  /** Whether processes on other machines may share it. */
  readonly isCluster: boolean;
  /** In a cluster, the name of the disk on which this process keeps staged views. The home sets it. */
  node: string | null = null;
  readonly runs: Runs;
  readonly queues: Queues;
  readonly waits: Waits;
  readonly tokens: Tokens;
  readonly sessions: Sessions;
  readonly audit: Audit;
  readonly deliveries: Deliveries;
  readonly outbox: Outbox;
  readonly eraser: Eraser;
  readonly memory: Memory;
  readonly curator: Curator;
  readonly vault: Records<string>;
  /** By the path of a configuration: the text of each file that the operator trusted with it. */
  readonly trusted: Records<Record<string, string>>;
  readonly #database: Database;
  readonly #keys: Keyring;
  readonly #options: StoreOptions;

  private constructor(database: Database, keys: Keyring, turns: Turns, options: StoreOptions) {
    this.#database = database;
    this.#keys = keys;
    this.#options = options;
    this.id = keys.homeId;
    this.turns = turns;
    this.name = database.name;
    this.isCluster = options.cluster !== undefined;
    this.runs = new Runs(database, keys, options.isGone, () => this.node);
    this.queues = new Queues(database);
    this.waits = new Waits(database, keys);
    this.tokens = new Tokens(new Records(database, keys, "token"));
    this.sessions = new Sessions(database, keys);
    this.audit = new Audit(database, keys);
    this.deliveries = new Deliveries(database, keys);
    this.outbox = new Outbox(database, keys);
    this.eraser = new Eraser(database, keys, options.isGone);
    this.memory = new Memory(database, keys);
    this.curator = new Curator(database, keys);
    this.vault = new Records(database, keys, "secret");
    this.trusted = new Records(database, keys, "trust");
  }

  static exists(directory: string): boolean {
    return existsSync(join(directory, FILE));
  }

  static async open(options: StoreOptions): Promise<Store> {
    const { directory } = options;
    try {
      mkdirSync(directory, { recursive: true, mode: 0o700 });
    } catch (error) {
      throw new CordonError("store", `Cannot create Cordon's home: ${messageOf(error)}. Set CORDON_HOME.`);
    }
    const turns = new Turns();
    const database = await openDatabase(options, turns);
    try {
      const fence = await database.read(fenceOf);
      if (fence) throw movedError(directory, fence);
      return new Store(database, await unlock(database, options), turns, options);
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  get masterKey(): MasterKey {
    return this.#keys.lastMaster;
  }

  /** Rejects if the store cannot be used now. */
  async ping(): Promise<void> {
    await (this.#database.ping?.() ?? this.isStopped());
  }

  isStopped(): Promise<boolean> {
    return this.#database.read(isStopped);
  }

  /** Flags every run that has a driver, which then learns of the stop with its next commit or check-in. */
  async setStopped(stopped: boolean, by: string): Promise<void> {
    const flag = (sql: Sql): Promise<number> => sql.run("UPDATE runs SET wake_at = 0 WHERE driver IS NOT NULL");
    await this.#database.write(async (sql) => {
      await sql.run("UPDATE home SET stopped_at = ?", stopped ? Date.now() : null);
      await flag(sql);
      await recordInHome(sql, this.#keys, { type: stopped ? "home.stopped" : "home.released", by });
    });
    // In a cluster a run can be claimed beside that write, and its driver check in before the stop can be seen.
    if (this.isCluster) await this.#database.write(flag);
  }

  async record(event: HomeEvent): Promise<void> {
    await this.#database.write((sql) => recordInHome(sql, this.#keys, event));
  }

  /** The home's own chain, after the event with this number. */
  homeEvents(after = 0, limit = 1000): Promise<(HomeEvent & { seq: number; time: number })[]> {
    const chain = this.#keys.chain(HOME_CHAIN);
    return this.#database.read(async (sql) =>
      (await chain.rows(sql, after + 1, after + limit))
        .flatMap((row) => chain.open<HomeEvent>(this.#keys.homeKey, row))
        .filter(({ seq }) => seq > after),
    );
  }

  totals(periods: Periods): Promise<Total[]> {
    return this.#database.read((sql) => totalsOf(sql, periods));
  }

  async verify(): Promise<Verification> {
    const verification = await this.#database.read((sql) => verifyChains(sql, this.#keys));
    // A bucket has no snapshot, so a run that was erased meanwhile seems to have lost its objects.
    const faults = [];
    for (const it of verification.faults) {
      if (!it.fault.endsWith(NOT_IN_BUCKET) || !(await this.eraser.isErased(it.chain))) faults.push(it);
    }
    return { ...verification, ok: faults.length === 0, faults };
  }

  /** Throws unless `copyTo` can copy this store. */
  requireFile(): void {
    if (!this.#database.copyTo) {
      const dump = `pg_dump --format=custom --schema=${this.#options.cluster?.schema} --file=FILE URL`;
      throw new CordonError(
        "usage",
        `${this.name} is backed up with PostgreSQL's own tools: \`${dump}\`. The schema of wake-ups is not needed. ` +
          `Keep the master key${this.#database.bucket ? " and the bucket" : ""} too. docs/store.md says how to restore.`,
      );
    }
  }

  /** Copies the store into an empty directory, opens the copy, and verifies it. `master` is the key that opens it. */
  async copyTo(directory: string): Promise<{ verification: Verification; master: MasterKey }> {
    this.requireFile();
    await this.#database.copyTo?.(join(directory, FILE));
    // The key may have been rotated just before the copy was taken, or since.
    const masterKeys = async (): Promise<MasterKey[]> => [this.masterKey, ...(await this.#options.masterKeys(false))];
    const copy = await Store.open({ ...this.#options, directory, masterKeys });
    return { verification: await copy.verify().finally(() => copy.close()), master: copy.masterKey };
  }

  /** No process can rotate the master key while `work` runs. */
  holdingKey<T>(work: (inForce: Buffer) => Promise<T>): Promise<T> {
    return this.#keys.write(this.#database, (_sql, master) => work(master));
  }

  /** In one commit, moves to the key that `choose` gives. Resolves to false if that key was in force already. */
  rotateKey(by: string, choose: (inForce: Buffer) => Promise<Buffer>): Promise<boolean> {
    return this.#keys.write(this.#database, async (sql, master) => {
      const next = await choose(master);
      if (next.equals(master)) return false;
      await reseal(sql, master, next);
      await recordInHome(sql, this.#keys, { type: "key.rotated", by });
      return true;
    });
  }

  close(): Promise<void> {
    return this.#database.close();
  }
}

export async function openDatabase({ directory, cluster }: StoreOptions, turns: Turns): Promise<Database> {
  return cluster
    ? (await import("./postgres/postgres.ts")).openPostgres(cluster, turns)
    : (await import("./sqlite.ts")).openSqlite(join(directory, FILE), turns);
}

export async function unlock(database: Database, options: StoreOptions): Promise<Keyring> {
  const reload = (): Promise<MasterKey[]> => options.masterKeys(false);
  const stored = await database.read(wrappedHomeKey);
  const candidates = await options.masterKeys(stored === undefined);
  const first = candidates[0] as MasterKey;
  const wrapped = stored ?? (await database.write((sql) => initialise(sql, first, reload)));
  const master = keyThatOpens(wrapped, candidates);
  if (master) return new Keyring(master, wrapped, reload);
  // A rotation may have come between reading the store and reading the key.
  if (!(await database.read(wrappedHomeKey))?.equals(wrapped)) return unlock(database, options);
  throw new CordonError(
    "store",
    `The master key in ${first.source} is not the one that encrypted ${options.cluster ? database.name : options.directory}. ` +
      (options.cluster
        ? "Nothing was changed. Give every node the same one, in CORDON_MASTER_KEY or CORDON_MASTER_KEY_FILE."
        : "Supply that one, or set CORDON_HOME to another directory."),
  );
}

async function initialise(sql: Sql, master: MasterKey, reload: () => Promise<MasterKey[]>): Promise<Buffer> {
  const wrapped = wrapKey(master.key, HOME_CHAIN, newKey());
  const head = new Keyring(master, wrapped, reload).chain(HOME_CHAIN).head(START);
  await sql.run(
    `INSERT INTO home (id, wrapped_key, head_seq, head_hash, head_seal) VALUES (1, ?, ?, ?, ?)
     ON CONFLICT DO NOTHING`,
    ...[wrapped, head.head_seq, head.head_hash, head.head_seal],
  );
  return (await wrappedHomeKey(sql)) as Buffer;
}
