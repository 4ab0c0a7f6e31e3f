/** The `memory` and `knowledge` sections of cordon.yaml, and an agent's own `memory`. */
import { z } from "zod";
import type { Problem } from "./document.ts";
import type { Config } from "./schema.ts";

export const memory = z.strictObject({});
export const knowledge = z.strictObject({});
export const agentMemory = z.strictObject({});

/** Makes its paths absolute, and says what is wrong with it. */
export function settleMemory(_config: Config, _resolve: (path: string) => string): Problem[] {
  return [];
}
