import { Agent, NullConversationManager, tool } from "@strands-agents/sdk";
import { OpenAIModel } from "@strands-agents/sdk/models/openai";
import { INC, PROMPT, time, url } from "./sample.js";

const agent = new Agent({
  model: new OpenAIModel({ api: "chat", modelId: "bench", apiKey: "none", clientConfig: { baseURL: url } }),
  tools: [tool({ name: INC.name, description: INC.description, inputSchema: INC.schema, callback: INC.run })],
  // By default it drops all but the last 40 messages. The others send the whole conversation.
  conversationManager: new NullConversationManager(),
  printer: false,
});
await time(async () => String(await agent.invoke(PROMPT)));
