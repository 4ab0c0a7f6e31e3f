import { Agent, OpenAIChatCompletionsModel, run, setTracingDisabled, tool } from "@openai/agents";
import OpenAI from "openai";
import { INC, PROMPT, time, url } from "./sample.js";

// It would send traces to OpenAI.
setTracingDisabled(true);
const agent = new Agent({
  name: "counter",
  model: new OpenAIChatCompletionsModel(new OpenAI({ apiKey: "none", baseURL: url }), "bench"),
  tools: [tool({ name: INC.name, description: INC.description, parameters: INC.schema, execute: INC.run })],
});
await time(async () => (await run(agent, PROMPT, { maxTurns: 1000 })).finalOutput);
