/** The data key of each run, and of each space of memory, wrapped by the master key. */
import { insertAll } from "./bulk.ts";
import type { Sql } from "./database.ts";

export async function wrappedRunKey(sql: Sql, run: string): Promise<Buffer | undefined> {
  return (await sql.get<{ wrapped_key: Buffer }>("SELECT wrapped_key FROM run_keys WHERE run = ?", run))?.wrapped_key;
}

export async function addRunKey(sql: Sql, run: string, wrapped: Buffer): Promise<void> {
  await sql.run("INSERT INTO run_keys (run, wrapped_key) VALUES (?, ?)", run, wrapped);
}

export async function dropRunKey(sql: Sql, run: string): Promise<void> {
  await sql.run("DELETE FROM run_keys WHERE run = ?", run);
}

export async function rewrapRunKeys(sql: Sql, rewrap: (run: string, wrapped: Buffer) => Buffer): Promise<void> {
  const rows = await sql.all<{ run: string; wrapped_key: Buffer }>("SELECT run, wrapped_key FROM run_keys");
  await sql.run("DELETE FROM run_keys");
  function* rewrapped(): Generator<{ run: string; wrapped_key: Buffer }> {
    for (const { run, wrapped_key } of rows) yield { run, wrapped_key: rewrap(run, wrapped_key) };
  }
  await insertAll(sql, "run_keys", rewrapped());
}
