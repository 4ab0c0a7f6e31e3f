/** A model's Markdown, as elements. No HTML is ever parsed, no image is loaded, and a link shows where it leads. */
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createElement, Fragment, memo, type ReactNode } from "react";
import { attempt } from "../../src/core/errors.ts";
import { printable } from "../../src/core/printable.ts";
import { Value } from "./exact.tsx";
import "./markdown.css";

/** Some texts take the parser a time that grows with the square of their length. */
const MAX_LENGTH = 50_000;
const MAX_CELLS = 30_000;
const MAX_LINK_TEXT = 1_000_000;
const WRAPPERS = { paragraph: "p", blockquote: "blockquote", strong: "strong", em: "em", del: "del" } as const;

export const Markdown = memo(({ text }: { text: string }): ReactNode => {
  // Markdown would take the stars, underscores and backslashes out of JSON.
  const isJson = typeof attempt(() => JSON.parse(text)) === "object";
  const elements = !isJson && text.length <= MAX_LENGTH && attempt(() => elementsOf(printable(text)));
  return elements ? <div className="markdown">{elements}</div> : <Value value={text} />;
});

/** A short text can stand for a vast page: rows are padded to their table's width, and one target serves many links. */
function elementsOf(text: string): ReactNode {
  const lines = text.split("\n");
  if (lines.some((line) => (line.split("|").length - 1) * lines.length > MAX_CELLS)) return undefined;
  const tokens = Lexer.lex(text);
  const uses = text.split("[").length;
  return Object.values(tokens.links).some(({ href }) => (href?.length ?? 0) * uses > MAX_LINK_TEXT)
    ? undefined
    : all(tokens);
}

function all(tokens: readonly Token[] = []): ReactNode {
  return createElement(Fragment, null, ...tokens.map((token) => one(token as MarkedToken)));
}

function one(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "paragraph":
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return createElement(WRAPPERS[token.type], null, all(token.tokens));
    case "heading":
      // It must not pass for one of the page's own.
      return <p className="heading">{all(token.tokens)}</p>;
    case "list": {
      const items = token.items.map((item) => createElement("li", null, all(item.tokens)));
      return createElement(token.ordered ? "ol" : "ul", { start: token.start || undefined }, ...items);
    }
    case "table":
      return table(token);
    case "code":
      return <Value value={token.text} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      if (token.href === `mailto:${token.raw}`) return token.raw;
      return link(token.text === token.href ? null : all(token.tokens), token.href);
    case "image":
      return link(`[image${token.text && `: ${token.text}`}]`, token.href);
    case "br":
    case "hr":
      return createElement(token.type);
    case "text":
      return token.tokens ? all(token.tokens) : token.text;
    case "escape":
      return token.text;
    case "space":
    case "def":
      return null;
    default:
      return token.raw;
  }
}

/** Only the target can be clicked, in the form in which the browser will take it. */
function link(label: ReactNode, href: string): ReactNode {
  const url = URL.parse(href);
  const isSafe = url && /^(https?|mailto):$/.test(url.protocol) && !url.username && !url.password;
  const target = isSafe ? (
    <a href={url.href} target="_blank" rel="noopener noreferrer">
      {url.href}
    </a>
  ) : (
    <code>{href}</code>
  );
  return label === null ? (
    target
  ) : (
    <>
      {label} ({target})
    </>
  );
}

function table({ header, rows }: Tokens.Table): ReactNode {
  const row = (tag: string, cells: Tokens.TableCell[]): ReactNode =>
    createElement("tr", null, ...cells.map((cell) => createElement(tag, null, all(cell.tokens))));
  return (
    <table>
      <thead>{row("th", header)}</thead>
      {createElement("tbody", null, ...rows.map((cells) => row("td", cells)))}
    </table>
  );
}
