/** From the tables of a SQLite home to those of a cluster. */
import { CordonError } from "../../core/errors.ts";
import { noteObject, objectName } from "../artifacts.ts";
import type { Bucket } from "../bucket.ts";
import { insertAll } from "../bulk.ts";
import type { Database, Sql } from "../database.ts";
import type { Keyring } from "../keyring.ts";
import type { Packed } from "../packing.ts";
import { wake } from "../routing.ts";
import { keyOf, type RunRow } from "../run-row.ts";
import { type Row, rowsOf, tablesOf } from "./tables.ts";

/** Anything else is what Cordon leaves in a store by opening it or serving it. */
const DATA = {
  runs: "runs",
  memory: "memory_spaces",
  deliveries: "deliveries",
  secrets: "records WHERE kind = 'secret'",
  tokens: "records WHERE kind = 'token'",
};

type Stored = { run: string; address: string; payload: Buffer };

export async function requireEmpty(sql: Sql, name: string): Promise<void> {
  for (const [what, where] of Object.entries(DATA)) {
    if (!(await sql.get(`SELECT 1 FROM ${where} LIMIT 1`))) continue;
    const problem = `${name} has ${what} already, and two stores cannot be merged.`;
    throw new CordonError("conflict", `${problem} Nothing was copied. Name a new schema in \`store.schema\`.`);
  }
}

/** They are sealed already. Their names are the same each time, so a second try leaves nothing of the first. */
export async function uploadArtifacts(source: Database, bucket: Bucket): Promise<void> {
  const next = "SELECT * FROM artifacts WHERE (run, address) > (?, ?) ORDER BY run, address LIMIT 1";
  const after = (run: string, address: string): Promise<Stored | undefined> =>
    source.read((sql) => sql.get(next, run, address));
  for (let row = await after("", ""); row; row = await after(row.run, row.address)) {
    await bucket.put(objectName(row.address), row.payload);
  }
}

/** Replaces all that `to` holds. If it has a bucket, the artifacts must be there by now. */
export async function transfer(from: Sql, to: Sql, keys: Keyring, node: string): Promise<void> {
  const tables = (await tablesOf(from)).filter((table) => table !== "listeners");
  for (const table of tables) await to.run(`DELETE FROM ${table}`);
  async function* adapted(table: string): AsyncGenerator<Row> {
    for await (const row of rowsOf(from, table)) {
      if (table === "home") yield { ...row, moved_to: null };
      else if (table === "runs") yield await runInCluster(from, keys, row as Row & RunRow, node, to.now());
      else if (table === "artifacts" && to.bucket) {
        const { run, address, payload } = row as Stored;
        await noteObject(to, run, address, payload.length);
        yield { ...row, payload: null };
      } else yield row;
    }
  }
  for (const table of tables) await insertAll(to, table, adapted(table));
  // A conversation goes on with its view.
  await to.run(
    `UPDATE runs SET node = ? WHERE node IS NULL AND conversation IS NOT NULL AND EXISTS (
       SELECT 1 FROM runs AS earlier WHERE earlier.principal = runs.principal AND earlier.conversation = runs.conversation
       AND earlier.number < runs.number AND earlier.node IS NOT NULL)`,
    node,
  );
  for await (const { id, wake_at, driver } of rowsOf(from, "runs")) {
    if (wake_at !== null || driver !== null) await wake(to, id as string);
  }
}

/** A driver that it still names is dead, or fenced off. The run is due, as it would be once that was noticed. */
async function runInCluster(from: Sql, keys: Keyring, row: Row & RunRow, node: string, now: number): Promise<Row> {
  const orphaned = row.driver !== null && { driver: null, epoch: row.epoch + 1, wake_at: now };
  return { ...row, ...orphaned, node: (await hasStaged(from, keys, row.id)) ? node : null };
}

async function hasStaged(sql: Sql, keys: Keyring, id: string): Promise<boolean> {
  const [key, chain] = [await keyOf(sql, keys, id), keys.chain(id)];
  if (typeof key === "string") return false;
  const stages = (event: Packed): boolean => event.type === "tool.intent" && Boolean(event.stages);
  return (await chain.rows(sql)).some(
    (row) => row.types.includes("tool.intent") && chain.open<Packed>(key, row).some(stages),
  );
}
