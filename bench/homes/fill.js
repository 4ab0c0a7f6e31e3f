import { join } from "node:path";
import { z } from "zod";
import { Cordon, tool } from "../../dist/index.js";
import { scratch } from "../scratch.js";

const AT_ONCE = 200;

export const MOST_RUNS = Number(process.env.CORDON_BENCH_RUNS ?? 100_000);

let large;

/** It takes minutes to make, so the benchmarks of one command share it. */
export function largeHome() {
  large ??= homeWith(MOST_RUNS);
  return large;
}

/** Its runs each make one call. */
export async function homeWith(count) {
  const home = join(scratch(), "home");
  const inc = tool({
    description: "Add one",
    input: z.object({ n: z.number() }),
    effect: "read",
    run: ({ n }) => n + 1,
  });
  const config = { version: 1, workflows: { add: { steps: { tool: "inc", with: { n: 1 } } } } };
  const cordon = await Cordon.open({ home, config, tools: { inc } });
  let [left, last] = [count, undefined];
  const lane = async () => {
    while (left-- > 0) {
      last = await cordon.run("add");
      if (last.output !== 2) throw new Error(JSON.stringify(last));
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane)).finally(() => cordon.close());
  return { home, count, last: last.id };
}
