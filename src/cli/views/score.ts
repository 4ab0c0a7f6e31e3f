import { type Block, oneLine, type Span } from "../../assess/score/outline.ts";
import { printable, visible } from "../../core/printable.ts";
import type { Paint } from "../terminal.ts";
import { table } from "./table.ts";
import { wrapped } from "./wrap.ts";

/** Only headings reach the margin, so nothing that a card says can pass for one. */
export function showScore(blocks: Block[], paint: Paint, width: number): string {
  const hang = (first: string, text: string): string =>
    wrapped(text, width - first.length)
      .map((part, i) => (i === 0 ? first : " ".repeat(first.length)) + part)
      .join("\n");
  const span = (each: Span): string => {
    if (typeof each === "string") return oneLine(each);
    return "code" in each ? paint("cyan", visible(each.code)) : paint("bold", oneLine(each.strong));
  };
  const line = (first: string, spans: Span[]): string => hang(first, spans.map(span).join(""));

  const show = (block: Block): string | undefined => {
    switch (block.kind) {
      case "heading": {
        const [first, ...rest] = wrapped(oneLine(block.text), width - 2);
        const text = `${block.depth > 2 ? "  " : ""}${[first, ...rest].join("\n  ")}`;
        return paint(block.depth === 4 ? "underline" : "bold", text);
      }
      case "notice":
        return hang("  ", paint("yellow", oneLine(block.text)));
      case "lead":
        return line("  ", [{ strong: block.text }]);
      case "paragraph":
        return line("  ", block.text);
      case "list":
        return block.items
          .flatMap(({ text, details = [] }) => [line("  - ", text), ...details.map((each) => line("      ", each))])
          .join("\n");
      case "table": {
        const head = block.head.map((cell) => paint("dim", oneLine(cell)));
        return table([head, ...block.rows.map((row) => row.map(oneLine))], "  ");
      }
      case "code":
        return printable(block.text).replace(/^/gm, "    ");
      case "chart":
        return undefined;
    }
  };
  return blocks.flatMap((block) => show(block) ?? []).join("\n\n");
}
