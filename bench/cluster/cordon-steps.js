import { z } from "zod";
import { Cordon, tool } from "../../dist/index.js";

const [warming, steps] = process.argv.slice(2).map(Number);
const times = [];

async function inc({ n }) {
  times.push(performance.now());
  return n + 1;
}

const step = { tool: "inc", with: { n: "${{ previous }}" } };
const cordon = await Cordon.open({
  tools: { inc: tool({ description: "Add one", input: z.object({ n: z.number() }), effect: "read", run: inc }) },
  config: {
    version: 1,
    store: { url: { env: "DATABASE_URL" }, schema: "steps" },
    workflows: { count: { steps: { loop: warming + steps + 1, initial: 0, steps: step } } },
    limits: { tool_calls: 100_000 },
  },
});
const { output } = await cordon.run("count");
await cordon.close();
console.log(JSON.stringify({ n: output, ms: times.at(-1) - times[warming] }));
