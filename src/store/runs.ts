import type { Artifact } from "../core/artifact.ts";
import { CordonError } from "../core/errors.ts";
import type { Recorded, RunStarted } from "../core/events.ts";
import { byId, newId } from "../core/ids.ts";
import { digestOf } from "../core/json.ts";
import { type DriverId, hasEnded, type Run, type RunStatus, type Usage } from "../core/run.ts";
import { newKey } from "../secrets/cipher.ts";
import { Artifacts } from "./artifacts.ts";
import { entryOf, START } from "./chain.ts";
import type { Database, Sql } from "./database.ts";
import { isStopped, recordInHome } from "./home-chain.ts";
import { type Mail, post } from "./inbox.ts";
import { type Keyring, wrapKey } from "./keyring.ts";
import { LEASE_MS, Lease, RENEW_BELOW_MS } from "./lease.ts";
import { pack } from "./packing.ts";
import { baseQueue, queueIsFull, revisionOf, underWay, wake } from "./routing.ts";
import { addRunKey } from "./run-keys.ts";
import { reportOf } from "./run-report.ts";
import { erasedError, findRow, type IsGone, isDriven, type RunRow, StoredRun } from "./run-row.ts";

const NO_USAGE: Usage = { turns: 0, tool_calls: 0, tokens: 0, cost_usd: 0 };

export interface RunFilter extends Partial<Pick<Run, "status" | "name" | "principal" | "conversation">> {
  limit?: number;
  /** The id of the last run of the page before. */
  before?: string;
  /** Only runs that have one of these names. */
  names?: readonly string[];
}

export interface Standing {
  name: string;
  principal: string;
  status: RunStatus;
  /** The number of its last event. */
  seq: number;
  /** Someone holds the lease, and is not known to be dead. */
  driven: boolean;
  /** It needs a driver now: it has mail, a timer has run out, or it was left half done. */
  due: boolean;
  tag: string;
  /** Of the engine that began it. */
  revision: number;
  /** In a cluster, the node that has its staged view, if it has one. */
  node: string | null;
}

export class Runs {
  readonly #database: Database;
  readonly #keys: Keyring;
  readonly #isGone: IsGone;
  readonly #node: () => string | null;

  /** `node` is this process's, in a cluster. */
  constructor(database: Database, keys: Keyring, isGone: IsGone, node: () => string | null) {
    this.#node = node;
    this.#database = database;
    this.#keys = keys;
    this.#isGone = isGone;
  }

