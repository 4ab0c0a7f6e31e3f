import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "better-sqlite3";
import { CordonError, codeOf, messageOf } from "../core/errors.ts";
import type { Turns } from "../core/turns.ts";
import type { Database, Sql, Work } from "./database.ts";
import { GroupCommit } from "./group-commit.ts";
import { knownFormat, MIGRATIONS } from "./migrations.ts";

const BUSY_TIMEOUT_MS = 30_000;
const SCRUB_TIMEOUT_MS = 10_000;
/** How many pages are moved under one hold of the write lock. */
const SCRUB_PAGES = 2048;

export async function openSqlite(path: string, turns: Turns): Promise<Database> {
  try {
    // SQLite gives its journal files the mode of the database, so that is set first.
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw storeError(path, error);
  }
  const database = new SqliteDatabase(path, turns);
  try {
    await database.prepare();
    return database;
  } catch (error) {
    await database.close();
    throw storeError(path, error);
  }
}

class SqliteDatabase implements Database {
  readonly name: string;
  readonly #connection: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  /** There is one connection, so transactions take turns. */
  #queue: Promise<unknown> = Promise.resolve();
  readonly #groups: GroupCommit;

  readonly #sql: Sql = {
    now: () => Date.now(),
    leavesCopies: true,
    all: async <Row>(text: string, ...values: unknown[]) => this.#statement(text).all(values) as Row[],
    get: async <Row>(text: string, ...values: unknown[]) => this.#statement(text).get(values) as Row | undefined,
    run: async (text, ...values) => this.#statement(text).run(values).changes,
    send: (text, ...values) => void this.#statement(text).run(values),
    sendAndGet: <Row>(text: string, ...values: unknown[]) => Promise.resolve(this.#statement(text).get(values) as Row),
  };

  constructor(path: string, turns: Turns) {
    this.name = path;
    // Once this has begun it holds the lock, so no work runs twice.
    this.#groups = new GroupCommit(turns, (work) =>
      this.#inTurn(() => whenFree(() => this.#transaction("BEGIN IMMEDIATE", work))),
    );
    // SQLite's own wait for a lock would block the event loop; `whenFree` waits instead.
    this.#connection = connect(path);
  }

  async prepare(): Promise<void> {
    const found = await whenFree(() => this.#format());
    // This can be chosen only before the first page is written.
    if (found === 0) await whenFree(() => this.#connection.pragma("auto_vacuum = INCREMENTAL"));
    await whenFree(() => this.#connection.pragma("journal_mode = WAL"));
    // `secure_delete` zeroes whatever is deleted or replaced, which erasure and rotation rely on.
    // A short log is soon written over, and a sync is a third cheaper when its file has not grown.
    await whenFree(() =>
      this.#connection.exec(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 256",
      ),
    );
    if (found === MIGRATIONS.length) return;
    await this.write(async () => {
      for (const migration of MIGRATIONS.slice(this.#format())) this.#connection.exec(migration);
      this.#connection.pragma(`user_version = ${MIGRATIONS.length}`);
    });
  }

  read<T>(work: Work<T>): Promise<T> {
    return this.#inTurn(() => whenFree(() => this.#transaction("BEGIN", work)));
  }

  write<T>(work: Work<T>): Promise<T> {
    return this.#groups.write(work);
  }

  async copyTo(path: string): Promise<void> {
    closeSync(openSync(path, "wx", 0o600));
    const source = new Sqlite(this.name, { readonly: true });
    try {
      // Outside a transaction, the copy would start again whenever anyone wrote.
      source.exec("BEGIN; SELECT 1 FROM home");
      await source.backup(path);
    } finally {
      source.close();
    }
  }

  async scrub(): Promise<boolean> {
    const free = await this.read(async () => this.#connection.pragma("freelist_count", { simple: true }) as number);
    for (let left = free; left > 0; left -= SCRUB_PAGES) {
      await this.write(async () => this.#connection.exec(`PRAGMA incremental_vacuum(${SCRUB_PAGES})`));
      // Writers in other processes poll for the lock, and need a gap to find it free.
      await sleep(5);
    }
    // The log keeps earlier versions of pages until it is emptied, which has to wait for whoever is reading them.
    for (const deadline = Date.now() + SCRUB_TIMEOUT_MS; Date.now() < deadline; await sleep(1 + Math.random() * 9)) {
      const checkpoint = (): unknown => this.#connection.pragma("wal_checkpoint(TRUNCATE)", { simple: true });
      if ((await this.#inTurn(() => whenFree(checkpoint))) === 0) return true;
    }
    return false;
  }

  async close(): Promise<void> {
    await this.#groups.settled();
    await this.#inTurn(async () => this.#connection.close());
  }

  async #transaction<T>(begin: string, work: Work<T>): Promise<T> {
    if (!this.#connection.open) throw new CordonError("usage", "This Cordon has been closed.");
    this.#statement(begin).run();
    try {
      const result = await work(this.#sql);
      this.#statement("COMMIT").run();
      return result;
    } finally {
      if (this.#connection.inTransaction) this.#statement("ROLLBACK").run();
    }
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work).catch((error: unknown) => Promise.reject(storeError(this.name, error)));
    this.#queue = result.catch(() => undefined);
    return result;
  }

  #statement(text: string): Sqlite.Statement {
    const statement = this.#statements.get(text) ?? this.#connection.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }

  #format(): number {
    return knownFormat(this.name, this.#connection.pragma("user_version", { simple: true }) as number);
  }
}

/** The first connection is what loads the addon. */
function connect(path: string): Sqlite.Database {
  try {
    return new Sqlite(path, { timeout: 0 });
  } catch (error) {
    if (codeOf(error) !== "ERR_DLOPEN_FAILED" && !messageOf(error).includes("bindings file"))
      throw storeError(path, error);
    const problem = `SQLite's addon is missing, or was not built for Node ${process.version} on this system.`;
    const remedy =
      "Run `npm rebuild better-sqlite3 --ignore-scripts=false` where Cordon is installed, with -g if it is global.";
    throw new CordonError("store", `${problem} ${remedy}`, { cause: error });
  }
}

async function whenFree<T>(attempt: () => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!codeOf(error)?.startsWith("SQLITE_BUSY") || Date.now() > deadline) throw error;
      await sleep(1 + Math.random() * 4);
    }
  }
}

function storeError(path: string, error: unknown): unknown {
  if (error instanceof CordonError) return error;
  const code = codeOf(error) ?? "";
  let remedy = "";
  if (/FULL|ENOSPC|IOERR/.test(code)) remedy = " Check that the disk has room, then try again.";
  if (/EACCES|EROFS|READONLY|CANTOPEN/.test(code)) remedy = " Make it writable, or set CORDON_HOME to a place that is.";
  return new CordonError("store", `Cannot use the store ${path}: ${messageOf(error)}.${remedy}`, { cause: error });
}
