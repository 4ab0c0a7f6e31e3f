import type { Signal } from "../core/events.ts";
import type { Decision } from "../core/run.ts";
import { seal, unseal } from "../secrets/cipher.ts";
import type { Sql } from "./database.ts";
import { wake } from "./routing.ts";
import type { StoredRun } from "./run-row.ts";

export type Mail =
  | { kind: "decision"; id: string; decision: Decision; by: string }
  | ({ kind: "signal" } & Signal)
  | { kind: "cancel"; by: string };

/** Returns false when the same wait has already been decided, or the run already asked to cancel. */
export async function post(sql: Sql, run: StoredRun, mail: Mail): Promise<boolean> {
  const id = mail.kind === "cancel" ? mail.kind : mail.id;
  // Sealed with the run's key, so that write access to the database is not enough to approve anything.
  const payload = seal(run.key, `inbox ${id}`, JSON.stringify(mail));
  const now = sql.now();
  // Mail is read in the order of its times, so no two may share one.
  const latest = await sql.get<{ time: number | null }>(
    "SELECT MAX(time) AS time FROM inbox WHERE run = ?",
    run.row.id,
  );
  const statement = "INSERT INTO inbox (run, id, time, payload) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
  const added = await sql.run(statement, run.row.id, id, Math.max(now, (latest?.time ?? 0) + 1), payload);
  await sql.run("UPDATE runs SET wake_at = ? WHERE id = ?", now, run.row.id);
  await wake(sql, run.row.id);
  return added > 0;
}

export async function readInbox(sql: Sql, run: StoredRun): Promise<Mail[]> {
  const statement = "SELECT id, payload FROM inbox WHERE run = ? ORDER BY time";
  const rows = await sql.all<{ id: string; payload: Buffer }>(statement, run.row.id);
  return rows.flatMap(({ id, payload }) => {
    try {
      return [JSON.parse(unseal(run.key, `inbox ${id}`, payload).toString()) as Mail];
    } catch {
      return [];
    }
  });
}
