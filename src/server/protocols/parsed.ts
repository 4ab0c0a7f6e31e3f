import type { z } from "zod";
import { objectDocument, parseWith } from "../../config/document.ts";
import { CordonError, messageOf } from "../../core/errors.ts";

/** Throws a `usage` error that names each field which is wrong. */
export function parsed<T>(what: string, schema: z.ZodType<T>, given: unknown): T {
  try {
    return parseWith(schema, objectDocument(what, given));
  } catch (error) {
    throw new CordonError("usage", messageOf(error));
  }
}
