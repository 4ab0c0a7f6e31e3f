/** What runs wait for at this moment. The table only points into their journals. */
import { attempt } from "../core/errors.ts";
import type { WaitOpened } from "../core/events.ts";
import type { Run, Waiting } from "../core/run.ts";
import { seal, unseal } from "../secrets/cipher.ts";
import type { Database, Sql } from "./database.ts";
import { recordInHome } from "./home-chain.ts";
import type { Keyring } from "./keyring.ts";
import { findRow, StoredRun } from "./run-row.ts";

interface WaitRow {
  id: string;
  run: string;
  seq: number;
  voters: Buffer | null;
}

export interface OpenWait extends Pick<WaitOpened, "at" | "wait" | "once"> {
  run: Pick<Run, "id" | "name" | "principal">;
  /** An ISO 8601 time. */
  opened_at: string;
}

export interface WaitFilter {
  kinds: readonly Waiting["kind"][];
  /** Only those of this principal's runs, and those that name anyone. */
  concerning?: string;
  /** The `cursor` of the last one of the page before. */
  after?: number[];
  limit: number;
}

export const UNDECIDED = "NOT EXISTS (SELECT 1 FROM inbox WHERE inbox.run = waits.run AND inbox.id = waits.id)";

export class Waits {
  readonly #database: Database;
  readonly #keys: Keyring;

  constructor(database: Database, keys: Keyring) {
    this.#database = database;
    this.#keys = keys;
  }

  /** It may have a decision in the inbox already. */
  get(id: string): Promise<OpenWait | undefined> {
    return this.#database.read(async (sql) => {
      const row = await sql.get<WaitRow>("SELECT * FROM waits WHERE id = ?", id);
      return row && open(sql, await this.#runOf(sql, row), row);
    });
  }

  /** Those of the newest runs first. */
  list({ kinds, concerning, after = [], limit }: WaitFilter): Promise<(OpenWait & { cursor: number[] })[]> {
    const [number = Number.MAX_SAFE_INTEGER, seq = 0] = after;
    // CROSS makes SQLite begin with the waits. It would otherwise walk every run, to have them in order.
    const statement = `SELECT waits.*, number FROM waits CROSS JOIN runs WHERE runs.id = waits.run
      AND kind IN (${kinds.map(() => "?")}) AND (principal = COALESCE(?, principal) OR names_someone = 1)
      AND (number < ? OR (number = ? AND seq > ?)) AND ${UNDECIDED} ORDER BY number DESC, seq LIMIT ?`;
    const values = [...kinds, concerning ?? null, number, number, seq, limit];
    return this.#database.read(async (sql) => {
      const found = [];
      for (const row of await sql.all<WaitRow & { number: number }>(statement, ...values)) {
        found.push({ ...(await open(sql, await this.#runOf(sql, row), row)), cursor: [row.number, row.seq] });
      }
      return found;
    });
  }

  count(): Promise<{ kind: Waiting["kind"]; count: number }[]> {
    return this.#database.read((sql) => sql.all("SELECT kind, COUNT(*) AS count FROM waits GROUP BY kind"));
  }

  /** Resolves to all who have approved by now; or to nothing, if the wait has been decided. */
  async vote({ run: { id: runId }, wait: { id } }: OpenWait, by: string): Promise<string[] | undefined> {
    const run = await this.#database.read((sql) => this.#runOf(sql, { run: runId }));
    return this.#database.write(async (sql) => {
      const row = await sql.get<WaitRow>(`SELECT * FROM waits WHERE id = ? AND ${UNDECIDED}`, id);
      const earlier = row && votersOf(run, row);
      if (!earlier || earlier.includes(by)) return earlier;
      const voters = [...earlier, by];
      await sql.run(
        "UPDATE waits SET voters = ? WHERE id = ?",
        seal(run.key, `voters ${id}`, JSON.stringify(voters)),
        id,
      );
      await recordInHome(sql, this.#keys, { type: "approval.given", run: runId, id, by });
      return voters;
    });
  }

  async #runOf(sql: Sql, { run }: Pick<WaitRow, "run">): Promise<StoredRun> {
    return StoredRun.open(sql, this.#keys, await findRow(sql, run));
  }
}

export async function addWait(sql: Sql, run: string, seq: number, wait: Waiting): Promise<void> {
  const namesSomeone = wait.principal !== undefined || wait.quorum?.some(({ approvers }) => approvers);
  const statement = "INSERT INTO waits (id, run, seq, kind, names_someone) VALUES (?, ?, ?, ?, ?)";
  await sql.run(statement, wait.id, run, seq, wait.kind, namesSomeone ? 1 : 0);
}

export async function waitsOf(sql: Sql, run: StoredRun): Promise<Waiting[]> {
  const waiting: Waiting[] = [];
  for (const row of await sql.all<WaitRow>(
    `SELECT * FROM waits WHERE run = ? AND ${UNDECIDED} ORDER BY seq`,
    run.row.id,
  )) {
    waiting.push((await open(sql, run, row)).wait);
  }
  return waiting;
}

async function open(sql: Sql, run: StoredRun, row: WaitRow): Promise<OpenWait> {
  const { at, wait, once, time } = await run.event<WaitOpened>(sql, row.seq);
  // Otherwise whoever can write to the database could show an approver one call, and have another made.
  if (wait?.id !== row.id) throw run.chain.damaged(`event ${row.seq} does not open ${row.id}`);
  const { id, name, principal } = run.row;
  const votes = wait.quorum && { approved_by: votersOf(run, row) };
  return {
    run: { id, name, principal },
    at,
    wait: { ...wait, ...votes },
    once,
    opened_at: new Date(time).toISOString(),
  };
}

function votersOf({ key }: StoredRun, { id, voters }: WaitRow): string[] {
  return (voters && attempt(() => JSON.parse(unseal(key, `voters ${id}`, voters).toString()))) ?? [];
}
