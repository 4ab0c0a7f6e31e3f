import { createOpenAI } from "@ai-sdk/openai";
import type { Provider } from "./provider.ts";

export const provider: Provider = {
  baseUrl: ({ url }) => url ?? "https://api.openai.com/v1",
  connect: (model, connection, { api = "responses" }) => createOpenAI(connection)[api](model),
  embedder: (model, connection) => createOpenAI(connection).embeddingModel(model),
  // With nothing stored at the provider, reasoning comes back encrypted and the journal carries it to the next turn.
  options: ({ options, api }) => ({
    openai: { strictJsonSchema: false, ...(api === "chat" ? {} : { store: false }), ...options },
  }),
  // The Responses API makes a tool strict unless told not to, and so makes every optional argument required.
  adjust: (call) => ({ ...call, tools: call.tools?.map((tool) => ({ ...tool, strict: false })) }),
  priceId: "openai",
};
