import { randomBytes } from "node:crypto";
import { z } from "zod";
import { Cordon, tool } from "../../dist/index.js";
import { scratch } from "../scratch.js";

const home = scratch();

/** A turn's time is the mean of the 200 around it, so that it has its share of compactions. */
const figures = {};
let began;
function measure(n) {
  for (const turn of [200, 2000]) {
    if (n === turn - 100) began = performance.now();
    if (n === turn + 100) figures[`ms a turn at ${turn}`] = (performance.now() - began) / 200;
    if (n !== turn) continue;
    const before = performance.now();
    figures[`resident MiB at ${turn}`] = process.memoryUsage.rss() / 2 ** 20;
    globalThis.gc();
    figures[`live heap MiB at ${turn}`] = process.memoryUsage().heapUsed / 2 ** 20;
    began += performance.now() - before;
  }
}

const page = tool({
  description: "Read a page",
  input: z.object({ n: z.number() }),
  effect: "read",
  run({ n }) {
    measure(n);
    return `${n}: ${randomBytes(400).toString("hex").replace(/.{4}/g, "$& ")}`;
  },
});
const model = { provider: "openai-compatible", model: "bench", url: process.argv[2], context_window: 32_000 };
const cordon = await Cordon.open({
  home,
  tools: { page },
  config: {
    version: 1,
    models: { default: { ...model, price: { input: 0, output: 0 } } },
    agents: { reader: { tools: ["page"] } },
    limits: { turns: 10_000, tool_calls: 10_000, tokens: 1_000_000_000 },
  },
});
const { output, usage } = await cordon.run("reader", { prompt: "Read." });
await cordon.close();
console.log(JSON.stringify({ output, ...figures, compactions: usage.turns - usage.tool_calls - 1 }));