  /**
   * Starts a journal and leases it to `driver`; or gives the id of the run that has its key, or its forerunner.
   * It refuses if the principal has `most` runs under way already.
   */
  async create(started: RunStarted, driver: DriverId, idempotencyKey?: string, most?: number): Promise<Lease | string> {
    const { name, principal, via, route, follows = null, conversation = null } = started;
    const [id, key, now] = [newId("run"), newKey(), Date.now()];
    const requestKey = requestKeyOf(principal, idempotencyKey);
    const chain = this.#keys.chain(id);
    const first = chain.next(START, key, [entryOf(started, now)]);
    const [artifacts, attached] = [new Artifacts(id, key), pack(started).artifacts];
    if (attached.length > 0) await artifacts.upload(this.#database, attached);

    // A refusal is returned, not thrown, so that it does not fail the writes that share its commit.
    const result = await this.#keys.write(this.#database, async (sql, master) => {
      const taken = "SELECT * FROM runs WHERE request_key = ? OR follows = ?";
      const earlier = await sql.get<RunRow>(taken, requestKey, follows);
      if (earlier?.erased_at && !follows) {
        const problem = `That idempotency key began ${earlier.id}, which has ended and been erased.`;
        return new CordonError("conflict", `${problem} To run it again, give another key.`);
      }
      if (earlier || (await isStopped(sql))) return earlier?.id;
      if (most !== undefined && (await underWay(sql, principal, most)) >= most) {
        return queueIsFull();
      }
      const erased = follows && (await sql.get<RunRow>("SELECT * FROM runs WHERE id = ? AND erased_at > 0", follows));
      if (erased) return erasedError(erased);
      const latest = conversation === null ? undefined : await latestIn(sql, principal, conversation);
      if (latest && latest.id !== follows)
        return new CordonError("conflict", `${latest.id} has just begun in that conversation.`);
      const number = await recordInHome(sql, this.#keys, { type: "run.started", run: id, name, principal, via });
      chain.insert(sql, first);
      sql.send(
        `INSERT INTO runs (id, number, name, principal, request_key, follows, conversation, created_at, status, usage,
                           head_seq, head_hash, head_seal, driver, epoch, lease_until, queue, tag, node)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'running', ?, ?, ?, ?, ?, 1, ?, ?, ?, ?)`,
        ...[id, number, name, principal, requestKey, follows, conversation, now, JSON.stringify(NO_USAGE)],
        ...[first.seq, first.hash, chain.head(first).head_seal, JSON.stringify(driver), sql.now() + LEASE_MS],
        // A conversation goes on with its view.
        ...[baseQueue(route), route.tag, latest?.node ?? null],
      );
      await addRunKey(sql, id, wrapKey(master, id, key));
      const run = new StoredRun(this.#keys, await findRow(sql, id), key, artifacts);
      for (const artifact of attached) await artifacts.put(sql, artifact);
      return new Lease(this.#database, this.#keys, run, chain.open<RunStarted>(key, first), this.#node);
    });
    if (result instanceof CordonError) throw result;
    if (result) return result;
    throw new CordonError("stopped", "All runs in this home are stopped. `cordon stop --release` lifts that.");
  }

  async hasBegun(principal: string, idempotencyKey: string | undefined): Promise<boolean> {
    return (await this.begunBy(principal, idempotencyKey)) !== undefined;
  }

  async begunBy(principal: string, idempotencyKey: string | undefined): Promise<string | undefined> {
    const [statement, key] = ["SELECT id FROM runs WHERE request_key = ?", requestKeyOf(principal, idempotencyKey)];
    return (await this.#database.read((sql) => sql.get<{ id: string }>(statement, key)))?.id;
  }

  /** Takes the lease, unless a live driver has it, or it has moved on since it was `seen`, as to another node. */
  async claim(id: string, driver: DriverId, seen?: Pick<Standing, "seq">): Promise<Lease | undefined> {
    const { run, events } = await this.#reading(id, async (sql, run) => {
      return { run, events: this.#standing(sql, run.row).driven ? undefined : await run.verifiedEvents(sql) };
    });
    if (!events || (seen && seen.seq !== run.row.head_seq)) return undefined;
    const { epoch, head_seq, lease_until, status } = run.row;
    // Setting wake_at makes the new driver's first check-in read the inbox and the stop switch.
    const taken = await this.#database.write(
      (sql) =>
        sql.get<RunRow>(
          `UPDATE runs SET driver = ?, epoch = epoch + 1, lease_until = ?, status = ?, wake_at = 0
         WHERE id = ? AND epoch = ? AND head_seq = ? AND lease_until = ? RETURNING *`,
          ...[JSON.stringify(driver), sql.now() + LEASE_MS, hasEnded(status) ? status : "running"],
          ...[id, epoch, head_seq, lease_until],
        ),
      [],
    );
    return (
      taken && new Lease(this.#database, this.#keys, new StoredRun(this.#keys, taken, run.key), events, this.#node)
    );
  }

  /** The one run or open wait, of anyone's or of one principal's, whose id starts with `prefix`; or else `prefix`. */
  async expand(prefix: string, principal: string | null = null): Promise<string> {
    const from = prefix.startsWith("run_") ? "runs AS it" : "waits AS it JOIN runs ON runs.id = it.run";
    const statement = `SELECT it.id FROM ${from} WHERE it.id >= ? AND it.id < ? AND principal = COALESCE(?, principal) LIMIT 2`;
    const rows = await this.#database.read((sql) =>
      sql.all<{ id: string }>(statement, prefix, `${prefix}z`, principal),
    );
    return byId(rows, prefix)?.id ?? prefix;
  }

  standing(id: string): Promise<Standing> {
    return this.#database.read(async (sql) => this.#standing(sql, await findRow(sql, id)));
  }

  /** The runs that need a driver and have none, those that have waited longest first. */
  async due(self: DriverId): Promise<string[]> {
    const columns = "SELECT id, driver, lease_until, wake_at FROM runs";
    const statement = `${columns} WHERE wake_at <= ? AND driver IS NULL
                       UNION ALL ${columns} WHERE driver IS NOT NULL AND (driver != ? OR lease_until <= ?) ORDER BY wake_at`;
    return this.#database.read(async (sql) => {
      const rows = await sql.all<RunRow>(statement, sql.now(), JSON.stringify(self), sql.now());
      return rows.filter((row) => !isDriven(sql, row, this.#isGone)).map((row) => row.id);
    });
  }

  /** The epoch of each run that this driver holds, that has no news, and whose lease needs no renewing yet. */
  async quiet(self: DriverId): Promise<Map<string, number>> {
    const statement = "SELECT id, epoch FROM runs WHERE driver = ? AND wake_at IS NULL AND lease_until > ?";
    const rows = await this.#database.read((sql) =>
      sql.all<RunRow>(statement, JSON.stringify(self), sql.now() + RENEW_BELOW_MS),
    );
    return new Map(rows.map(({ id, epoch }) => [id, epoch]));
  }

