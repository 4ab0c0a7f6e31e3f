/** The manual as data. CONTRIBUTING.md says what the words after a block's language mean. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { marked } from "marked";

export const CLONE = fileURLToPath(new URL("../..", import.meta.url));

const inDocs = readdirSync(join(CLONE, "docs"), { recursive: true }).filter((name) => name.endsWith(".md"));

export const PAGES = ["README.md", "CONTRIBUTING.md", "SECURITY.md", "examples/README.md"]
  .concat(inDocs.map((name) => `docs/${name}`))
  .map((path) => {
    const source = readFileSync(join(CLONE, path), "utf8");
    const tokens = [];
    marked.walkTokens(marked.lexer(source), (token) => void tokens.push(token));
    return { path, tokens };
  });

/** Every fenced block, as `{ page, name, language, marks, text }`. */
export const BLOCKS = PAGES.flatMap(({ path, tokens }) =>
  tokens
    .filter(({ type }) => type === "code")
    .map(({ lang = "", text }) => {
      const [language, ...words] = lang.split(" ");
      const marks = Object.fromEntries(words.map((word) => word.split("=")).map(([key, value = true]) => [key, value]));
      return { page: path, name: `${path}: ${text.split("\n")[0].slice(0, 60)}`, language, marks, text };
    }),
);

/** The commands of a `console` block, each with the output that is shown for it. */
export function exchangesOf(text) {
  return [...`${text}\n`.matchAll(/^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)/gm)].map(([, command, shown]) => ({
    command,
    shown,
  }));
}

/**
 * The first line of `shown` that the output lacks, if any. Lines must come in order, and others may come between them.
 * `…` stands for any text, and a run of spaces for any other.
 */
export function missingLine(shown, output) {
  const linesOf = (text) => text.split("\n").map((line) => line.trim().replace(/ +/g, " "));
  const left = linesOf(output);
  return linesOf(shown)
    .filter(Boolean)
    .find((line) => {
      const pattern = new RegExp(`^${line.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("…", ".*")}$`);
      return left.splice(0, left.findIndex((it) => pattern.test(it)) + 1).length === 0;
    });
}
