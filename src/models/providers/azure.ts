import { createAzure } from "@ai-sdk/azure";
import { provider as openai } from "./openai.ts";
import type { Provider } from "./provider.ts";

export const provider: Provider = {
  // The portal shows a resource's endpoint with no path.
  baseUrl: ({ url = "" }) => (new URL(url).pathname === "/" ? new URL("/openai/v1", url).href : url),
  connect: (model, connection, { api = "responses" }) => createAzure(connection)[api](model),
  embedder: (model, connection) => createAzure(connection).embeddingModel(model),
  options: (config) => {
    const { openai: options = {} } = openai.options(config);
    return { openai: options, azure: options };
  },
  adjust: openai.adjust,
  priceId: "azure",
};
