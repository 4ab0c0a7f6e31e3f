/** What becomes of deliveries. Whether one may begin its run is decided here, so that any number of processes agree. */
import type { Trigger } from "../../config/triggers.ts";
import type { Content, Delivery } from "../../core/delivery.ts";
import type { HomeEvent } from "../../core/events.ts";
import { digestOf } from "../../core/json.ts";
import { charge, refund, shortfall } from "../charges.ts";
import type { Database, Sql } from "../database.ts";
import { recordInHome } from "../home-chain.ts";
import type { Keyring } from "../keyring.ts";
import { requestKeyOf } from "../runs.ts";
import { disclose, enclose } from "./envelope.ts";
import { Intake } from "./intake.ts";
import { countWaiting, type DeliveryRow, hollow, inletOf, nextNumber, payerOf, pruneDeliveries } from "./rows.ts";

export interface Waiting {
  id: string;
  number: number;
  /** Absent if it is damaged. */
  content?: Content;
}

export type Admission =
  | { verdict: "start"; principal: string; idempotencyKey: string }
  /** It waits for these runs to end; or with none, for room in its budget. */
  | { verdict: "wait"; runs: string[] }
  | { verdict: "settled" };

export class Deliveries {
  readonly intake: Intake;
  readonly #database: Database;
  readonly #keys: Keyring;

  constructor(database: Database, keys: Keyring) {
    this.intake = new Intake(database, keys);
    this.#database = database;
    this.#keys = keys;
  }

  /** The first that waits; or the first after this number. */
  next(trigger: Trigger, after = 0): Promise<Waiting | undefined> {
    const statement = `SELECT * FROM deliveries WHERE inlet = ? AND state = 'waiting' AND number > ?
                       ORDER BY number, id LIMIT 1`;
    return this.#database.read(async (sql) => {
      const row = await sql.get<DeliveryRow>(statement, inletOf(this.#keys, trigger), after);
      return row && { id: row.id, number: row.number, content: await this.#content(sql, row) };
    });
  }

  /**
   * Applies the overlap rule and the budget of runs. An idempotency key is a principal's own, so a delivery keeps the
   * principal that it is first admitted for: a new configuration could otherwise give it a second run.
   */
  admit(trigger: Trigger, id: string, wanted: string): Promise<Admission> {
    return this.#database.write(async (sql): Promise<Admission> => {
      const row = await this.#waiting(sql, id);
      if (!row) return { verdict: "settled" };
      const [principal, idempotencyKey] = [row.principal ?? wanted, this.#keys.blind("key", [id])];
      const request_key = requestKeyOf(principal, idempotencyKey);
      const admit = (): Promise<unknown> =>
        sql.run("UPDATE deliveries SET principal = ?, request_key = ? WHERE id = ?", principal, request_key, id);
      if (await runOf(sql, { request_key })) {
        await admit();
        await this.#settle(sql, trigger, { ...row, request_key }, "started");
        return { verdict: "settled" };
      }

      const runs = trigger.overlap === "allow" ? [] : await unended(sql, row.inlet, principal);
      if (runs.length > 0 && trigger.overlap === "skip") {
        await this.#settle(sql, trigger, row, "skipped");
        return { verdict: "settled" };
      }
      const { runs: max, period: keepMs = 0 } = trigger.budget ?? {};
      const account = digestOf(["budget", "runs", row.inlet]);
      const claims = max === undefined ? [] : [{ account, amount: 1, max, periodMs: keepMs, keepMs }];
      if (await shortfall(sql, payerOf(id, principal), claims)) return { verdict: "wait", runs: [] };
      if (runs.length > 0) return { verdict: "wait", runs };
      await charge(sql, payerOf(id, principal), claims);
      await admit();
      return { verdict: "start", principal, idempotencyKey };
    });
  }

