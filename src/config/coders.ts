/** The `coders` section of cordon.yaml. */
import { z } from "zod";
import type { Problem } from "./document.ts";
import type { Config } from "./schema.ts";

export const coders = z.strictObject({});

/** Makes its paths absolute, and says what is wrong with it. */
export function settleCoders(_config: Config, _resolve: (path: string) => string): Problem[] {
  return [];
}
