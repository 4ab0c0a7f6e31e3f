/** What servers have told the outside. It is decided here who sends what, so that two of them do not both. */
import type { HomeEvent } from "../core/events.ts";
import type { Database } from "./database.ts";
import { homeTip, recordInHome } from "./home-chain.ts";
import type { Keyring } from "./keyring.ts";
import { UNDECIDED } from "./waits.ts";

export interface Notice {
  /** Of the approval. */
  id: string;
  run: string;
  /** How many have been begun. */
  attempts: number;
}

export class Outbox {
  readonly #database: Database;
  readonly #keys: Keyring;

  constructor(database: Database, keys: Keyring) {
    this.#database = database;
    this.#keys = keys;
  }

  /** The waiting approvals that this channel has not been told of. A run writes nothing for this but its wait. */
  dueNotices(channel: string, limit: number): Promise<Notice[]> {
    const statement = `SELECT waits.id, waits.run, COALESCE(attempts, 0) AS attempts
      FROM waits LEFT JOIN notices ON notices.id = waits.id AND channel = ?
      WHERE kind = 'approval' AND (attempts IS NULL OR due_at <= ?) AND ${UNDECIDED} ORDER BY 3 LIMIT ?`;
    return this.#database.read((sql) => sql.all(statement, channel, Date.now(), limit));
  }

  /** Resolves to whether the next attempt is the caller's to make. If nothing more is heard, another is due at `until`. */
  claimNotice(channel: string, { id, attempts }: Notice, until: number, event: HomeEvent): Promise<boolean> {
    return this.#database.write(async (sql) => {
      const claimed = await sql.run(
        `INSERT INTO notices (id, channel, attempts, due_at) VALUES (?, ?, ?, ?)
         ON CONFLICT (id, channel) DO UPDATE SET attempts = excluded.attempts, due_at = excluded.due_at
         WHERE notices.attempts = ? AND notices.due_at IS NOT NULL`,
        ...[id, channel, attempts + 1, until, attempts],
      );
      if (claimed) await recordInHome(sql, this.#keys, event);
      return claimed > 0;
    });
  }

  /** With no time for another attempt, there will be none. One that failed before its claim counts too, so it backs off. */
  async settleNotice(channel: string, { id, attempts }: Notice, retryAt: number | null): Promise<void> {
    const statement = `INSERT INTO notices (id, channel, attempts, due_at) VALUES (?, ?, ?, ?)
                       ON CONFLICT (id, channel) DO UPDATE SET attempts = excluded.attempts, due_at = excluded.due_at
                       WHERE notices.attempts <= excluded.attempts AND notices.due_at IS NOT NULL`;
    await this.#database.write((sql) => sql.run(statement, id, channel, attempts + 1, retryAt && Math.ceil(retryAt)));
  }

  async pruneNotices(): Promise<void> {
    await this.#database.write((sql) => sql.run("DELETE FROM notices WHERE id NOT IN (SELECT id FROM waits)"));
  }

  /** How far this reader has come in the home's chain. A new one begins at the end. */
  async place(reader: string): Promise<number> {
    const find = "SELECT seq FROM readers WHERE name = ?";
    const found = await this.#database.read((sql) => sql.get<{ seq: number }>(find, reader));
    if (found) return found.seq;
    const { seq } = await this.#database.read((sql) => homeTip(sql, this.#keys));
    const add = "INSERT INTO readers (name, seq, held_until) VALUES (?, ?, 0) ON CONFLICT DO NOTHING";
    await this.#database.write((sql) => sql.run(add, reader, seq));
    return this.place(reader);
  }

  /** Resolves to whether what follows `seq` is the caller's to deal with, until that time. */
  async claimPlace(reader: string, seq: number, until: number): Promise<boolean> {
    const statement = "UPDATE readers SET held_until = ? WHERE name = ? AND seq = ? AND held_until <= ?";
    return (await this.#database.write((sql) => sql.run(statement, until, reader, seq, Date.now()))) > 0;
  }

  async releasePlace(reader: string, from: number, to: number): Promise<void> {
    const statement = "UPDATE readers SET seq = ?, held_until = 0 WHERE name = ? AND seq = ?";
    await this.#database.write((sql) => sql.run(statement, to, reader, from));
  }
}
