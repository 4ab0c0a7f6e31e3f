import { z } from "zod";
import { Cordon, tool } from "../../dist/index.js";

const AT_ONCE = 200;

/** Adds runs that each make one call, and resolves to the id of the last. */
export async function fill(home, count) {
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
  return last.id;
}
