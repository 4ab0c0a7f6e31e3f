// What every contender shares: its arguments, its one tool, and how it reports.
import { z } from "zod";

export const [url, directory, mode] = process.argv.slice(2);
export const PROMPT = "Count.";
export const INC = {
  name: "inc",
  description: "Add one",
  schema: z.object({ n: z.number() }),
  run: async ({ n }) => n + 1,
};

/** `run` resolves to the agent's answer. */
export async function time(run) {
  const start = performance.now();
  const output = await run();
  const end = performance.now();
  const peak = process.resourceUsage().maxRSS / 1024;
  console.log(JSON.stringify({ output, ms: end - start, endedAt: performance.timeOrigin + end, "peak MiB": peak }));
}
