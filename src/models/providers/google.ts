import { createGoogleGenerativeAI } from "@ai-sdk/google";
import type { Provider } from "./provider.ts";

export const provider: Provider = {
  baseUrl: ({ url }) => url ?? "https://generativelanguage.googleapis.com/v1beta",
  connect: (model, connection) => createGoogleGenerativeAI(connection).languageModel(model),
  embedder: (model, connection) => createGoogleGenerativeAI(connection).embeddingModel(model),
  options: ({ options }) => ({ google: options }),
  adjust: ({ tools, responseFormat: format, ...call }) => ({
    ...call,
    tools: loosened(tools),
    // In an answer's schema the SDK must write each reference out in full, and one may have no end.
    responseFormat: JSON.stringify(format ?? {}).includes('"$ref"') ? { type: "json" } : loosened(format),
  }),
  priceId: "google",
};

/** The SDK gives up on the whole request over an enum of mixed types, or a reference to anything but a definition. */
function loosened<T>(schemas: T): T {
  const isInexpressible = (key: string, value: unknown): boolean =>
    key === "$ref"
      ? typeof value === "string" && !/^#\/(\$defs|definitions)\/[^/]+$/.test(value)
      : key === "enum" && Array.isArray(value) && !isOfOnePlainType(value.filter((item) => item !== null));
  return (
    schemas && JSON.parse(JSON.stringify(schemas, (key, value) => (isInexpressible(key, value) ? undefined : value)))
  );
}

function isOfOnePlainType(values: unknown[]): boolean {
  return values.every((value) => typeof value === typeof values[0] && typeof value !== "object");
}