  /** One that has its run counts as started, whatever is said here. */
  async settle(trigger: Trigger, id: string, state: "started" | "filtered"): Promise<void> {
    await this.#database.write(async (sql) => {
      const row = await this.#waiting(sql, id);
      if (row) await this.#settle(sql, trigger, row, state);
    });
  }

  /** It keeps its content, so that it can be tried again. */
  async fail(trigger: Trigger, { id, content }: Waiting, error: string): Promise<void> {
    await this.#keys.write(this.#database, async (sql, master) => {
      const row = await this.#waiting(sql, id);
      if (!row) return;
      if (await runOf(sql, row)) return this.#settle(sql, trigger, row, "started");
      const payload = await enclose(sql, master, id, row.inlet, { ...content, error });
      const statement = "UPDATE deliveries SET state = 'failed', payload = ?, keep_until = ? WHERE id = ?";
      await sql.run(statement, payload, Date.now() + trigger.remember, id);
      await refund(sql, payerOf(id));
    });
  }

  /** Puts those that failed at the back of the line. Resolves to their ids. */
  retry(trigger: Trigger, event: (id: string) => HomeEvent): Promise<string[]> {
    const inlet = inletOf(this.#keys, trigger);
    return this.#database.write(async (sql) => {
      const statement = "SELECT id FROM deliveries WHERE inlet = ? AND state = 'failed' ORDER BY number";
      const ids = (await sql.all<{ id: string }>(statement, inlet)).map(({ id }) => id);
      for (const id of ids) {
        const again = "UPDATE deliveries SET state = 'waiting', number = ?, keep_until = ? WHERE id = ?";
        await sql.run(again, await nextNumber(sql, inlet), Date.now() + trigger.remember, id);
        await recordInHome(sql, this.#keys, event(id));
      }
      return ids;
    });
  }

  /** Removes what is past its time. One that waits for a trigger which is being served never is. */
  prune(served: readonly Trigger[]): Promise<void> {
    return this.#database.write(async (sql) => {
      for (const trigger of served) {
        const statement = "UPDATE deliveries SET keep_until = ? WHERE inlet = ? AND state = 'waiting'";
        await sql.run(statement, Date.now() + trigger.remember, inletOf(this.#keys, trigger));
      }
      await pruneDeliveries(sql);
    });
  }

  count(trigger: Trigger): Promise<{ waiting: number; failed: number }> {
    const inlet = inletOf(this.#keys, trigger);
    const statement = "SELECT COUNT(*) AS n FROM deliveries WHERE inlet = ? AND state = 'failed'";
    return this.#database.read(async (sql) => ({
      waiting: await countWaiting(sql, inlet),
      failed: (await sql.get<{ n: number }>(statement, inlet))?.n ?? 0,
    }));
  }

  /** Newest first. */
  list(trigger: Trigger, limit: number, state: string | null = null): Promise<Delivery[]> {
    const statement =
      "SELECT id FROM deliveries WHERE inlet = ? AND state = COALESCE(?, state) ORDER BY number DESC LIMIT ?";
    return this.#database.read(async (sql) => {
      const found: Delivery[] = [];
      for (const { id } of await sql.all<{ id: string }>(statement, inletOf(this.#keys, trigger), state, limit)) {
        found.push(await this.#view(sql, id));
      }
      return found;
    });
  }

  get(id: string): Promise<Delivery> {
    return this.#database.read((sql) => this.#view(sql, id));
  }

  async #view(sql: Sql, id: string): Promise<Delivery> {
    const row = (await sql.get<DeliveryRow>("SELECT * FROM deliveries WHERE id = ?", id)) as DeliveryRow;
    const run = await runOf(sql, row);
    const error = row.state === "failed" ? (await this.#content(sql, row))?.error : undefined;
    return { id, state: run ? "started" : row.state, received_at: new Date(row.time).toISOString(), run, error };
  }

  async #settle(sql: Sql, trigger: Trigger, row: DeliveryRow, state: DeliveryRow["state"]): Promise<void> {
    const run = await runOf(sql, row);
    if (run) await sql.run("UPDATE charges SET run = ? WHERE run = ?", run, row.id);
    await hollow(sql, row.id, run ? "started" : state);
    await sql.run("UPDATE deliveries SET keep_until = ? WHERE id = ?", Date.now() + trigger.remember, row.id);
  }

  #waiting(sql: Sql, id: string): Promise<DeliveryRow | undefined> {
    return sql.get("SELECT * FROM deliveries WHERE id = ? AND state = 'waiting'", id);
  }

  #content(sql: Sql, { id, inlet, payload }: DeliveryRow): Promise<Content | undefined> {
    return disclose(sql, this.#keys, id, inlet, payload);
  }
}

async function runOf(sql: Sql, { request_key }: Pick<DeliveryRow, "request_key">): Promise<string | undefined> {
  return (await sql.get<{ id: string }>("SELECT id FROM runs WHERE request_key = ?", request_key))?.id;
}

/** Only one principal's, so that nobody's run is skipped or cancelled on account of another's. */
async function unended(sql: Sql, inlet: string, principal: string): Promise<string[]> {
  const statement = `SELECT id FROM runs WHERE status IN ('running', 'waiting') AND EXISTS
                     (SELECT 1 FROM deliveries WHERE request_key = runs.request_key AND inlet = ? AND principal = ?)`;
  return (await sql.all<{ id: string }>(statement, inlet, principal)).map(({ id }) => id);
}
