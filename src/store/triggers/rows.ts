/** The rows of deliveries, and the ways in which their content goes. */
import type { Trigger } from "../../config/triggers.ts";
import type { DeliveryState } from "../../core/delivery.ts";
import { type Payer, refund } from "../charges.ts";
import type { Sql } from "../database.ts";
import type { Keyring } from "../keyring.ts";
import { dropRunKey } from "../run-keys.ts";

export interface DeliveryRow {
  id: string;
  inlet: string;
  number: number;
  state: DeliveryState;
  time: number;
  principal: string | null;
  request_key: string | null;
  payload: Buffer | null;
}

/** One trigger of one configuration. */
export function inletOf(keys: Keyring, { file, name }: Pick<Trigger, "file" | "name">): string {
  return keys.blind("trg", [file, name]);
}

export async function countWaiting(sql: Sql, inlet: string): Promise<number> {
  const statement = "SELECT COUNT(*) AS count FROM deliveries WHERE inlet = ? AND state = 'waiting'";
  return (await sql.get<{ count: number }>(statement, inlet))?.count ?? 0;
}

export async function nextNumber(sql: Sql, inlet: string): Promise<number> {
  const statement = "SELECT MAX(number) AS last FROM deliveries WHERE inlet = ?";
  return ((await sql.get<{ last: number | null }>(statement, inlet))?.last ?? 0) + 1;
}

/** Until its run exists, a delivery stands in for that in the ledger. */
export function payerOf(id: string, principal = ""): Payer {
  return { run: id, principal, at: "start" };
}

/** What is left is enough to know it again. */
export async function hollow(sql: Sql, id: string, state: DeliveryState): Promise<void> {
  await sql.run("UPDATE deliveries SET state = ?, payload = NULL WHERE id = ?", state, id);
  await dropRunKey(sql, id);
  await refund(sql, payerOf(id));
}

/** For a run that has just been erased: what it has sent, and no run has taken up yet. */
export async function dropDeliveriesOf(sql: Sql, run: string): Promise<void> {
  const statement = "SELECT id FROM deliveries WHERE source = ? AND payload IS NOT NULL";
  for (const { id } of await sql.all<{ id: string }>(statement, run)) await hollow(sql, id, "erased");
}

/** One whose run goes on stays, since the rule for overlaps goes by it. */
export async function pruneDeliveries(sql: Sql): Promise<void> {
  const due = `FROM deliveries WHERE keep_until <= ? AND NOT EXISTS
               (SELECT 1 FROM runs WHERE runs.request_key = deliveries.request_key AND end_seq IS NULL)`;
  const now = Date.now();
  const full = await sql.all<{ id: string }>(`SELECT id ${due} AND payload IS NOT NULL`, now);
  for (const { id } of full) await hollow(sql, id, "erased");
  await sql.run(`DELETE ${due}`, now);
}
