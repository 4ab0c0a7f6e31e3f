/** An edge's condition, as an expression over `message`. */
import { quoted } from "../core/printable.ts";
import { didYouMean } from "../core/suggest.ts";
import * as format from "./format.ts";
import type { Place } from "./place.ts";
import { searchOf } from "./regex.ts";
import { quote } from "./text.ts";

export type Condition = string | boolean;

const FAILED = 'message.text.contains("==CODE EXECUTION FAILED==")';
const TRIGGERS = 'message.text.lower().contains("trigger")';
const STOPS = String.raw`regex.extract(message.text.lower(), r"verdict\s*:\s*(\w+)") in ["stop", "done"]`;

const FUNCTIONS = new Map<string, Condition>([
  ["true", true],
  ["always_false", false],
  ["code_fail", FAILED],
  ["code_pass", `!${FAILED}`],
  ["contains_keyword", TRIGGERS],
  ["not_contains_keyword", `!${TRIGGERS}`],
  ["length_greater_than_5", "size(message.text) > 5"],
  ["should_stop_loop", STOPS],
  ["need_reflection_loop", `!(${STOPS})`],
]);

export function conditionOf(given: format.Edge["condition"], place: Place): Condition {
  if (typeof given === "boolean") return given;
  if (typeof given === "string") {
    // YAML 1.1 reads these as true and false.
    if (/^(yes|on)$/i.test(given)) return true;
    if (!/^(no|off)$/i.test(given)) return named(given, place);
    place.note(`${given} is read as false, so this edge is never taken. In quotes, ChatDev takes it for true.`);
    return false;
  }
  const config = place.at("config");
  return given.type === "keyword" ? keywords(config) : named(config.read(format.named).name, config.at("name"));
}

export function both(...parts: Condition[]): Condition {
  const tests = parts.filter((part) => typeof part === "string");
  if (parts.includes(false) || tests.length === 0) return !parts.includes(false);
  return tests.map((test) => (tests.length > 1 && test.includes("||") ? `(${test})` : test)).join(" && ");
}

function named(name: string, place: Place): Condition {
  const hint = name === "false" ? " For never, write false with no quotes." : didYouMean(name, [...FUNCTIONS.keys()]);
  const advice = hint || " If it is a function of your own, use keywords here, or write the edge's `if` afterwards.";
  return FUNCTIONS.get(name) ?? place.fail(`${quoted(name)} is not a condition that Cordon knows.${advice}`);
}

function keywords(place: Place): Condition {
  const { any, none, regex, case_sensitive } = place.read(format.keyword);
  if (any.length + none.length + regex.length === 0) place.fail("a keyword condition needs any, none or regex.");
  const has = (word: string): string =>
    case_sensitive
      ? `message.text.contains(${quote(word)})`
      : `message.text.lower().contains(${quote(word.toLowerCase())})`;
  const hits = [
    ...any.map(has),
    ...regex.map((pattern, i) => `message.text.matches(${searchOf(pattern, case_sensitive, place.at("regex", i))})`),
  ];
  return both(...none.map((word) => `!${has(word)}`), hits.join(" || ") || true);
}
