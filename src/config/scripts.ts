/** The `code` section of cordon.yaml. */
import { z } from "zod";
import { duration, size } from "./values.ts";

export const scriptLimits = z.strictObject({
  memory: size("16MiB", "1GiB").prefault("64MiB").describe("The memory of one script."),
  time: duration("1h").prefault("30s").describe("Computing time; waiting for a call does not count."),
  calls: z
    .int()
    .min(0)
    .max(100_000)
    .default(100)
    .describe("Tool calls of one script. They count in limits.tool_calls too."),
});

export type ScriptLimits = z.output<typeof scriptLimits>;
