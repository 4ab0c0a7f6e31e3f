import { type AmazonBedrockProvider, createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import type { ModelConfig } from "../../config/schema.ts";
import { isObject } from "../../core/json.ts";
import type { Connection, Provider } from "./provider.ts";

/** A model that cannot cache refuses a request that has a cache point. */
const CACHES = /amazon\.nova|anthropic\.claude-(3-7|3-5-haiku|[a-z]+-[4-9])/;
/** The SDK gets JSON by forcing a call, which most other models refuse. */
const TAKES_SCHEMA = /amazon\.nova|anthropic\./;

export const provider: Provider = {
  baseUrl: ({ url, region }) => url ?? `https://bedrock-runtime.${region}.amazonaws.com`,
  connect: (model, connection, config) => clientOf(connection, config).languageModel(model),
  embedder: (model, connection, config) => clientOf(connection, config).embeddingModel(model),
  options: ({ options }) => ({ bedrock: options }),
  // Converse cannot forbid calls. Asked to, the SDK drops the tools, and every call and result in the history with them.
  adjust: (call, model) => ({
    ...call,
    toolChoice: undefined,
    responseFormat: TAKES_SCHEMA.test(model) ? call.responseFormat : undefined,
  }),
  thinkingBudget: ({ reasoningConfig: thinking }, model) =>
    isObject(thinking) && thinking.type === "enabled" && /anthropic|application-inference-profile/.test(model)
      ? Number(thinking.budgetTokens) || 0
      : 0,
  cacheMark: (model) => (CACHES.test(model) ? { bedrock: { cachePoint: { type: "default" } } } : undefined),
  priceId: "aws",
};

function clientOf({ aws, apiKey, ...connection }: Connection, { region }: ModelConfig): AmazonBedrockProvider {
  return createAmazonBedrock({
    ...connection,
    region,
    ...(aws ? { apiKey: "", credentialProvider: async () => aws } : { apiKey: apiKey || "none" }),
  });
}
