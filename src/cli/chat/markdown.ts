/** Markdown for a terminal. It is a model's text, so nothing in it commands the terminal, and a link shows its target. */
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import stringWidth from "string-width";
import { attempt } from "../../core/errors.ts";
import { printable } from "../../core/printable.ts";
import type { Paint } from "../terminal.ts";
import { wrapped } from "../views/wrap.ts";

/** The lines of each block. While a text grows, only its last block can still change. */
export function markdownBlocks(text: string, width: number, paint: Paint): string[][] {
  const safe = printable(text).replaceAll("\t", "    ");
  // Nesting without end would overflow the stack.
  return attempt(() => new Page(paint).blocks(Lexer.lex(safe), width)) ?? [wrapped(safe, width, { trim: false })];
}

class Page {
  readonly #paint: Paint;
  /** Without colour, the marks that stand for it are kept. */
  readonly #isPlain: boolean;

  constructor(paint: Paint) {
    this.#paint = paint;
    this.#isPlain = paint("bold", "x") === "x";
  }

  blocks(tokens: readonly Token[], width: number): string[][] {
    return tokens.map((token) => this.#block(token as MarkedToken, width)).filter((lines) => lines.length > 0);
  }

  #block(token: MarkedToken, width: number): string[] {
    const paint = this.#paint;
    switch (token.type) {
      case "space":
      case "checkbox":
        return [];
      case "heading":
        return wrapped(
          paint("bold", `${this.#isPlain ? `${"#".repeat(token.depth)} ` : ""}${this.#inline(token.tokens)}`),
          width,
        );
      case "paragraph":
      case "text":
        return wrapped(this.#inline(token.tokens ?? [token]), width);
      case "code":
        return wrapped(token.text, width - 2, { trim: false }).map((line) => `  ${paint("cyan", line)}`);
      case "blockquote":
        return this.blocks(token.tokens, width - 2).flatMap((lines, i) =>
          [...(i > 0 ? [""] : []), ...lines].map((line) => `${paint("dim", "│")} ${line}`),
        );
      case "list":
        return token.items.flatMap((item, i) => {
          const bullet = token.ordered ? `${Number(token.start) + i}. ` : "• ";
          const mark = bullet + (item.task ? `[${item.checked ? "x" : " "}] ` : "");
          const [first = "", ...rest] = this.blocks(item.tokens, width - mark.length).flat();
          return [mark + first, ...rest.map((line) => " ".repeat(mark.length) + line)];
        });
      case "table":
        return this.#table(token, width);
      case "hr":
        return [paint("dim", "─".repeat(Math.max(1, Math.min(width, 40))))];
      default:
        return wrapped(token.raw.trimEnd(), width);
    }
  }

  /** One that is too wide becomes a list of its rows. */
  #table({ header, rows }: Tokens.Table, width: number): string[] {
    const titles = header.map(({ tokens }) => this.#paint("bold", this.#inline(tokens)));
    const body = rows.map((row) => row.map(({ tokens }) => this.#inline(tokens)));
    const widths = titles.map((_, i) => Math.max(...[titles, ...body].map((row) => stringWidth(row[i] ?? ""))));
    if (widths.reduce((sum, column) => sum + column + 2, -2) > width) {
      const record = (row: string[]): string[] => row.flatMap((cell, i) => wrapped(`${titles[i]}: ${cell}`, width));
      return body.flatMap((row, i) => [...(i > 0 ? [""] : []), ...record(row)]);
    }
    const rule = widths.map((column) => this.#paint("dim", "─".repeat(column)));
    const padded = (cell: string, i: number): string => cell + " ".repeat((widths[i] ?? 0) - stringWidth(cell));
    return [titles, rule, ...body].map((row) => row.map(padded).join("  ").trimEnd());
  }

  #inline(tokens: readonly Token[]): string {
    return tokens.map((token) => this.#span(token as MarkedToken)).join("");
  }

  #span(token: MarkedToken): string {
    const paint = this.#paint;
    switch (token.type) {
      case "strong":
        return paint("bold", this.#inline(token.tokens));
      case "em":
        return paint("italic", this.#inline(token.tokens));
      case "del":
        return this.#isPlain ? token.raw : paint("strikethrough", this.#inline(token.tokens));
      case "codespan":
        return this.#isPlain ? token.raw : paint("cyan", token.text);
      case "link":
      case "image": {
        const target = paint("underline", token.href);
        return token.text === token.href || token.href === `mailto:${token.text}`
          ? paint("underline", token.text)
          : `${this.#inline(token.tokens)} (${target})`;
      }
      case "br":
        return "\n";
      case "checkbox":
        return "";
      case "escape":
        return token.text;
      default:
        return token.raw;
    }
  }
}
