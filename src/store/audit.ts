/** The chains as an auditor reads them: in one order, which the home's chain gives, and verified on the way. */
import type { HomeEvent, Recorded } from "../core/events.ts";
import { type EventRow, HOME_CHAIN, rowHolding, START, type Tip } from "./chain.ts";
import type { Database, Sql } from "./database.ts";
import { homeTip, recordInHome } from "./home-chain.ts";
import type { Keyring } from "./keyring.ts";
import { findRow, type RunRow, StoredRun } from "./run-row.ts";

/** A place in the home's chain. Its hash stands for all that came before. */
export interface Point {
  seq: number;
  hash: string;
}

/** An event of the home's chain that vouches for a run's journal up to some event. */
export type Anchor = Extract<HomeLink["event"], { type: "run.marked" | "run.ended" }>;

export interface HomeLink {
  event: HomeEvent & { seq: number; time: number };
  hash: string;
}

export interface Stretch {
  principal: string;
  /** Earlier anchors have vouched for the events up to this one. */
  after: number;
  /** From the run's start up to the anchor. Of an erased run, only types and times are left. */
  events: Recorded[] | { erased: { seq: number; type: string; time: number }[] };
}

const UNMARKED = `head_seq > COALESCE(end_seq, 0)
                  AND head_seq > COALESCE((SELECT MAX(marks.head_seq) FROM marks WHERE run = runs.id), 0)`;

/** So that no commit which it shares with runs takes long. */
const MARKS_A_COMMIT = 200;

export class Audit {
  readonly #database: Database;
  readonly #keys: Keyring;

  constructor(database: Database, keys: Keyring) {
    this.#database = database;
    this.#keys = keys;
  }

  get signingSeed(): Buffer {
    return this.#keys.signingSeed;
  }

  async end(): Promise<Point> {
    const { seq, hash } = await this.#database.read((sql) => homeTip(sql, this.#keys));
    return { seq, hash: hash.toString("hex") };
  }

  /** Has the home's chain vouch for every event of every run so far, and resolves to where it then ends. */
  async mark(): Promise<Point> {
    await this.end();
    const due = await this.#database.read((sql) =>
      sql.all<{ id: string }>(`SELECT id FROM runs WHERE ${UNMARKED} ORDER BY number`),
    );
    for (let first = 0; first < due.length; first += MARKS_A_COMMIT) {
      await this.#database.write(async (sql) => {
        for (const { id } of due.slice(first, first + MARKS_A_COMMIT)) await this.#mark(sql, id);
      });
    }
    return this.end();
  }

  /** The hash that the home's chain has at each of these events, if it has the event. */
  hashesAt(seqs: readonly number[]): Promise<(string | null)[]> {
    return this.#database.read(async (sql) => {
      const found = [];
      for (const seq of seqs) found.push((await this.#tipAt(sql, seq))?.hash.toString("hex") ?? null);
      return found;
    });
  }

  /** The home's events after one and up to another, as far as they are sound. It rejects if not even the first is. */
  links(after: number, until: number): Promise<HomeLink[]> {
    const chain = this.#keys.chain(HOME_CHAIN);
    return this.#database.read(async (sql) => {
      let tip = await this.#tipAt(sql, after);
      const rows = (await chain.rows(sql, after + 1, until)).filter(({ seq }) => seq > after);
      const links: HomeLink[] = [];
      for (const row of rows) {
        if (!tip || chain.faultAfter(tip, row)) break;
        const [event] = chain.open<HomeEvent>(this.#keys.homeKey, row) as [HomeLink["event"]];
        links.push({ event, hash: row.hash.toString("hex") });
        tip = row;
      }
      if (links.length > 0 || after >= until) return links;
      throw chain.damaged((tip && rows[0] && chain.faultAfter(tip, rows[0])) ?? `event ${after + 1} is missing`);
    });
  }

  /** Rejects when the run's journal is damaged, or is not the one that the anchor vouches for. */
  stretch(anchor: Anchor): Promise<Stretch> {
    const [chain, last] = [this.#keys.chain(anchor.run), "end_seq" in anchor ? anchor.end_seq : anchor.head_seq];
    return this.#database.read(async (sql) => {
      const [row, rows] = [await findRow(sql, anchor.run), await chain.rows(sql)];
      const isErased = row.erased_at !== null;
      const fault = chain.fault(rows, row, isErased);
      if (fault) throw chain.damaged(fault);
      if (rowHolding(rows, last)?.hash.toString("hex") !== anchor.hash) {
        throw chain.damaged(`the home's chain records another event ${last}`);
      }
      const outline = rows.flatMap(outlineOf).slice(0, last);
      const ended = outline.find(({ type, seq }) => type === "run.ended" && seq < last)?.seq ?? 0;
      const after = Math.max(ended, await this.#markedBefore(sql, anchor));
      const events = isErased
        ? { erased: outline }
        : (await (await StoredRun.open(sql, this.#keys, row)).events(sql, 0)).slice(0, last);
      return { principal: row.principal, after, events };
    });
  }

  /** All of a run's events, verified, and the hash of the last. */
  journal(id: string): Promise<{ events: Recorded[]; hash: string }> {
    return this.#database.read(async (sql) => {
      const run = await StoredRun.open(sql, this.#keys, await findRow(sql, id));
      return { events: await run.verifiedEvents(sql), hash: run.row.head_hash.toString("hex") };
    });
  }

  async #mark(sql: Sql, run: string): Promise<void> {
    const row = await sql.get<RunRow>(`SELECT * FROM runs WHERE id = ? AND ${UNMARKED}`, run);
    // To mark a forged head would seal the forgery.
    const tip = row && this.#keys.chain(run).tip(row);
    if (!tip) return;
    const event = { type: "run.marked", run, head_seq: tip.seq, hash: tip.hash.toString("hex") } as const;
    const seq = await recordInHome(sql, this.#keys, event);
    await sql.run("INSERT INTO marks (run, home_seq, head_seq) VALUES (?, ?, ?)", run, seq, tip.seq);
  }

  /** The table only points into the home's chain, so that changing it can repeat events in an export, and hide none. */
  async #markedBefore(sql: Sql, { run, seq }: Anchor): Promise<number> {
    const statement = "SELECT MAX(home_seq) AS at FROM marks WHERE run = ? AND home_seq < ?";
    const at = (await sql.get<{ at: number | null }>(statement, run, seq))?.at;
    const home = this.#keys.chain(HOME_CHAIN);
    const [event] = at
      ? (await home.rows(sql, at, at)).flatMap((row) => home.open<HomeEvent>(this.#keys.homeKey, row))
      : [];
    return event?.type === "run.marked" && event.run === run ? event.head_seq : 0;
  }

  async #tipAt(sql: Sql, seq: number): Promise<Tip | undefined> {
    return seq === 0
      ? START
      : sql.get<Tip>("SELECT seq, hash FROM events WHERE chain = ? AND seq = ?", HOME_CHAIN, seq);
  }
}

function outlineOf({ seq, types, time }: EventRow): { seq: number; type: string; time: number }[] {
  return types.split(" ").map((type, i) => ({ seq: seq + i, type, time }));
}