  async makeDue(id: string): Promise<void> {
    const statement = "UPDATE runs SET wake_at = ? WHERE id = ? AND end_seq IS NULL";
    await this.#database.write(async (sql) => (await sql.run(statement, sql.now(), id)) && wake(sql, id), []);
  }

  get(id: string): Promise<Run> {
    return this.#database.read(async (sql) => reportOf(sql, this.#keys, await findRow(sql, id)));
  }

  /** Newest first. */
  list({ limit = Number.MAX_SAFE_INTEGER, before, ...wanted }: RunFilter = {}): Promise<Run[]> {
    const { where, values } = matching(wanted);
    const statement = `SELECT * FROM runs WHERE ${where} AND number < ? ORDER BY number DESC LIMIT ?`;
    return this.#database.read(async (sql) => {
      const end = before === undefined ? Number.MAX_SAFE_INTEGER : (await findRow(sql, before)).number;
      const runs: Run[] = [];
      for (const row of await sql.all<RunRow>(statement, ...values, end, limit))
        runs.push(await reportOf(sql, this.#keys, row));
      return runs;
    });
  }

  async count(wanted: Omit<RunFilter, "limit" | "before">): Promise<number> {
    const { where, values } = matching(wanted);
    const statement = `SELECT COUNT(*) AS count FROM runs WHERE ${where}`;
    return Number((await this.#database.read((sql) => sql.get<{ count: number }>(statement, ...values)))?.count);
  }

  events(id: string, after = 0): Promise<Recorded[]> {
    return this.#reading(id, (sql, run) => run.events(sql, after));
  }

  /** Rejects when the journal is damaged. */
  verifiedEvents(id: string): Promise<Recorded[]> {
    return this.#reading(id, (sql, run) => run.verifiedEvents(sql));
  }

  started(id: string): Promise<RunStarted> {
    return this.#reading(id, (sql, run) => run.event<RunStarted>(sql, 1));
  }

  artifacts(id: string): Promise<Artifact[]> {
    return this.#reading(id, async (sql, run) => {
      return run.artifactsIn(await run.verifiedRows(sql)).filter(({ isOwn }) => !isOwn);
    });
  }

  /** The content of the run's one artifact whose id starts with `prefix`. */
  async artifact(id: string, prefix: string): Promise<Buffer> {
    const found = byId(await this.artifacts(id), prefix);
    if (!found) {
      throw new CordonError(
        "not_found",
        `${id} has no artifact "${prefix}". \`cordon store artifacts ${id}\` lists them.`,
      );
    }
    return this.content(id, found.id);
  }

  /** Of any artifact that the run's journal refers to, by its whole id. */
  content(id: string, artifact: string): Promise<Buffer> {
    return this.#reading(id, (sql, run) => run.content(sql, artifact));
  }

