import type { ReactNode } from "react";
import type { Json } from "../../src/core/json.ts";
import { UNSEEN } from "../../src/core/printable.ts";

/** Runs of them are one mark, so that a megabyte of them is not a million elements. */
const RUN = new RegExp(`((?:${UNSEEN.source})+)`, "u");
const RUN_IN_LINES = new RegExp(`((?:(?![\\n\\t])${UNSEEN.source})+)`, "u");
const MOST_MARKS = 1000;

/** Someone else's text, with every character that could hide or reorder something spelt out. */
export function Exact({ text, lines = false }: { text: string; lines?: boolean }): ReactNode {
  const parts = text.split(lines ? RUN_IN_LINES : RUN);
  const mark = (part: string, i: number): ReactNode =>
    i < 2 * MOST_MARKS ? <mark key={i}>{spelt(part)}</mark> : `⟨${spelt(part)}⟩`;
  return <bdi className="exact">{parts.map((part, i) => (i % 2 === 1 ? mark(part, i) : part))}</bdi>;
}

function spelt(characters: string): string {
  const code = (each: string): string => `U+${each.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  return Array.from(characters, code).join(" ");
}

/** Text as it is, and anything else as JSON. */
export function Value({ value }: { value: Json | undefined }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and the keyboard must be able to do that.
    <pre className="value" tabIndex={0}>
      <Exact lines text={typeof value === "string" ? value : JSON.stringify(value ?? null, null, 2)} />
    </pre>
  );
}
