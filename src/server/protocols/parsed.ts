import type { z } from "zod";
import { CordonError } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { parseGiven } from "../../runtime/usage.ts";

/** An error is worded for every key that is wrong, which takes a while. */
const MAX_KEYS = 1000;

/** Throws a `usage` error that names each field which is wrong. */
export function parsed<T>(what: string, schema: z.ZodType<T>, given: unknown): T {
  if (!isObject(given) || Object.keys(given).length > MAX_KEYS) {
    throw new CordonError("usage", `${what} must be an object, with ${MAX_KEYS} keys at most.`);
  }
  return parseGiven(schema, given, what);
}
