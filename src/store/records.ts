import { attempt, CordonError } from "../core/errors.ts";
import type { HomeEvent } from "../core/events.ts";
import { seal, unseal } from "../secrets/cipher.ts";
import type { Database, Sql } from "./database.ts";
import { recordInHome } from "./home-chain.ts";
import type { Keyring } from "./keyring.ts";

/** Encrypted values by name. Each change commits together with the event that records it in the home's chain. */
export class Records<T> {
  readonly #database: Database;
  readonly #keys: Keyring;
  readonly #kind: string;

  constructor(database: Database, keys: Keyring, kind: string) {
    this.#database = database;
    this.#keys = keys;
    this.#kind = kind;
  }

  async get(name: string): Promise<T | undefined> {
    const statement = "SELECT payload FROM records WHERE kind = ? AND name = ?";
    const { master, row } = await this.#database.read(async (sql) => ({
      master: await this.#keys.master(sql),
      row: await sql.get<{ payload: Buffer }>(statement, this.#kind, name),
    }));
    return row && openRecord<T>(master, this.#kind, name, row.payload);
  }

  list(): Promise<{ name: string; time: number }[]> {
    const statement = "SELECT name, time FROM records WHERE kind = ? ORDER BY name";
    return this.#database.read((sql) => sql.all(statement, this.#kind));
  }

  async set(name: string, value: T, event: HomeEvent): Promise<void> {
    await this.#keys.write(this.#database, async (sql, master) => {
      const payload = seal(master, contextOf(this.#kind, name), JSON.stringify(value));
      await sql.run(
        `INSERT INTO records (kind, name, time, payload) VALUES (?, ?, ?, ?)
         ON CONFLICT (kind, name) DO UPDATE SET time = excluded.time, payload = excluded.payload`,
        ...[this.#kind, name, Date.now(), payload],
      );
      await recordInHome(sql, this.#keys, event);
    });
  }

  /** Returns false when there was no such record. */
  remove(name: string, event: HomeEvent): Promise<boolean> {
    return this.#database.write(async (sql) => {
      const removed = await sql.run("DELETE FROM records WHERE kind = ? AND name = ?", this.#kind, name);
      if (removed) await recordInHome(sql, this.#keys, event);
      return removed > 0;
    });
  }
}

/** Records are sealed with the master key itself, so that one written after a rotation is safe from the old key. */
export async function resealRecords(sql: Sql, from: Buffer, to: Buffer): Promise<void> {
  const rows = await sql.all<{ kind: string; name: string; time: number; payload: Buffer }>("SELECT * FROM records");
  await sql.run("DELETE FROM records");
  for (const { kind, name, time, payload } of rows) {
    const context = contextOf(kind, name);
    const sealed = attempt(() => seal(to, context, unseal(from, context, payload))) ?? payload;
    await sql.run("INSERT INTO records (kind, name, time, payload) VALUES (?, ?, ?, ?)", kind, name, time, sealed);
  }
}

export function openRecord<T>(master: Buffer, kind: string, name: string, payload: Buffer): T {
  try {
    return JSON.parse(unseal(master, contextOf(kind, name), payload).toString());
  } catch {
    throw new CordonError("store", `The ${kind} record "${name}" is damaged: it does not decrypt.`);
  }
}

export function contextOf(kind: string, name: string): string {
  return `record ${kind} ${name}`;
}