  /** The last run of one of a principal's conversations, unless that has been erased. */
  async latestIn(principal: string, conversation: string): Promise<string | undefined> {
    return (await this.#database.read((sql) => latestIn(sql, principal, conversation)))?.id;
  }

  /** Of the agents and workflows that have such runs, erased ones included. */
  async names(filter: RunFilter): Promise<string[]> {
    const { where, values } = matching(filter);
    const statement = `SELECT DISTINCT name FROM runs WHERE ${where}`;
    return (await this.#database.read((sql) => sql.all<{ name: string }>(statement, ...values))).map(
      ({ name }) => name,
    );
  }

  /** The last run of each of a principal's conversations, newest first. */
  async conversations(principal: string): Promise<string[]> {
    const statement = `SELECT id FROM runs WHERE erased_at IS NULL AND number IN
                       (SELECT MAX(number) FROM runs WHERE principal = ? AND conversation IS NOT NULL GROUP BY conversation)
                       ORDER BY number DESC`;
    return (await this.#database.read((sql) => sql.all<{ id: string }>(statement, principal))).map(({ id }) => id);
  }

  /** The run that retries or compensates this one. */
  async follower(id: string): Promise<string | undefined> {
    const statement = "SELECT id FROM runs WHERE follows = ?";
    return (await this.#database.read((sql) => sql.get<{ id: string }>(statement, id)))?.id;
  }

  /** Returns false when the mail comes too late: its wait is already decided, or the run has ended. */
  async post(id: string, mail: Mail): Promise<boolean> {
    const run = await this.#database.read(async (sql) =>
      StoredRun.unlessErased(sql, this.#keys, await findRow(sql, id)),
    );
    if (!run) return false;
    return this.#database.write(async (sql) => {
      // This waits for its driver's commit, if one is under way, and holds up the next.
      await sql.run("UPDATE runs SET epoch = epoch WHERE id = ?", id);
      const wanted =
        mail.kind === "decision"
          ? await sql.get("SELECT 1 FROM waits WHERE id = ? AND run = ?", mail.id, id)
          : await sql.get("SELECT 1 FROM runs WHERE id = ? AND end_seq IS NULL", id);
      return wanted !== undefined && post(sql, run, mail);
    }, []);
  }

  #reading<T>(id: string, work: (sql: Sql, run: StoredRun) => Promise<T>): Promise<T> {
    return this.#database.read(
      async (sql) => work(sql, await StoredRun.open(sql, this.#keys, await findRow(sql, id))),
      true,
    );
  }

  #standing(sql: Sql, row: RunRow): Standing {
    const { principal, status, driver, wake_at, tag, node } = row;
    const [now, driven] = [sql.now(), isDriven(sql, row, this.#isGone)];
    return {
      name: row.name,
      principal,
      status,
      seq: row.head_seq,
      driven,
      due: !driven && (driver !== null || (wake_at !== null && wake_at <= now)),
      tag,
      revision: revisionOf(row),
      node,
    };
  }
}

export function matching(wanted: RunFilter): { where: string; values: string[] } {
  const columns = (["status", "name", "principal", "conversation"] as const).filter((key) => wanted[key] !== undefined);
  const { names } = wanted;
  const among = names ? [`name IN (${names.map(() => "?").join(", ") || "NULL"})`] : [];
  const where = [...columns.map((column) => `${column} = ?`), ...among].join(" AND ") || "TRUE";
  return { where, values: [...columns.map((key) => wanted[key] as string), ...(names ?? [])] };
}

async function latestIn(sql: Sql, principal: string, conversation: string): Promise<RunRow | undefined> {
  const statement = "SELECT * FROM runs WHERE principal = ? AND conversation = ? ORDER BY number DESC LIMIT 1";
  const row = await sql.get<RunRow>(statement, principal, conversation);
  return row?.erased_at === null ? row : undefined;
}

export function requestKeyOf(principal: string, idempotencyKey: string | undefined): string | null {
  return idempotencyKey === undefined ? null : digestOf([principal, idempotencyKey]);
}
