/**
 * A space holds entries under a key of its own. Its index is pages of cards, each sealed whole, so the database shows
 * neither a term nor which entries share one. Changes are gathered, and reach the database with `save`.
 */
import { createHmac } from "node:crypto";
import { attempt, CordonError } from "../../core/errors.ts";
import { isObject, type Json } from "../../core/json.ts";
import { has, join, type Labels, NO_LABELS } from "../../core/labels.ts";
import { type Entry, hasExpired, type Place, type Version } from "../../core/memory.ts";
import { bytesOf, cardOf, joined, type Page, pageFrom, withoutCard } from "../../core/search/cards.ts";
import { termsOf } from "../../core/search/terms.ts";
import { newKey, seal, unseal } from "../../secrets/cipher.ts";
import type { Sql } from "../database.ts";
import { recordInHome } from "../home-chain.ts";
import { type Keyring, wrapKey } from "../keyring.ts";
import { addRunKey, dropRunKey, wrappedRunKey } from "../run-keys.ts";
import { keyOf } from "../run-row.ts";

export interface Address extends Place {
  /** A draft lies over its place for this run alone, and is erased with it. */
  draft?: { run: string; isDryRun: boolean };
}

interface Head {
  address: Address;
  revision: number;
  /** Stands for all of its rows, in any order. */
  digest: string;
  /** The number of the latest write. */
  last: number;
  /** How many entries count against its limit. */
  size: number;
  /** For a draft: those of all that was ever written to it. */
  labels: Labels;
}

export interface Row {
  id: string;
  number: number;
  expires_at: number | null;
  payload: Buffer;
}

/** Each write gives an entry a new number, so the latest entries are on the last page. */
export type Numbered = Entry & { number: number };

const CARDS_A_PAGE = 64;
const ROWS_AT_ONCE = 256;
const MAX_VERSIONS = 10;
/** For how long a deletion can be rolled back. */
const DELETED_MS = 30 * 86_400_000;

export class Space {
  readonly id: string;
  readonly head: Head;
  readonly #sql: Sql;
  readonly #keys: Keyring;
  readonly #key: Buffer;
  /** What is to be saved. No entry stands for a removal. */
  readonly #entries = new Map<string, Numbered | undefined>();
  readonly #pages = new Map<number, Page>();

  private constructor(sql: Sql, keys: Keyring, id: string, key: Buffer, head: Head) {
    this.#sql = sql;
    this.#keys = keys;
    this.id = id;
    this.#key = key;
    this.head = head;
  }

  /** One that does not exist is empty, and is made when a change is saved. */
  static async at(sql: Sql, keys: Keyring, address: Address): Promise<Space> {
    const { namespace, principal, scope, of, draft } = address;
    const id = keys.blind("spc", [namespace, principal, scope, of, draft?.run]);
    const head = { address, revision: 0, digest: "0", last: 0, size: 0, labels: NO_LABELS };
    return (await Space.open(sql, keys, id)) ?? new Space(sql, keys, id, newKey(), head);
  }

  static async open(sql: Sql, keys: Keyring, id: string): Promise<Space | undefined> {
    const row = await sql.get<{ owner: string; head: Buffer }>("SELECT * FROM memory_spaces WHERE id = ?", id);
    if (!row && (await wrappedRunKey(sql, id))) throw new Damaged(id, "its head is missing");
    if (!row) return undefined;
    const key = await keyOf(sql, keys, id);
    if (typeof key === "string") throw new Damaged(id, key);
    return new Space(sql, keys, id, key, JSON.parse(opened(id, key, "its head", row.head, row.owner).toString()));
  }

  /** It need not open, so this is also the way to be rid of one that is damaged. */
  static async drop(sql: Sql, keys: Keyring, id: string): Promise<void> {
    await sql.run("DELETE FROM memory_entries WHERE space = ?", id);
    await sql.run("DELETE FROM memory_pages WHERE space = ?", id);
    const wasThere = (await sql.run("DELETE FROM memory_spaces WHERE id = ?", id)) || (await wrappedRunKey(sql, id));
    if (!wasThere) throw new CordonError("not_found", `There is no memory ${id}.`);
    await dropRunKey(sql, id);
    await recordInHome(sql, keys, { type: "memory.dropped", space: id });
  }

