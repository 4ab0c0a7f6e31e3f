import { z } from "zod";
import type { ModelConfig } from "../../../config/schema.ts";
import type { Json, JsonObject } from "../../../core/json.ts";

/** One provider's format, as far as a coder may use it. */
export interface Wire {
  /** The path after `/v1/`. */
  route: string;
  /**
   * All that a request may hold. Nothing in it may make the provider fetch, run, store or look up anything, or charge
   * more than the listed price for a token.
   */
  request: z.ZodType;
  /** Those of the program's headers that are passed on. */
  headers(given: Readonly<Record<string, string>>): Record<string, string>;
  /** In tokens, if the program has named one. */
  longestReply(body: JsonObject): number | undefined;
  /** The request as it is sent, for a reply of at most `output` tokens that says what it used. */
  bounded(body: JsonObject, output: number, config: ModelConfig): JsonObject;
  /** The pieces of text in one event of a streamed reply. */
  pieces(event: JsonObject): Piece[];
}

/** `holder[field]`, if it is text, continues the pieces before it that have the same `of` and `field`. */
export interface Piece {
  of: string;
  holder: Json | undefined;
  field: string;
}

/** Taken, and not passed on. */
export const dropped = z
  .unknown()
  .transform(() => undefined)
  .optional();

/** A tool's schema or arguments, which the provider only shows to the model. */
export const opaque = z.record(z.string(), z.unknown());

/** A file that lies in the request, and that the provider need not fetch. */
export const dataUrl = z.string().regex(/^data:[\w.+-]+\/[\w.+-]+;base64,/);

export const [text, flag, amount] = [z.string().nullish(), z.boolean().nullish(), z.number().nullish()];

export const tokenCount = z.int().min(1).nullish();

export function tagged<const Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type> } & Shape, z.core.$strict> {
  return z.strictObject({ type: z.literal(type), ...shape });
}

export function textOrList(...parts: [z.ZodObject, ...z.ZodObject[]]): z.ZodType {
  return z.union([z.string(), z.array(z.discriminatedUnion("type", parts))]);
}
