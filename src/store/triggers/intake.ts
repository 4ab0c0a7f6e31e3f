/** How deliveries come in. A source that keeps its place moves that on in the commit that takes what it has found. */
import type { Trigger } from "../../config/triggers.ts";
import { type Arrival, type Content, MAX_DESCENDANTS, MAX_HOPS } from "../../core/delivery.ts";
import { CordonError } from "../../core/errors.ts";
import type { HomeEvent } from "../../core/events.ts";
import type { Json } from "../../core/json.ts";
import type { Database, Sql } from "../database.ts";
import { homeHead, recordInHome } from "../home-chain.ts";
import type { Keyring } from "../keyring.ts";
import { dropRunKey } from "../run-keys.ts";
import { disclose, enclose } from "./envelope.ts";
import { countWaiting, inletOf, nextNumber } from "./rows.ts";

export interface Receipt {
  id: string;
  /** It goes past a bound on chains of triggers, and starts nothing. */
  isLooped: boolean;
}

export interface Cursor {
  /** 0 before the first. */
  version: number;
  value?: Json;
}

export class Intake {
  readonly #database: Database;
  readonly #keys: Keyring;
  readonly #listeners = new Set<() => void>();

  constructor(database: Database, keys: Keyring) {
    this.#database = database;
    this.#keys = keys;
  }

  /** Hears only of what this process takes in. Returns the way to stop listening. */
  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Resolves once it is on disk for each of these triggers. If the backlog of any is full, none gets it. */
  async add(triggers: readonly Trigger[], arrival: Arrival, event?: (id: string) => HomeEvent): Promise<Receipt[]> {
    const receipts = await this.#keys.write(this.#database, async (sql, master) => {
      for (const trigger of triggers) {
        if (await this.#known(sql, this.#idOf(trigger, arrival))) continue;
        if ((await countWaiting(sql, inletOf(this.#keys, trigger))) >= trigger.backlog) return undefined;
      }
      const receipts: Receipt[] = [];
      for (const trigger of triggers) receipts.push(await this.#insert(sql, master, trigger, arrival));
      if (event) for (const { id } of receipts) await recordInHome(sql, this.#keys, event(id));
      return receipts;
    });
    if (!receipts) throw new CordonError("busy", "Too many deliveries are waiting for their runs. Try again later.");
    for (const listener of this.#listeners) listener();
    return receipts;
  }

  /** How many more deliveries may wait. */
  async room(trigger: Trigger): Promise<number> {
    return trigger.backlog - (await this.#database.read((sql) => countWaiting(sql, inletOf(this.#keys, trigger))));
  }

  /** The number of the last event in the home's chain. */
  async homeSeq(): Promise<number> {
    return (await this.#database.read(homeHead)).head_seq;
  }

  /** One that is damaged has no value, so its source starts afresh. */
  cursor(trigger: Trigger): Promise<Cursor> {
    const inlet = inletOf(this.#keys, trigger);
    return this.#database.read(async (sql) => {
      const row = await sql.get<{ version: number; payload: Buffer }>("SELECT * FROM cursors WHERE inlet = ?", inlet);
      if (!row) return { version: 0 };
      return { version: row.version, value: await disclose<Json>(sql, this.#keys, inlet, "cursor", row.payload) };
    });
  }

  /** Resolves to false, and takes nothing, if another process has moved the cursor on from that version. */
  async advance(trigger: Trigger, version: number, value: Json, arrivals: readonly Arrival[]): Promise<boolean> {
    const [inlet, config] = [inletOf(this.#keys, trigger), this.#configOf(trigger.file)];
    const isMoved = await this.#keys.write(this.#database, async (sql, master) => {
      const changed = await sql.run(
        `INSERT INTO cursors (inlet, config, version) VALUES (?, ?, ?)
         ON CONFLICT (inlet) DO UPDATE SET version = excluded.version WHERE cursors.version = ?`,
        ...[inlet, config, version + 1, version],
      );
      if (changed === 0) return false;
      const payload = await enclose(sql, master, inlet, "cursor", value);
      await sql.run("UPDATE cursors SET payload = ? WHERE inlet = ?", payload, inlet);
      for (const arrival of arrivals) await this.#insert(sql, master, trigger, arrival);
      return true;
    });
    if (arrivals.length > 0) for (const listener of this.#listeners) listener();
    return isMoved;
  }

  /** A trigger that is taken out of its file and later put back does not make up for the time between. */
  async keepCursors(file: string, triggers: readonly Trigger[]): Promise<void> {
    const kept = new Set(triggers.map((trigger) => inletOf(this.#keys, trigger)));
    await this.#database.write(async (sql) => {
      const rows = await sql.all<{ inlet: string }>("SELECT inlet FROM cursors WHERE config = ?", this.#configOf(file));
      for (const { inlet } of rows.filter(({ inlet }) => !kept.has(inlet))) {
        await sql.run("DELETE FROM cursors WHERE inlet = ?", inlet);
        await dropRunKey(sql, inlet);
      }
    });
  }

  async #insert(sql: Sql, master: Buffer, trigger: Trigger, arrival: Arrival): Promise<Receipt> {
    const { key: _key, source = null, ...rest } = arrival;
    const [id, inlet, now] = [this.#idOf(trigger, arrival), inletOf(this.#keys, trigger), Date.now()];
    const known = await this.#known(sql, id);
    if (known) return { id, isLooped: known.state === "looped" };

    const { root = null, hops = 0 } = arrival.lineage ?? {};
    const kin = root ? await sql.get<{ n: number }>("SELECT COUNT(*) AS n FROM deliveries WHERE root = ?", root) : null;
    const isLooped = hops >= MAX_HOPS || (kin?.n ?? 0) >= MAX_DESCENDANTS;
    const isErased = source && (await sql.get("SELECT 1 FROM runs WHERE id = ? AND erased_at IS NOT NULL", source));
    const state = isLooped ? "looped" : isErased ? "erased" : "waiting";
    const content: Content = { kind: trigger.kind, ...rest };
    const payload = state === "waiting" ? await enclose(sql, master, id, inlet, content) : null;
    await sql.run(
      `INSERT INTO deliveries (id, inlet, number, state, time, keep_until, source, root, payload)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[id, inlet, await nextNumber(sql, inlet), state, now, now + trigger.remember, source, root, payload],
    );
    return { id, isLooped };
  }

  #known(sql: Sql, id: string): Promise<{ state: string } | undefined> {
    return sql.get("SELECT state FROM deliveries WHERE id = ?", id);
  }

  #idOf({ file, name }: Trigger, { key }: Arrival): string {
    return this.#keys.blind("dlv", [file, name, key]);
  }

  #configOf(file: string): string {
    return this.#keys.blind("cfg", [file]);
  }
}