  async get(key: string): Promise<Numbered | undefined> {
    const id = this.#idOf(key);
    if (this.#entries.has(id)) return this.#entries.get(id);
    return this.#entryWhere("id", id);
  }

  numbered(number: number): Promise<Numbered | undefined> {
    return this.#entryWhere("number", number);
  }

  /** The latest first. */
  async *entries(): AsyncGenerator<Numbered> {
    for await (const row of this.#rows()) yield this.open(row);
  }

  async *pages(): AsyncGenerator<Page> {
    for await (const { number, payload } of this.#pageRows()) yield this.#openPage(number, payload);
  }

  open({ id, number, expires_at, payload }: Row): Numbered {
    const plain = opened(this.id, this.#key, `the entry ${id}`, payload, `${number} ${expires_at}`);
    return { id, number, ...JSON.parse(plain.toString()) };
  }

  /** Makes this the present version of its entry. */
  async put(key: string, change: Omit<Version, "number" | "time">): Promise<void> {
    const { head } = this;
    const before = await this.remove(key);
    const isLastingDeletion = change.value === undefined && !head.address.draft;
    const expires = isLastingDeletion ? Date.now() + DELETED_MS : change.expires;
    const version = { ...change, number: (before?.versions[0].number ?? 0) + 1, time: Date.now(), expires };
    const earlier = before && !hasExpired(before.versions[0]) ? before.versions.slice(0, MAX_VERSIONS - 1) : [];
    const entry: Numbered = { id: this.#idOf(key), number: ++head.last, key, versions: [version, ...earlier] };
    this.#entries.set(entry.id, entry);
    if (this.#takesRoom(version)) head.size++;
    if (head.address.draft) head.labels = join(head.labels, version.labels);
    if (version.value === undefined) return;
    const card = cardOf(entry.number, termsOf(`${key} ${wordsOf(version.value)}`), expires, version.embedding);
    await this.#editPage(entry.number, (page) => joined([page, card]));
  }

  /** Erases an entry with all its versions, and gives what it was. */
  async remove(key: string): Promise<Numbered | undefined> {
    const entry = await this.get(key);
    if (!entry) return undefined;
    this.#entries.set(entry.id, undefined);
    if (this.#takesRoom(entry.versions[0])) this.head.size--;
    await this.#editPage(entry.number, (page) => withoutCard(page, entry.number));
    return entry;
  }

  /** Erases the entries that have expired, and such versions of the others. Resolves to how many entries went. */
  async sweep(): Promise<number> {
    const statement = "SELECT * FROM memory_entries WHERE space = ? AND expires_at <= ?";
    const due = (await this.#sql.all<Row>(statement, this.id, Date.now())).map((row) => this.open(row));
    let count = 0;
    for (const entry of due.filter(({ id }) => !this.#entries.has(id))) {
      const [present, ...earlier] = entry.versions;
      if (!hasExpired(present)) {
        this.#entries.set(entry.id, { ...entry, versions: [present, ...earlier.filter((v) => !hasExpired(v))] });
        continue;
      }
      count++;
      // It may have replaced what the run relies on. Whoever then finds nothing must still take on its labels.
      const { labels, origin } = present;
      if (this.head.address.scope === "run" && has(labels, "untrusted")) await this.put(entry.key, { labels, origin });
      else await this.remove(entry.key);
    }
    return count;
  }

  /** The home's chain records the new state, so that no row can be removed or put back unnoticed. */
  async save(run?: string): Promise<void> {
    const [sql, { id, head }] = [this.#sql, this];
    const owner = ownerOf(head.address);
    if (this.#entries.size === 0) return;
    if (head.revision++ === 0) await addRunKey(sql, id, wrapKey(await this.#keys.master(sql), id, this.#key));
    for (const [entry, now] of this.#entries) {
      await this.#delete("memory_entries", "id", entry);
      if (now) await this.#insert(now);
    }
    for (const [number, page] of this.#pages) {
      await this.#delete("memory_pages", "number", number);
      if (page.length === 0) continue;
      const payload = this.#seal(`page ${number} of its index`, bytesOf(page));
      await sql.run("INSERT INTO memory_pages (space, number, payload) VALUES (?, ?, ?)", id, number, payload);
    }
    await sql.run(
      "INSERT INTO memory_spaces (id, owner, head) VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET head = excluded.head",
      ...[id, owner, seal(this.#key, contextOf(id, "its head", owner), JSON.stringify(head))],
    );
    const [ids, { revision, digest }] = [[...this.#entries.keys()], head];
    await recordInHome(sql, this.#keys, { type: "memory.changed", space: id, revision, digest, ids, run });
    this.#entries.clear();
    this.#pages.clear();
  }

  /** Opens every row, and gives what they come to. */
  async digest(): Promise<string> {
    let digest = "0";
    for await (const row of this.#rows()) digest = this.open(row) && this.#toggled(digest, row.payload);
    for await (const { number, payload } of this.#pageRows()) {
      digest = this.#openPage(number, payload) && this.#toggled(digest, payload);
    }
    return digest;
  }

  /** A deletion does only while it waits to be made elsewhere. */
  #takesRoom({ value }: Version): boolean {
    const { draft, scope } = this.head.address;
    return value !== undefined || (draft !== undefined && scope !== "run");
  }

  #idOf(key: string): string {
    return this.#keys.blind("mem", [this.id, key]);
  }

  async #entryWhere(column: "id" | "number", value: string | number): Promise<Numbered | undefined> {
    const statement = `SELECT * FROM memory_entries WHERE space = ? AND ${column} = ?`;
    const row = await this.#sql.get<Row>(statement, this.id, value);
    return row && this.open(row);
  }

  #rows(): AsyncGenerator<Row> {
    return this.#inBatches(
      "memory_entries WHERE space = ? AND number < ? ORDER BY number DESC",
      Number.MAX_SAFE_INTEGER,
    );
  }

  #pageRows(): AsyncGenerator<Pick<Row, "number" | "payload">> {
    return this.#inBatches("memory_pages WHERE space = ? AND number > ? ORDER BY number", -1);
  }

  async *#inBatches(source: string, start: number): AsyncGenerator<Row> {
    for (let from: number | undefined = start; from !== undefined; ) {
      const rows: Row[] = await this.#sql.all(`SELECT * FROM ${source} LIMIT ${ROWS_AT_ONCE}`, this.id, from);
      yield* rows;
      from = rows[ROWS_AT_ONCE - 1]?.number;
    }
  }

  #openPage(number: number, payload: Buffer): Page {
    return pageFrom(opened(this.id, this.#key, `page ${number} of its index`, payload));
  }

  async #editPage(card: number, edit: (page: Page) => Page): Promise<void> {
    const number = Math.floor(card / CARDS_A_PAGE);
    const statement = "SELECT payload FROM memory_pages WHERE space = ? AND number = ?";
    const row = this.#pages.has(number) ? undefined : await this.#sql.get<Row>(statement, this.id, number);
    const page = row ? this.#openPage(number, row.payload) : this.#pages.get(number);
    this.#pages.set(number, edit(page ?? new Uint32Array()));
  }

  async #insert({ id, number, key, versions }: Numbered): Promise<void> {
    const soonest = Math.min(...versions.map(({ expires = Infinity }) => expires));
    const expires = soonest === Infinity ? null : soonest;
    const payload = this.#seal(`the entry ${id}`, JSON.stringify({ key, versions }), `${number} ${expires}`);
    const statement = "INSERT INTO memory_entries (id, space, number, expires_at, payload) VALUES (?, ?, ?, ?, ?)";
    await this.#sql.run(statement, id, this.id, number, expires, payload);
  }

  async #delete(table: string, column: string, value: string | number): Promise<void> {
    const statement = `DELETE FROM ${table} WHERE space = ? AND ${column} = ? RETURNING payload`;
    const row = await this.#sql.get<Row>(statement, this.id, value);
    if (row) this.head.digest = this.#toggled(this.head.digest, row.payload);
  }

  #seal(what: string, plain: Buffer | string, columns?: string): Buffer {
    const payload = seal(this.#key, contextOf(this.id, what, columns), plain);
    this.head.digest = this.#toggled(this.head.digest, payload);
    return payload;
  }

  /** Counts a row in, or out again. The tag at its end stands for all of it. */
  #toggled(digest: string, payload: Buffer): string {
    const mark = createHmac("sha256", this.#key).update(payload.subarray(-16)).digest("hex");
    return (BigInt(`0x${digest}`) ^ BigInt(`0x${mark}`)).toString(16);
  }
}

export class Damaged extends CordonError {
  readonly fault: string;

  constructor(space: string, fault: string) {
    const advice = `Restore a backup, or erase it with \`cordon memory forget ${space}\`.`;
    super("store", `The memory ${space} is damaged: ${fault}. ${advice}`);
    this.fault = fault;
  }
}

/** What must be erased for a space to go with it. */
export function ownerOf({ draft, scope, principal, of }: Omit<Address, "namespace">): string | null {
  return draft?.run ?? (scope === "conversation" ? JSON.stringify([principal, of]) : null);
}

/** What a value says, with the names of its fields. */
function wordsOf(value: Json): string {
  const parts = isObject(value) ? Object.entries(value).flat() : value;
  return Array.isArray(parts) ? parts.map(wordsOf).join(" ") : String(parts ?? "");
}

/** `columns` are those of its row that are not encrypted. */
function contextOf(space: string, what: string, columns?: string | null): string {
  return `${space} ${what} ${columns ?? ""}`;
}

function opened(space: string, key: Buffer, what: string, payload: Buffer, columns?: string): Buffer {
  const plain = attempt(() => unseal(key, contextOf(space, what, columns), payload));
  if (!plain) throw new Damaged(space, `${what} has been changed`);
  return plain;
}
