/** What keeps a home that has been copied to a cluster from doing again what the cluster does. */
import { CordonError } from "../../core/errors.ts";
import type { Sql } from "../database.ts";
import { recordInHome } from "../home-chain.ts";
import type { Keyring } from "../keyring.ts";
import { tablesOf } from "./tables.ts";

export interface Fence {
  moved_to: string;
  /** Null until the copy is known to have been committed. */
  moved_at: number | null;
  /** The home's last event, which records the move. Only this copy has it. */
  head_seq: number;
  head_hash: Buffer;
}

const CHANGES = ["INSERT", "UPDATE", "DELETE"];

export function fenceOf(sql: Sql): Promise<Fence | undefined> {
  return sql.get("SELECT moved_to, moved_at, head_seq, head_hash FROM home WHERE moved_to IS NOT NULL");
}

export function movedError(directory: string, { moved_to, moved_at }: Fence): CordonError {
  const back = "`cordon store copy --undo`";
  return new CordonError(
    "store",
    moved_at === null
      ? `The home ${directory} is closed, since a copy of it to ${moved_to} has begun and not finished. ` +
          `Run \`cordon store copy\` again with that store, or go back with ${back}.`
      : `The home ${directory} was moved to ${moved_to} at ${new Date(moved_at).toISOString()}, and is closed so that ` +
          "no act is done twice. Name that store in the configuration's `store`, or in CORDON_STORE_URL. " +
          `To go back, end every node of the cluster and run ${back}.`,
  );
}

/** The triggers stop a process that has the home open already. It can take no lease, and so dispatches nothing. */
export async function raiseFence(sql: Sql, keys: Keyring, to: string, by: string): Promise<Fence> {
  await recordInHome(sql, keys, { type: "home.moved", to, by });
  await sql.run("UPDATE home SET moved_to = ?", to);
  const refusal = "SELECT RAISE(ABORT, '`cordon store copy` has moved it to a cluster. End this process')";
  for (const { name, change, table } of await triggers(sql)) {
    await sql.run(`CREATE TRIGGER ${name} BEFORE ${change} ON ${table} BEGIN ${refusal}; END`);
  }
  return (await fenceOf(sql)) as Fence;
}

export async function liftFence(sql: Sql, keys: Keyring, by: string): Promise<void> {
  for (const { name } of await triggers(sql)) await sql.run(`DROP TRIGGER IF EXISTS ${name}`);
  await sql.run("UPDATE home SET moved_to = NULL, moved_at = NULL");
  await recordInHome(sql, keys, { type: "home.reopened", by });
}

/** Whatever else changes the table `home` adds an event too. */
async function triggers(sql: Sql): Promise<{ name: string; change: string; table: string }[]> {
  const tables = (await tablesOf(sql)).filter((table) => table !== "home");
  return tables.flatMap((table) => CHANGES.map((change) => ({ name: `moved_${table}_${change}`, change, table })));
}
