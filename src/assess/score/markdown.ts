/** An outline as GitHub's Markdown. */
import { printable, visible } from "../../core/printable.ts";
import { type Block, oneLine, type Span } from "./outline.ts";

export function toMarkdown(blocks: Block[]): string {
  return `${blocks.flatMap((block) => show(block) ?? []).join("\n\n")}\n`;
}

function show(block: Block): string | undefined {
  switch (block.kind) {
    case "heading":
      return `${"#".repeat(block.depth)} ${prose(block.text)}`;
    case "notice":
      return `> ${line([{ strong: block.text }])}`;
    case "lead":
      return line([{ strong: block.text }]);
    case "paragraph":
      return line(block.text);
    case "list":
      return block.items
        .flatMap(({ text, details = [] }) => [`- ${line(text)}`, ...details.map((each) => `  - ${line(each)}`)])
        .join("\n");
    case "table":
      return [block.head.map(prose), block.head.map(() => "---"), ...block.rows.map((row) => row.map(prose))]
        .map((cells) => `| ${cells.join(" | ")} |`)
        .join("\n");
    case "code": {
      const fence = fenceFor(block.text, 3);
      return `${fence}yaml\n${printable(block.text)}\n${fence}`;
    }
    case "chart":
      return undefined;
  }
}

/** What it starts with must not make it a list or a rule. */
function line(spans: Span[]): string {
  const shown = spans.map((span) => {
    if (typeof span === "string") return prose(span);
    return "code" in span ? code(visible(span.code)) : `**${prose(span.strong)}**`;
  });
  return shown
    .join("")
    .trim()
    .replace(/^[-+=]/, "\\$&")
    .replace(/^(\d+)([.)])/, "$1\\$2");
}

/** A bare address becomes a link, and a name after @ a mention, whatever is escaped in them. As code they do not. */
function prose(text: string): string {
  return oneLine(text).replace(/[^ |]+|\|/g, (word) =>
    /:\/\/|www\.|@/i.test(word) ? code(word) : word.replace(/[\\`*_[\]<>|&~#$]/g, "\\$&"),
  );
}

function code(text: string): string {
  const fence = fenceFor(text, 1);
  const pad = /^[` ]|[` ]$/.test(text) ? " " : "";
  return `${fence}${pad}${text}${pad}${fence}`;
}

function fenceFor(text: string, least: number): string {
  return "`".repeat(Math.max(least, ...(text.match(/`+/g) ?? []).map((run) => run.length + 1)));
}
