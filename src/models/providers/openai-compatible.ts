import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { Provider } from "./provider.ts";

export const provider: Provider = {
  baseUrl: ({ url }) => url as string,
  connect: (model, connection) =>
    createOpenAICompatible({
      ...connection,
      name: "compatible",
      includeUsage: true,
      supportsStructuredOutputs: true,
    }).chatModel(model),
  embedder: (model, connection) => createOpenAICompatible({ ...connection, name: "compatible" }).embeddingModel(model),
  // Strict mode refuses most ordinary schemas, and Cordon checks the answer itself.
  options: ({ options }) => ({ compatible: { strictJsonSchema: false, ...options } }),
  // Gemini's thought signature is read under the provider's name, and written only from under `google`.
  echo: ({ compatible }) => ({ google: compatible ?? {} }),
};
