/** What one literal or pattern in a pin matches. The value is assumed to be chosen by an attacker. */
import { posix } from "node:path";
import { matchSequence, matchWildcard } from "../core/wildcard.ts";

/** With these barred, `*@example.com` is one address, and cannot be a list that ends in one. */
const SEPARATOR = /[\s\p{Cc}@,;:/\\<>?#\u2044]/u;

const URL_START = /^[a-z][a-z\d+.-]*:\/\//i;
/** Parsers disagree about where a host ends that holds anything else, such as `evil.com%2e.example.com`. */
const PLAIN_HOST = /^[^/]+\/\/[\p{L}\p{M}\p{N}_.:[\]-]+([/?#]|$)/u;
const MAX_VALUE_LENGTH = 8192;

export function matchesPattern(pattern: string, value: string): boolean {
  if (value === pattern && !pattern.includes("*")) return true;
  if (value.length > MAX_VALUE_LENGTH) return false;
  // A tool may fold look-alikes, such as a full-width `@` or `..`, into the plain characters.
  return matchesText(pattern, value) && matchesText(pattern.normalize("NFKC"), value.normalize("NFKC"));
}

function matchesText(pattern: string, value: string): boolean {
  if (URL_START.test(pattern)) return matchesUrl(pattern, value);
  if (pattern.includes("/") || pattern === "**") return matchesPath(pattern, value);
  return value !== ".." && matchWildcard(pattern, value.replace(/^\.\//, ""), SEPARATOR);
}

function matchesUrl(pattern: string, value: string): boolean {
  const takesQuery = pattern.endsWith("?**");
  const [wanted, url] = [parseUrl(takesQuery ? pattern.slice(0, -3) : pattern), parseUrl(value)];
  // Parsers disagree about backslashes and blanks, and servers about encoded slashes and `..;`.
  if (!wanted || !url || /[\\\s\p{Cc}]/u.test(value)) return false;
  if (url.host !== "" && !PLAIN_HOST.test(value)) return false;
  if (/%2f|%5c|%25(2e|2f|5c)|\/(\.|%2e){2}(;|%3b)/i.test(url.pathname)) return false;
  const isLiteralQuery = !pattern.includes("*") && url.search === wanted.search;
  return (
    url.protocol === wanted.protocol &&
    url.port === wanted.port &&
    matchWildcard(wanted.hostname, url.hostname, SEPARATOR) &&
    matchesSegments(wanted.pathname, url.pathname) &&
    (takesQuery || isLiteralQuery || (url.search === "" && wanted.search === ""))
  );
}

/** Not with `URL.canParse`: once Node 20 has optimised a call to that, it refuses letters such as ü. */
function parseUrl(text: string): URL | null {
  return URL_START.test(text) ? URL.parse(text) : null;
}

function matchesPath(pattern: string, value: string): boolean {
  if (
    /[\\\p{Cc}]/u.test(value) ||
    URL_START.test(value) ||
    /^(~|[a-z]:)/i.test(value) !== /^(~|[a-z]:)/i.test(pattern)
  ) {
    return false;
  }
  // To a tool that reads it as host and path, `evil.com/../good.com/x` is not `good.com/x`.
  const [first = "", ...rest] = value.replace(/^(\.\/+)+/, "").split(/\/+/);
  if (first !== "" && posix.normalize(rest.join("/") || ".").split("/")[0] === "..") return false;
  return (
    posix.isAbsolute(pattern) === posix.isAbsolute(value) &&
    matchesSegments(posix.normalize(pattern), posix.normalize(value))
  );
}

function matchesSegments(pattern: string, path: string): boolean {
  return matchSequence(pattern.split("/"), path.split("/"), {
    isWildcard: (segment) => segment === "**",
    spans: (segment) => segment !== "..",
    equals: (wanted, segment) => (segment === ".." ? wanted === ".." : matchWildcard(wanted, segment, SEPARATOR)),
  });
}
