import type { Parameter, Sql } from "./database.ts";

const ROWS_A_STATEMENT = 100;
const BYTES_HELD = 4 * 2 ** 20;

/** Inserts any number of rows, with few round trips and few of them in memory. Each has the columns of the first. */
export async function insertAll(
  sql: Sql,
  table: string,
  rows: AsyncIterable<Record<string, Parameter>> | Iterable<Record<string, Parameter>>,
): Promise<void> {
  let [columns, held, bytes] = [[] as string[], [] as Parameter[][], 0];
  const insert = (some: Parameter[][]): Promise<number> => {
    const places = some.map(() => `(${columns.map(() => "?")})`);
    return sql.run(`INSERT INTO ${table} (${columns}) VALUES ${places}`, ...some.flat());
  };
  const flush = async (): Promise<void> => {
    // Every statement is prepared and kept, so there are only two shapes.
    if (held.length === ROWS_A_STATEMENT) await insert(held);
    else for (const values of held) await insert([values]);
    [held, bytes] = [[], 0];
  };
  for await (const row of rows) {
    if (columns.length === 0) columns = Object.keys(row);
    const values = columns.map((column) => row[column] ?? null);
    held.push(values);
    for (const value of values) if (Buffer.isBuffer(value)) bytes += value.length;
    if (held.length === ROWS_A_STATEMENT || bytes > BYTES_HELD) await flush();
  }
  await flush();
}
