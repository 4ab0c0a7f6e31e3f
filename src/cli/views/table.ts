import { stripVTControlCharacters } from "node:util";
import type { Paint } from "../terminal.ts";

type Row = readonly string[];

/** Rows with their columns lined up. */
export function table(rows: readonly Row[], indent = ""): string {
  const width = (cell = ""): number => stripVTControlCharacters(cell).length;
  const widths: number[] = [];
  for (const row of rows) for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, width(cell));
  const padded = (cell: string, i: number): string => cell + " ".repeat((widths[i] ?? 0) - width(cell));
  return rows.map((row) => (indent + row.map(padded).join("  ")).trimEnd()).join("\n");
}

export function titledTable(titles: Row, rows: readonly Row[], paint: Paint): string {
  return table([titles.map((title) => paint("dim", title)), ...rows]);
}
