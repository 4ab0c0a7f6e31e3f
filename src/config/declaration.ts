import { z } from "zod";
import { EFFECTS } from "../core/declaration.ts";
import { LABELS } from "../core/labels.ts";
import { listOf, patterns } from "./values.ts";

export const declaration = z.strictObject({
  effect: z.enum(EFFECTS).optional().describe("What a call does to the world; act by default."),
  returns: listOf(z.enum(LABELS)).optional().describe("Labels on the result; both by default."),
  content: patterns.optional().describe("Arguments that are only payload. All others are destinations."),
  trusted: patterns.optional().describe('Fields of the result that no outsider can write; "**" for all.'),
  idempotent: z.boolean().optional().describe("An interrupted call may be repeated without asking."),
});
