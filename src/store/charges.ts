/** The ledger that runs share: what each call has been charged. It is kept in step with the journal's intents. */
import type { Charge } from "../core/events.ts";
import { digestOf } from "../core/json.ts";
import type { Sql } from "./database.ts";

/** The most that an account may hold, among the charges that `per` and `periodMs` select. */
export interface Bound extends Pick<Charge, "account" | "amount"> {
  max: number;
  per?: "run" | "principal";
  periodMs?: number;
}

export interface Shortfall<B extends Bound = Bound> {
  bound: B;
  used: number;
  /** When enough will have aged out, if it ever will. */
  roomAt?: number;
}

/** A call, by its run and its position. */
export interface Payer {
  run: string;
  principal: string;
  at: string;
}

/** The first bound that has no room. The answer holds only for as long as no other writer can charge that account. */
export async function shortfall<B extends Bound>(
  sql: Sql,
  { run, principal, at }: Payer,
  bounds: readonly B[],
): Promise<Shortfall<B> | undefined> {
  for (const bound of bounds) {
    const { account, amount, max, per, periodMs } = bound;
    const counted = `FROM charges WHERE account = ? AND time > ?${per ? ` AND ${per} = ?` : ""}`;
    const values = [account, periodMs ? sql.now() - periodMs : 0, ...(per ? [{ run, principal }[per]] : [])];
    // A call that is sent again has its room already.
    if (await sql.get(`SELECT 1 ${counted} AND run = ? AND call = ?`, ...values, run, digestOf(at))) continue;
    const total = await sql.get<{ used: number | null }>(`SELECT SUM(amount) AS used ${counted}`, ...values);
    const used = total?.used ?? 0;
    if (used + amount <= max) continue;
    if (!periodMs) return { bound, used };
    const freed = await sql.get<{ time: number | null }>(
      `SELECT MIN(time) AS time FROM (SELECT time, SUM(amount) OVER (ORDER BY time) AS freed ${counted}) AS aged
       WHERE freed >= ?`,
      ...[...values, used + amount - max],
    );
    return { bound, used, roomAt: freed?.time ? freed.time + periodMs : undefined };
  }
  return undefined;
}

/** A call is charged once, as of the last time that it may have been sent. */
export async function charge(sql: Sql, payer: Payer, charges: readonly Charge[]): Promise<void> {
  for (const { account, amount, keepMs } of charges) {
    await sql.run(
      `INSERT INTO charges (run, call, account, principal, amount, time, keep_ms, sends) VALUES (?, ?, ?, ?, ?, ?, ?, 1)
       ON CONFLICT (run, call, account) DO UPDATE SET time = excluded.time, sends = charges.sends + 1`,
      ...[payer.run, digestOf(payer.at), account, payer.principal, amount, sql.now(), keepMs],
    );
  }
}

/** Puts what a call came to in the place of the most that it could have. */
export async function settle(sql: Sql, { run, at }: Payer, charges: readonly Charge[]): Promise<void> {
  for (const { account, amount } of charges) {
    const statement = "UPDATE charges SET amount = ? WHERE run = ? AND call = ? AND account = ?";
    await sql.run(statement, amount, run, digestOf(at), account);
  }
}

/** The latest intent came to nothing. The charge stays if an earlier one may have taken effect. */
export async function unsend(sql: Sql, { run, at }: Payer): Promise<void> {
  await sql.run("UPDATE charges SET sends = sends - 1 WHERE run = ? AND call = ?", run, digestOf(at));
  await sql.run("DELETE FROM charges WHERE run = ? AND call = ? AND sends = 0", run, digestOf(at));
}

export async function refund(sql: Sql, { run, at }: Payer): Promise<void> {
  await sql.run("DELETE FROM charges WHERE run = ? AND call = ?", run, digestOf(at));
}

/** Drops the charges of ended runs that are older than the longest period under which their account was charged. */
export async function pruneCharges(sql: Sql): Promise<void> {
  const statement = "SELECT account, MAX(keep_ms) AS keep_ms FROM charges GROUP BY account";
  for (const { account, keep_ms } of await sql.all<{ account: string; keep_ms: number }>(statement)) {
    await sql.run(
      `DELETE FROM charges WHERE account = ? AND time <= ?
       AND EXISTS (SELECT 1 FROM runs WHERE id = charges.run AND end_seq IS NOT NULL)`,
      ...[account, sql.now() - keep_ms],
    );
  }
}
