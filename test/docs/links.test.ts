import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { CLONE, PAGES } from "./pages.ts";

/** As GitHub makes them. */
const anchorsOf = ({ tokens }) =>
  tokens
    .filter(({ type }) => type === "heading")
    .map(({ text }) =>
      text
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, "")
        .replaceAll(" ", "-"),
    );

const linksOf = ({ path, tokens }) =>
  tokens
    .filter(({ type, href }) => (type === "link" || type === "image") && !/^[a-z]+:/.test(href))
    .map(({ href }) => {
      const [file, anchor] = href.split("#");
      return { from: path, target: file ? posix.join(path, "..", file) : path, anchor };
    });

test("every relative link leads to a file, and to a heading that it has", () => {
  const anchors = new Map(PAGES.map((page) => [page.path, anchorsOf(page)]));
  const isBroken = ({ target, anchor }) =>
    !existsSync(join(CLONE, target)) || (anchor && !anchors.get(target)?.includes(anchor));
  expect(PAGES.flatMap(linksOf).filter(isBroken)).toEqual([]);
});

test("the manual's map has every page", () => {
  const mapped = linksOf(PAGES.find(({ path }) => path === "docs/README.md")).map(({ target }) => target);
  const unmapped = PAGES.map(({ path }) => path).filter((path) => path.startsWith("docs/") && !mapped.includes(path));
  expect(unmapped).toEqual(["docs/README.md"]);
});
