import type { Sql } from "./database.ts";

const PAGE = 1000;

/** The statement's last parameter is the value of `key` to go on after. Only a page is in memory at a time. */
export async function* paged<Row>(
  sql: Pick<Sql, "all">,
  statement: string,
  key: keyof Row,
  ...values: string[]
): AsyncGenerator<Row> {
  for (let after = Number.MIN_SAFE_INTEGER; ; ) {
    const rows = await sql.all<Row>(`${statement} LIMIT ${PAGE}`, ...values, after);
    yield* rows;
    if (rows.length < PAGE) return;
    after = rows.at(-1)?.[key] as number;
  }
}
