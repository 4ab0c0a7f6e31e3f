import type { z } from "zod";
import { CordonError } from "../core/errors.ts";
import { showPath } from "../core/fields.ts";
import type { JsonObject, Path } from "../core/json.ts";
import { visible } from "../core/printable.ts";
import { didYouMean } from "../core/suggest.ts";

/** Data from the operator, and a way to point at any part of it. */
export interface Document {
  value: unknown;
  /** `file:line:column` of the value at `path`, or of its key. */
  where(path: Path, part?: "key" | "value"): string;
}

export interface Problem {
  path: Path;
  message: string;
  part?: "key";
}

const MAX_PROBLEMS = 20;

export function objectDocument(name: string, value: unknown): Document {
  return { value, where: () => name };
}

/** One line for each problem, in the order of the file. A stranger's key cannot add a line of its own. */
export function refuse(document: Document, problems: readonly Problem[]): CordonError {
  const lines = problems
    .slice(0, MAX_PROBLEMS)
    .map(({ path, part, message }) => ({ where: document.where(path, part), message }))
    .sort((a, b) => a.where.localeCompare(b.where, "en", { numeric: true }))
    .map(({ where, message }) => visible(`${where}: ${message}`));
  if (problems.length > MAX_PROBLEMS) lines.push(`…and ${problems.length - MAX_PROBLEMS} more.`);
  return new CordonError("config", lines.join("\n"));
}

/** Validates a document, and reports everything that is wrong with it at once. */
export function parseWith<S extends z.ZodType>(schema: S, document: Document): z.output<S> {
  // A document is parsed once, so generating a parser for it would cost more than it saves.
  const result = schema.safeParse(document.value, { error: explain, jitless: true });
  if (result.success) return result.data;
  // Of several complaints about one value, the last is the most particular.
  const problems = result.error.issues.flatMap(problemsOf).map((p) => [JSON.stringify(p.path), p] as const);
  throw refuse(document, [...new Map(problems).values()]);
}

const KINDS: Record<string, string> = {
  array: "a list",
  object: "a mapping",
  record: "a mapping",
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
};

/** Never repeats a value that was meant to be free text: it could be a pasted secret. */
function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is required.";
  switch (issue.code) {
    case "unrecognized_keys": {
      const known = Object.keys((issue.inst as z.ZodObject).shape);
      const describe = (key: string): [name: string, hint: string] => {
        const guess = didYouMean(key, known);
        // To YAML, a secret pasted between braces is a key with no value.
        const isNamed = guess !== "" || (issue.input as JsonObject)[key] !== null;
        return [isNamed ? ` "${key}"` : "", guess || ` The keys here are ${known.join(", ")}.`];
      };
      // Only here is the schema at hand, and only text gets from here to `problemsOf`, which makes a problem of each key.
      return JSON.stringify(issue.keys.slice(0, MAX_PROBLEMS).map(describe));
    }
    case "invalid_type": {
      const kind = KINDS[issue.expected] ?? issue.expected;
      if (issue.input === null) return `must be ${kind}, but is empty.`;
      return `must be ${kind}.${adviceOnType(issue.expected, issue.input)}`;
    }
    case "invalid_value": {
      const choices = issue.values.map(String);
      if (typeof issue.input === "string" && choices.includes(issue.input)) return "must not be in quotes.";
      if (choices.length === 1) return `must be ${choices}.`;
      const hint = typeof issue.input === "string" ? didYouMean(issue.input, choices) : "";
      return `must be one of ${choices.join(", ")}.${hint}`;
    }
    case "invalid_union":
      return "must be a value that JSON can hold.";
    case "too_big":
      return `must be at most ${issue.maximum}.`;
    case "too_small":
      return issue.origin === "number" ? `must be at least ${issue.minimum}.` : "must not be empty.";
    default:
      return undefined;
  }
}

function adviceOnType(expected: string, given: unknown): string {
  if (expected === "string") return typeof given === "object" ? "" : " Put it in quotes.";
  if (typeof given !== "string") return "";
  if (given.startsWith("${")) return " Nothing is filled in here, so write the value itself.";
  return expected === "number" && /\d/.test(given) ? " Write only its digits, with no quotes, unit or comma." : "";
}

function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path as Path;
  const name = showPath(path) || "the file";
  if (issue.code === "unrecognized_keys") {
    const described: [name: string, hint: string][] = JSON.parse(issue.message);
    return issue.keys.map((key, i) => {
      const [shown = "", hint = ""] = described[i] ?? [];
      const message = `unknown key${shown}${path.length > 0 ? ` in ${name}` : ""}.${hint}`;
      return { path: [...path, key], part: "key", message };
    });
  }
  if (issue.code === "invalid_key") return [{ path, part: "key", message: `${name} ${issue.issues[0]?.message}` }];
  if (issue.code === "invalid_union") {
    // Where the value has the type of just one alternative, that alternative's complaints are the useful ones.
    const entered = issue.errors.filter((all) => all.some((e) => e.path.length > 0));
    const near = entered.length > 0 ? entered : issue.errors.filter((all) => !all.some(isWrongType));
    if (near.length === 1) return near.flat().flatMap((e) => problemsOf({ ...e, path: [...path, ...e.path] }));
  }
  return [{ path, message: `${name} ${issue.message}` }];
}

function isWrongType(issue: z.core.$ZodIssue): boolean {
  return issue.code === "invalid_type" || (issue.code === "invalid_union" && issue.errors.flat().every(isWrongType));
}
