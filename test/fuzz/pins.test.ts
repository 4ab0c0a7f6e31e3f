/** Whatever a pattern lets through must be what the operator meant, to any reader of it. */
import { posix } from "node:path";
import { parse } from "node:url";
import fc from "fast-check";
import { expect, test } from "vitest";
import { matchesPattern } from "../../src/gate/pattern.ts";

const SETTINGS = { seed: 1, numRuns: process.env.CORDON_TEST_THOROUGH ? 200_000 : 3000 };

const PIECES = [
  ...[
    "example.com",
    "evil.test",
    "docs",
    "src",
    "ada",
    "https://",
    "file:",
    "C:",
    ".",
    "..",
    "./",
    "/",
    "/",
    "/../",
    "//",
    "\\",
  ],
  ...["@", ":", ":443", "#", "?", ";", ",", "*", "**", "~", "<", ">", '"', "(", "[", "!", "%", " ", "\t", "\n", "\0"],
  ...["%2e", "%2E%2e", "%2f", "%5c", "%25", "%252e", "%40", "%00", "%09", "%20", "%3b"],
  ...[
    "\uFF20",
    "\uFF0F",
    "\uFF0E",
    "\uFF3C",
    "\u2025",
    "\u3002",
    "\u037E",
    "\u2100",
    "\u00AD",
    "\u200B",
    "\u202E",
    "\uD800",
  ],
];
const junk = fc.array(fc.constantFrom(...PIECES), { maxLength: 4 }).map((pieces) => pieces.join(""));

/** These parts, with junk at some of the places before, between and after them. */
const around = (...parts) =>
  fc
    .tuple(
      ...[...parts, ""].map(() => fc.oneof({ arbitrary: fc.constant(""), weight: 3 }, { arbitrary: junk, weight: 1 })),
    )
    .map((extras) => extras.map((extra, i) => extra + (parts[i] ?? "")).join(""));

function whateverMatches(pattern, values, check) {
  let matched = 0;
  const property = fc.property(values, (value) => {
    if (!matchesPattern(pattern, value)) return;
    matched++;
    check(value);
  });
  fc.assert(property, SETTINGS);
  expect(matched).toBeGreaterThan(SETTINGS.numRuns / 10);
}

test("an address is one address at that domain, also once it is normalised", () => {
  whateverMatches("*@example.com", around("ada", "@", "example.com"), (value) => {
    expect(value.normalize("NFKC").replace(/^\.\//, "")).toMatch(/^[^\s@,;:<>/\\]*@example\.com$/);
  });
});

test("a URL is on that host and under that path, to two parsers and to a server that decodes it", () => {
  const urls = around("https://", "a", ".example.com", "/docs/", "a");
  whateverMatches("https://*.example.com/docs/**", urls, (value) => {
    const url = new URL(value);
    for (const { hostname, search } of [url, parse(value)]) {
      expect([hostname, search?.replace("?", "") ?? ""]).toEqual([expect.stringMatching(/\.example\.com$/), ""]);
    }
    const decoded = unescape(url.pathname)
      .replaceAll("\\", "/")
      .replace(/;[^/]*/g, "");
    expect(`${posix.normalize(decoded)}/`).toMatch(/^\/docs\//);
  });
});

test("a path stays in that folder", () => {
  whateverMatches("src/**", around("src", "/", "a"), (value) => {
    for (const path of [value, value.normalize("NFKC")])
      expect(`${posix.resolve("/work", path)}/`).toMatch(/^\/work\/src\//);
  });
});

test("any pattern gives an answer on any value", () => {
  const text = fc.oneof(around("https://", "*", "/", "**"), around("*"), fc.string({ unit: "binary" }));
  fc.assert(
    fc.property(text, text, (pattern, value) => typeof matchesPattern(pattern, value) === "boolean"),
    SETTINGS,
  );
});
