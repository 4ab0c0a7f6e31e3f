import { CordonError } from "../core/errors.ts";
import type { Event, Recorded } from "../core/events.ts";
import type { DriverId, RunStatus } from "../core/run.ts";
import { Artifacts } from "./artifacts.ts";
import type { Chain, EventRow, Head } from "./chain.ts";
import type { Sql } from "./database.ts";
import { type Keyring, unwrapKey } from "./keyring.ts";
import { artifactsOf, type Held, type Packed, unpack } from "./packing.ts";
import { wrappedRunKey } from "./run-keys.ts";

export interface RunRow extends Head {
  id: string;
  number: number;
  name: string;
  principal: string;
  follows: string | null;
  conversation: string | null;
  created_at: number;
  erased_at: number | null;
  status: RunStatus;
  usage: string;
  end_seq: number | null;
  driver: string | null;
  epoch: number;
  lease_until: number;
  wake_at: number | null;
  queue: string;
  tag: string;
  node: string | null;
}

/** Whether a driver is known to be dead, so that its lease need not be waited out. */
export type IsGone = (driver: DriverId) => boolean;

export function isDriven(sql: Sql, { driver, lease_until }: RunRow, isGone: IsGone): boolean {
  return driver !== null && lease_until > sql.now() && !isGone(JSON.parse(driver));
}

export async function findRow(sql: Sql, id: string): Promise<RunRow> {
  const row = await sql.get<RunRow>("SELECT * FROM runs WHERE id = ?", id);
  if (!row) throw noSuchRun(id);
  return row;
}

export function noSuchRun(id: string): CordonError {
  return new CordonError("not_found", `There is no run "${id}". \`cordon runs\` lists them.`);
}

export function erasedError({ id, erased_at }: RunRow): CordonError {
  const when = new Date(erased_at as number).toISOString();
  return new CordonError("not_found", `${id} was erased at ${when}. \`cordon show ${id}\` prints what is left of it.`);
}

/** The run's data key, or what is wrong with it. */
export async function keyOf(sql: Sql, keys: Keyring, id: string): Promise<Buffer | string> {
  const wrapped = await wrappedRunKey(sql, id);
  if (!wrapped) return "its key is missing";
  return unwrapKey(await keys.master(sql), id, wrapped) ?? "its key has been changed";
}

/** The row of a run that is not erased, and the means to read its journal. */
export class StoredRun {
  readonly row: RunRow;
  readonly chain: Chain;
  readonly key: Buffer;
  readonly artifacts: Artifacts;

  constructor(keys: Keyring, row: RunRow, key: Buffer, artifacts = new Artifacts(row.id, key)) {
    this.row = row;
    this.chain = keys.chain(row.id);
    this.key = key;
    this.artifacts = artifacts;
  }

  static async open(sql: Sql, keys: Keyring, row: RunRow): Promise<StoredRun> {
    if (row.erased_at !== null) throw erasedError(row);
    const key = await keyOf(sql, keys, row.id);
    if (typeof key === "string") throw keys.chain(row.id).damaged(key);
    return new StoredRun(keys, row, key);
  }

  static async unlessErased(sql: Sql, keys: Keyring, row: RunRow): Promise<StoredRun | undefined> {
    return row.erased_at === null ? StoredRun.open(sql, keys, row) : undefined;
  }

  async events(sql: Sql, after: number): Promise<Recorded[]> {
    return this.#open(sql, await this.chain.rows(sql, after + 1), after + 1);
  }

  async event<E extends Event>(sql: Sql, seq: number): Promise<Recorded<E>> {
    const [event] = await this.#open(sql, await this.chain.rows(sql, seq, seq), seq, seq);
    if (!event) throw this.chain.damaged(`event ${seq} is missing`);
    return event as Recorded<Event> & E;
  }

  /** Resuming from a journal with a piece cut out would repeat what that piece recorded. */
  async verifiedEvents(sql: Sql): Promise<Recorded[]> {
    return this.#open(sql, await this.verifiedRows(sql));
  }

  async verifiedRows(sql: Sql): Promise<EventRow[]> {
    const rows = await this.chain.rows(sql);
    const fault = this.chain.fault(rows, this.row);
    if (fault) throw this.chain.damaged(fault);
    return rows;
  }

  /** The artifacts that these events refer to, each once. */
  artifactsIn(rows: readonly EventRow[]): Held[] {
    const found = new Map<string, Held>();
    const mayRefer = ({ seq, types }: EventRow): boolean => seq === 1 || /tool\.result|fact/.test(types);
    for (const row of rows.filter(mayRefer)) {
      for (const artifact of this.chain.open<Packed>(this.key, row).flatMap(artifactsOf)) {
        if (!found.has(artifact.id)) found.set(artifact.id, artifact);
      }
    }
    return [...found.values()];
  }

  async content(sql: Sql, artifact: string): Promise<Buffer> {
    const content = await this.artifacts.get(sql, artifact);
    if (typeof content === "string") throw this.chain.damaged(`${artifact} ${content}`);
    return content;
  }

  async #open(sql: Sql, rows: readonly EventRow[], from = 1, to = Infinity): Promise<Recorded[]> {
    const read = (artifact: string): Promise<Buffer> => this.content(sql, artifact);
    const events: Recorded[] = [];
    for (const row of rows) {
      for (const event of this.chain.open<Packed>(this.key, row)) {
        if (event.seq < from || event.seq > to) continue;
        events.push("stored" in event || "attachments" in event ? await unpack(event, read) : event);
      }
    }
    return events;
  }
}
