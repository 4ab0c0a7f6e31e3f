// What every contender shares: its arguments, its one tool, and how it reports.
import { z } from "zod";

export const [url, directory, mode] = process.argv.slice(2);
let firstCall;

export const PROMPT = "Count.";
export const INC = {
  name: "inc",
  description: "Add one",
  schema: z.object({ n: z.number() }),
  async run({ n }) {
    firstCall ??= performance.now();
    return n + 1;
  },
};

/** `run` resolves to the agent's answer. Turns are timed from the first call, by when every contender has loaded all its code. */
export async function time(run) {
  const output = await run();
  const end = performance.now();
  const peak = process.resourceUsage().maxRSS / 1024;
  console.log(JSON.stringify({ output, ms: end - firstCall, endedAt: performance.timeOrigin + end, "peak MiB": peak }));
}
