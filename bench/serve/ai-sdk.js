import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const [baseURL, runs, turns] = process.argv.slice(2);
const write = tool({
  description: "Keep a list of steps",
  inputSchema: z.object({ todos: z.array(z.object({ content: z.string() })) }),
  execute: async ({ todos }) => `0 of ${todos.length} completed.`,
});
const model = createOpenAICompatible({ name: "bench", baseURL }).chatModel("bench");
const loop = () => generateText({ model, tools: { write }, stopWhen: stepCountIs(100), prompt: turns });

const start = performance.now();
const results = await Promise.all(Array.from({ length: Number(runs) }, loop));
const ms = performance.now() - start;
if (results.some(({ text }) => text !== `Done in ${turns}.`)) throw new Error("A loop did not finish.");
console.log(JSON.stringify({ ms, "peak MiB": process.resourceUsage().maxRSS / 1024 }));
