import type { Sql } from "./database.ts";
import { matching, type RunFilter } from "./runs.ts";

/** What the runs that began in one period have come to so far. */
export interface Total {
  start: string;
  runs: number;
  failed: number;
  approvals: number;
  tokens: number;
  cost_usd: number;
}

export interface Periods extends Pick<RunFilter, "name" | "principal"> {
  from: number;
  /** In milliseconds. */
  length: number;
  count: number;
}

export async function totalsOf(sql: Sql, { from, length, count, ...wanted }: Periods): Promise<Total[]> {
  const { where, values } = matching(wanted);
  const sum = (field: string): string => `SUM(CAST(usage ->> '${field}' AS DOUBLE PRECISION)) AS ${field}`;
  const rows = await sql.all<Omit<Total, "start"> & { period: number }>(
    `SELECT (created_at - CAST(? AS BIGINT)) / CAST(? AS BIGINT) AS period, COUNT(*) AS runs,
            COUNT(*) FILTER (WHERE status = 'failed') AS failed, ${["approvals", "tokens", "cost_usd"].map(sum)}
     FROM runs WHERE created_at >= ? AND created_at < ? AND ${where} GROUP BY 1`,
    ...[from, length, from, from + length * count, ...values],
  );
  const found = new Map(rows.map((row) => [row.period, row]));
  return Array.from({ length: count }, (_, period) => {
    const { runs = 0, failed = 0, approvals, tokens = 0, cost_usd = 0 } = found.get(period) ?? {};
    const start = new Date(from + period * length).toISOString();
    return { start, runs, failed, approvals: approvals ?? 0, tokens, cost_usd };
  });
}
