/** The `packs` section of cordon.yaml: what the operator says about each pack. */
import { z } from "zod";
import { httpUrl, listOf, name } from "../values.ts";

/** Beside the configuration. Each pack's files are in a folder of its name. */
export const PACKS_FOLDER = "cordon.packs";

export const packDigest = z.string().regex(/^sha256-[\da-f]{64}$/, "must be a digest, as `cordon pack list` shows it.");

export const packEntry = z.lazy(() =>
  z.strictObject({
    source: z.string().min(1).describe("Where `cordon pack update` gets it. Nothing else does."),
    registry: httpUrl.optional().describe("For an npm: source; registry.npmjs.org by default."),
    grant: listOf(z.string().min(1))
      .default([])
      .describe("The tools that it may use, as names or patterns, and your agents and workflows by name."),
    models: z
      .record(name, name)
      .default({})
      .describe("An entry of `models` for each that it names; default otherwise."),
    publisher: z
      .string()
      .regex(/^did:key:z\w{47}$/, "must be the did:key of an Ed25519 key.")
      .optional()
      .describe("Who must have signed it."),
    vouch: packDigest.optional().describe("While this is its digest, its text counts as your own."),
  }),
);

export type PackEntry = z.output<typeof packEntry>;
export type PackEntryInput = z.input<typeof packEntry>;

/** The pack that `PACK.NAME` is from. The configuration's own names have no dot. */
export function packOf(entry: string): string | undefined {
  return entry.includes(".") ? entry.slice(0, entry.indexOf(".")) : undefined;
}
