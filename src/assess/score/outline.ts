/** A page, before it has a format. None of its text is markup: each format escapes all of it, whoever wrote it. */
import { printable } from "../../core/printable.ts";

export type Span = string | { strong: string } | { code: string };

export interface Item {
  text: Span[];
  details?: Span[][];
}

export interface Chart {
  kind: "chart";
  title: string;
  rows: string[];
  /** Each has a value from 0 to 1 for each row. */
  series: { name: string; values: number[] }[];
}

export type Block =
  | { kind: "heading"; depth: 1 | 2 | 3 | 4; text: string }
  | { kind: "notice" | "lead" | "code"; text: string }
  | { kind: "paragraph"; text: Span[] }
  | { kind: "list"; items: Item[] }
  | { kind: "table"; head: string[]; rows: string[][] }
  /** It repeats a table, so a format may leave it out. */
  | Chart;

/** Prose that cannot begin a line of its own, command a terminal or reorder what is around it. */
export function oneLine(text: string): string {
  return printable(text.replace(/\s+/g, " "));
}

/** Every score is a whole number of fortieths, so three places show it exactly. */
export function points(score: number): string {
  return score.toFixed(3);
}
