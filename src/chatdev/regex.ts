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

export function needsPython({ pattern }: RegexOptions): boolean {
  return [...pattern.matchAll(TOKEN)].some(([token]) => UNSUPPORTED.test(token) || LONG_REPEAT.test(token));
}

/** The options as Python has them at the start of a pattern. */
export function flagsOf({ case_sensitive = true, multiline, dotall }: Partial<RegexOptions>): string {
  return `${case_sensitive ? "" : "i"}${multiline ? "m" : ""}${dotall ? "s" : ""}`;
}

/** The pattern as a string in an expression. */
export function patternOf(options: Partial<RegexOptions> & { pattern: string }, place: Place): string {
  const { pattern, group = "0" } = options;
  if (pattern.length > MAX_PATTERN) place.fail(`this pattern is over ${MAX_PATTERN} characters. Shorten it.`);
  const [lead = "", inline = ""] = /^\(\?([a-z]+)\)/.exec(pattern) ?? [];
  const flags = new Set(inline + flagsOf(options));
  const [isAscii, isVerbose] = [flags.delete("a"), flags.delete("x"), flags.delete("u")];
  const out: string[] = [];
  let [groups, isFound, isComment] = [0, group === "0", false];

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
    } else out.push(atomOf(token.replace(/^\{,/, "{0,"), isAscii));
  }
  if (!isFound) place.fail(`this pattern has no group ${quoted(group)}.`);
  // Python's `$` also matches before a last line break. Unless that is the end of the pattern, RE2's will do.
  if (out.at(-1) === "$" && !flags.has("m") && group !== "0") out.splice(-1, 1, String.raw`\n?$`);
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
  const isAnchored = /(?<!\\)(\\\\)*\$$/.test(pattern);
  return patternOf({ pattern: isAnchored ? `${pattern.slice(0, -1)}\\n?$` : pattern, case_sensitive }, place);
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
