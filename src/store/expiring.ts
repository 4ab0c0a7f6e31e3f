import type { HomeEvent } from "../core/events.ts";
import { seal } from "../secrets/cipher.ts";
import type { Database, Sql } from "./database.ts";
import { recordInHome } from "./home-chain.ts";
import type { Keyring } from "./keyring.ts";
import { contextOf, openRecord } from "./records.ts";

/**
 * Encrypted records that lapse. A row's time is its end, which is only for sweeping: the end that counts is sealed.
 * Each change commits together with its event, if it has one.
 */
export class Expiring<T extends { until: number }> {
  readonly #database: Database;
  readonly #keys: Keyring;
  readonly #kind: string;

  constructor(database: Database, keys: Keyring, kind: string) {
    this.#database = database;
    this.#keys = keys;
    this.#kind = kind;
  }

  async get(name: string): Promise<T | undefined> {
    return (await this.#select("name = ?", name))[0]?.value;
  }

  async list(prefix = ""): Promise<T[]> {
    return (await this.#select("substr(name, 1, ?) = ?", prefix.length, prefix)).map(({ value }) => value);
  }

  async set(name: string, value: T, event?: HomeEvent): Promise<void> {
    await this.#keys.write(this.#database, async (sql, master) => {
      await this.#sweep(sql);
      await this.#insert(sql, master, name, value, "UPDATE SET time = excluded.time, payload = excluded.payload");
      if (event) await recordInHome(sql, this.#keys, event);
    });
  }

  /** Resolves to false if the name is taken, or there are `most` already. */
  add(name: string, value: T, most: number): Promise<boolean> {
    return this.#keys.write(this.#database, async (sql, master) => {
      await this.#sweep(sql);
      const all = await sql.get<{ n: number }>("SELECT count(*) AS n FROM records WHERE kind = ?", this.#kind);
      return Number(all?.n) < most && (await this.#insert(sql, master, name, value, "NOTHING")) > 0;
    });
  }

  /**
   * `edit` gives the next value, null to remove it, or nothing to leave it. Resolves to the value that was replaced,
   * so of any number of processes that try one change, only one is told that it was made.
   */
  async change(name: string, edit: (old: T) => T | null | undefined, event?: HomeEvent): Promise<T | undefined> {
    for (;;) {
      const [old] = await this.#select("name = ?", name);
      const next = old && edit(old.value);
      if (!old || next === undefined) return undefined;
      const isMade = await this.#keys.write(this.#database, async (sql, master) => {
        const statement = "DELETE FROM records WHERE kind = ? AND name = ? AND payload = ?";
        if (!(await sql.run(statement, this.#kind, name, old.payload))) return false;
        if (next) await this.#insert(sql, master, name, next, "NOTHING");
        if (event) await recordInHome(sql, this.#keys, event);
        return true;
      });
      if (isMade) return old.value;
    }
  }

  take(name: string, event?: HomeEvent): Promise<T | undefined> {
    return this.change(name, () => null, event);
  }

  async #select(where: string, ...parameters: (string | number)[]): Promise<{ value: T; payload: Buffer }[]> {
    const statement = `SELECT name, payload FROM records WHERE kind = ? AND ${where}`;
    const { master, rows } = await this.#database.read(async (sql) => ({
      master: await this.#keys.master(sql),
      rows: await sql.all<{ name: string; payload: Buffer }>(statement, this.#kind, ...parameters),
    }));
    return rows
      .map(({ name, payload }) => ({ value: openRecord<T>(master, this.#kind, name, payload), payload }))
      .filter(({ value }) => value.until > Date.now());
  }

  #insert(sql: Sql, master: Buffer, name: string, value: T, ifTaken: string): Promise<number> {
    return sql.run(
      `INSERT INTO records (kind, name, time, payload) VALUES (?, ?, ?, ?) ON CONFLICT (kind, name) DO ${ifTaken}`,
      ...[this.#kind, name, Math.ceil(value.until), seal(master, contextOf(this.#kind, name), JSON.stringify(value))],
    );
  }

  async #sweep(sql: Sql): Promise<void> {
    await sql.run("DELETE FROM records WHERE kind = ? AND time <= ?", this.#kind, Date.now());
  }
}
