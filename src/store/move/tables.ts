/** A SQLite store's tables, as SQLite describes them, so that a new one cannot be left behind. */
import type { Parameter, Sql } from "../database.ts";

export type Row = Record<string, Parameter>;

export async function tablesOf(sql: Sql): Promise<string[]> {
  const statement = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'";
  return (await sql.all<{ name: string }>(statement)).map(({ name }) => name);
}

/** One at a time, since a row may be megabytes. */
export async function* rowsOf(sql: Sql, table: string): AsyncGenerator<Row> {
  const described = "SELECT name, type, pk FROM pragma_table_info(?) ORDER BY pk";
  const columns = await sql.all<{ name: string; type: string; pk: number }>(described, table);
  const key = columns.filter(({ pk }) => pk > 0).map(({ name }) => name);
  // SQLite lets such a column hold a fraction, and PostgreSQL does not.
  const read = columns.map(({ name, type }) => (type === "INTEGER" ? `CAST(${name} AS INTEGER) AS ${name}` : name));
  const [from, order] = [`SELECT ${read} FROM ${table}`, `ORDER BY ${key.map((name) => `${table}.${name}`)} LIMIT 1`];
  const next = `${from} WHERE (${key}) > (${key.map(() => "?")}) ${order}`;
  for (let row = await sql.get<Row>(`${from} ${order}`); row; ) {
    const after = key.map((name) => row?.[name] as Parameter);
    yield row;
    row = await sql.get<Row>(next, ...after);
  }
}
