import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { INC, mode, PROMPT, time, url } from "./sample.js";

const options = {
  model: createOpenAICompatible({ name: "bench", baseURL: url }).chatModel("bench"),
  tools: { inc: tool({ description: INC.description, inputSchema: INC.schema, execute: INC.run }) },
  stopWhen: stepCountIs(1000),
  prompt: PROMPT,
};
await time(async () => (mode === "stream" ? streamText(options) : await generateText(options)).text);
