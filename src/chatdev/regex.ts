/** From Python's regular expressions to RE2, with one group at most: the one whose text is wanted. */
import { RE2JS } from "re2js";
import { messageOf } from "../core/errors.ts";
import { quoted } from "../core/printable.ts";
import type { RegexOptions } from "./format.ts";
import type { Place } from "./place.ts";
import { quote } from "./text.ts";

const TOKEN = new RegExp(
  [
    /\\u[\da-f]{4}|\\U[\da-f]{8}|\\x[\da-f]{2}|\\./,
    /\[\^?\]?(?:\\.|[^\]\\])*\]/,
    /\(\?#[^)]*\)|\(\?[a-z]+\)|\(\?P<\w+>|\(\?(?:<?[=!]|P=|[>(])|\(\?[a-z-]*:/,
    /\{\d*,\d*\}\??|\{\d+\}\??|./,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gis",
);
const UNSUPPORTED = /^(\\[1-9]|\(\?(<?[=!]|P=|[>(]))$/;
/** Python's classes cover all of Unicode, and RE2's only ASCII. */
const CLASSES: Record<string, string> = { w: String.raw`\pL\pN_`, d: String.raw`\p{Nd}`, s: String.raw`\s\v\pZ` };
/** RE2 does work for each count of a repeat at each character, and an expression's work is bounded. */
const LONG_REPEAT = /^\{(\d*,)?\d{3}/;
const MAX_PATTERN = 1000;
/** Python's `$` also matches before a last line break. This takes the break, so it must stay outside the wanted text. */
const END = String.raw`\n?$`;

export function needsPython({ pattern }: RegexOptions): boolean {
  return [...pattern.matchAll(TOKEN)].some(([token]) => UNSUPPORTED.test(token) || LONG_REPEAT.test(token));
}

/** The options as Python has them at the start of a pattern. */
export function flagsOf({ case_sensitive = true, multiline, dotall }: Partial<RegexOptions>): string {
  return `${case_sensitive ? "" : "i"}${multiline ? "m" : ""}${dotall ? "s" : ""}`;
}

/** The pattern as a string in an expression. */
export function patternOf(
  options: Partial<RegexOptions> & { pattern: string },
  place: Place,
  isSearch = false,
): string {
  const { pattern, group = "0" } = options;
  if (pattern.length > MAX_PATTERN) place.fail(`this pattern is over ${MAX_PATTERN} characters. Shorten it.`);
  const [lead = "", inline = ""] = /^\(\?([a-z]+)\)/.exec(pattern) ?? [];
  const flags = new Set(inline + flagsOf(options));
  // RE2 has none of these three flags. The last is Python's default.
  const isAscii = flags.delete("a");
  const isVerbose = flags.delete("x");
  flags.delete("u");
  const out: string[] = [];
  /** For each group that is open, whether it is the wanted one. */
  const open: boolean[] = [];
  let groups = 0;
  let isFound = group === "0";
  let isComment = false;
  let hasBranches = false;

  for (const [token] of pattern.slice(lead.length).matchAll(TOKEN)) {
    if (isVerbose) isComment = isComment ? token !== "\n" : token === "#";
    if (token.startsWith("(?#") || (isVerbose && (isComment || token.trim() === ""))) continue;
    if (UNSUPPORTED.test(token)) {
      place.fail(`RE2 has no look-around or back-reference, and this pattern has ${quoted(token)}. Rewrite it.`);
    }
    if (token === "(" || token.startsWith("(?P<")) {
      const isWanted = [String(++groups), token.slice(4, -1)].includes(group);
      isFound ||= isWanted;
      out.push(isWanted ? "(" : "(?:");
      open.push(isWanted);
      continue;
    }
    if (/^\(\?.*:$/.test(token)) open.push(false);
    if (token === ")") open.pop();
    hasBranches ||= token === "|" && open.length === 0;
    if (!isAscii && /^\\b$/i.test(token) && /\P{ASCII}/u.test(pattern)) {
      place.note(`RE2's ${token} knows only ASCII letters. Beside any other, write (^|\\W) or (\\W|$) in its place.`);
    }
    const isTaken = !isSearch && (group === "0" || open.includes(true));
    out.push(token === "$" && !flags.has("m") && !isTaken ? END : atomOf(token.replace(/^\{,/, "{0,"), isAscii));
  }
  if (!isFound) place.fail(`this pattern has no group ${quoted(group)}.`);
  if (out.at(-1) === "$" && !flags.has("m") && !hasBranches)
    out.splice(0, out.length, "(", ...out.slice(0, -1), ")", END);
  const translated = (flags.size > 0 ? `(?${[...flags].join("")})` : "") + out.join("");
  try {
    RE2JS.compile(translated);
  } catch (error) {
    place.fail(`RE2 cannot run this pattern: ${messageOf(error)}. Rewrite it.`);
  }
  return quote(translated);
}

/** For a pattern that is only searched for. */
export function searchOf(pattern: string, case_sensitive: boolean, place: Place): string {
  return patternOf({ pattern, case_sensitive }, place, true);
}

function atomOf(token: string, isAscii: boolean): string {
  const isSet = token.startsWith("[");
  return token.replace(/\\(u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)/gs, (whole, name: string) => {
    if (name.length > 1) return `\\x{${name.slice(1)}}`;
    const members = isAscii ? undefined : CLASSES[isSet ? name : name.toLowerCase()];
    if (members) return isSet ? members : `[${name in CLASSES ? "" : "^"}${members}]`;
    return name === "Z" ? String.raw`\z` : whole;
  });
}
