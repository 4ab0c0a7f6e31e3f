import { createHmac, hash as digest, type KeyObject } from "node:crypto";
import { CordonError } from "../core/errors.ts";
import { seal, unseal } from "../secrets/cipher.ts";
import type { Sql } from "./database.ts";

export const HOME_CHAIN = "home";

/** Events that were committed together. They are sealed as one, since it is the number of seals that takes time. */
export interface EventRow {
  /** Of its first event. */
  seq: number;
  /** Of each event, with spaces between. */
  types: string;
  /** Of its last event. */
  time: number;
  payload: Buffer;
  hash: Buffer;
}

/** Where a chain ends. The seal is keyed, so nobody without the key can cut events off and move the head back. */
export interface Head {
  head_seq: number;
  head_hash: Buffer;
  head_seal: Buffer;
}

/** The number of a chain's last event, and the hash of the row that holds it. */
export type Tip = Pick<EventRow, "seq" | "hash">;

/** An event as it stood when it was appended. */
export interface Entry {
  type: string;
  time: number;
  json: string;
}

export function entryOf(event: { type: string }, time: number): Entry {
  return { type: event.type, time, json: JSON.stringify({ time, ...event }) };
}

export function tipOf({ seq, types, hash }: EventRow): Tip {
  return { seq: seq + types.split(" ").length - 1, hash };
}

export function rowHolding(rows: readonly EventRow[], seq: number): EventRow | undefined {
  return rows.find((row) => row.seq <= seq && seq <= tipOf(row).seq);
}

export const START: Tip = { seq: 0, hash: Buffer.alloc(32) };

/**
 * A sequence of encrypted rows, each bound to the one before by a keyed hash. The hash covers the digest of the
 * ciphertext, so a chain can be verified without the key that opens it, and without the ciphertext itself.
 */
export class Chain {
  readonly id: string;
  readonly #hashKey: KeyObject;

  constructor(id: string, hashKey: KeyObject) {
    this.id = id;
    this.#hashKey = hashKey;
  }

  /** The row that follows `tip`. */
  next(tip: Tip, dataKey: Buffer, entries: readonly Entry[]): EventRow {
    const [seq, types, { time }] = [tip.seq + 1, entries.map(({ type }) => type).join(" "), entries.at(-1) as Entry];
    const payload = seal(dataKey, `${this.id} ${seq} ${types}`, `[${entries.map(({ json }) => json).join()}]`);
    const link = this.#link(hex(tip.hash), { seq, types, time }, digest("sha256", payload));
    return { seq, types, time, payload, hash: Buffer.from(link, "hex") };
  }

  open<E>(dataKey: Buffer, { seq, types, payload }: EventRow): (E & { seq: number; time: number })[] {
    try {
      const events = JSON.parse(unseal(dataKey, `${this.id} ${seq} ${types}`, payload).toString());
      for (let i = 0; i < events.length; i++) events[i].seq = seq + i;
      return events;
    } catch {
      throw this.damaged(`event ${seq} does not decrypt`);
    }
  }

  head({ seq, hash }: Tip): Head {
    const head_seal = createHmac("sha256", this.#hashKey).update(`head ${this.id} ${seq}`).update(hash).digest();
    return { head_seq: seq, head_hash: hash, head_seal };
  }

  /** The tip that a head names, if the head is genuine. */
  tip(head: Head): Tip | undefined {
    const tip = { seq: head.head_seq, hash: head.head_hash };
    return this.head(tip).head_seal.equals(head.head_seal) ? tip : undefined;
  }

  /** Says what is wrong with the whole chain, or nothing. */
  fault(rows: readonly EventRow[], head: Head, isHollow = false): string | undefined {
    let tip = START;
    for (const row of rows) {
      const fault = this.faultAfter(tip, row, isHollow);
      if (fault) return fault;
      tip = tipOf(row);
    }
    return this.faultAtEnd(tip, head);
  }

  /** Says why a chain that is sound up to `tip` does not end there, or nothing. */
  faultAtEnd(tip: Tip, head: Head): string | undefined {
    if (!this.tip(head)) return "the record of its last event has been changed";
    if (head.head_seq > tip.seq) return `event ${tip.seq + 1} is missing`;
    return hex(head.head_hash) === hex(tip.hash)
      ? undefined
      : `it does not end at event ${head.head_seq}, as it should`;
  }

  /** Says why this is not the row that follows `tip`, or nothing. */
  faultAfter(tip: Tip, row: EventRow, isHollow = false): string | undefined {
    if (row.seq !== tip.seq + 1) return `event ${tip.seq + 1} is missing`;
    const link = this.#link(hex(tip.hash), row, isHollow ? hex(row.payload) : digest("sha256", row.payload));
    return link === hex(row.hash) ? undefined : `event ${row.seq} has been changed`;
  }

  damaged(fault: string): CordonError {
    return new CordonError("store", `The journal of ${this.id} is damaged: ${fault}. Run \`cordon audit verify\`.`);
  }

  /** The rows that hold these events. They may hold others too. */
  rows(sql: Sql, from = 1, to = Number.MAX_SAFE_INTEGER): Promise<EventRow[]> {
    return sql.all<EventRow>(
      `SELECT seq, types, time, payload, hash FROM events
       WHERE chain = ? AND seq <= ? AND seq >= COALESCE((SELECT MAX(seq) FROM events WHERE chain = ? AND seq <= ?), 1)
       ORDER BY seq`,
      ...[this.id, to, this.id, from],
    );
  }

  insert(sql: Sql, { seq, types, time, payload, hash }: EventRow): void {
    const statement = "INSERT INTO events (chain, seq, types, time, payload, hash) VALUES (?, ?, ?, ?, ?, ?)";
    sql.send(statement, this.id, seq, types, time, payload, hash);
  }

  /** For a run's chain. It does nothing unless this transaction has moved the run's head to `head`, which nobody else can know. */
  insertUnder(sql: Sql, { seq, types, time, payload, hash }: EventRow, head: Tip): void {
    const statement = `INSERT INTO events (chain, seq, types, time, payload, hash)
                       SELECT id, ?, ?, ?, ?, ? FROM runs WHERE id = ? AND head_hash = ?`;
    sql.send(statement, seq, types, time, payload, hash, this.id, head.hash);
  }

  /** Leaves only the digest of each payload. The rows are written anew, so that they are packed close again. */
  async hollow(sql: Sql): Promise<void> {
    const rows = await this.rows(sql);
    await sql.run("DELETE FROM events WHERE chain = ?", this.id);
    for (const row of rows) this.insert(sql, { ...row, payload: digest("sha256", row.payload, "buffer") });
  }

  /** Hashes are in hex here: a buffer for each would cost more than the hashing. */
  #link(previous: string, { seq, types, time }: Pick<EventRow, "seq" | "types" | "time">, content: string): string {
    const text = JSON.stringify([this.id, seq, types, time, previous, content]);
    return createHmac("sha256", this.#hashKey).update(text).digest("hex");
  }
}

/** A column that has been tampered with may hold anything. */
function hex(column: Buffer): string {
  return Buffer.isBuffer(column) ? column.toString("hex") : "";
}
