import { Cordon, tool } from "../../dist/index.js";
import { directory, INC, mode, PROMPT, time, url } from "./sample.js";

const cordon = await Cordon.open({
  home: directory,
  tools: { inc: tool({ description: INC.description, input: INC.schema, effect: "read", run: INC.run }) },
  onEvent: mode === "stream" ? () => {} : undefined,
  config: {
    version: 1,
    models: { default: { provider: "openai-compatible", model: "bench", url, price: { input: 0.1, output: 0.1 } } },
    agents: { counter: { tools: ["inc"] } },
    limits: { turns: 1000, tool_calls: 1000, tokens: 100_000_000 },
  },
});
await time(async () => (await cordon.run("counter", { prompt: PROMPT })).output);
await cordon.close();
