/** Checks on what a caller gives. What fails one is the caller's mistake, and not the configuration's. */
import type { z } from "zod";
import { objectDocument, parseWith } from "../config/document.ts";
import { CordonError, messageOf } from "../core/errors.ts";
import { didYouMean } from "../core/suggest.ts";

/** Throws a `usage` error with a line for each field that is wrong. Each begins with `what`, if that is given. */
export function parseGiven<S extends z.ZodType>(schema: S, given: unknown, what = ""): z.output<S> {
  try {
    return parseWith(schema, objectDocument(what, given));
  } catch (error) {
    throw new CordonError("usage", messageOf(error).replace(/^: /gm, ""));
  }
}

/** A misspelt name would leave the real input trusted. */
export function requireKnownMarks(marked: readonly string[], known: readonly string[]): void {
  const stray = marked.find((name) => !known.includes(name));
  if (stray === undefined) return;
  throw new CordonError("usage", `"${stray}" is marked untrusted, but is not an input.${didYouMean(stray, known)}`);
}
