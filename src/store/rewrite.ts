import type { Sql } from "./database.ts";

/** When SQLite moves a row between pages, it can leave a copy that deleting the row does not reach. This zeroes those. */
export async function rewrite(sql: Sql, table: string): Promise<void> {
  if (!sql.leavesCopies) return;
  await sql.run(`CREATE TEMPORARY TABLE kept AS SELECT * FROM ${table}`);
  await sql.run(`DELETE FROM ${table}`);
  await sql.run(`INSERT INTO ${table} SELECT * FROM kept`);
  await sql.run("DROP TABLE kept");
}
