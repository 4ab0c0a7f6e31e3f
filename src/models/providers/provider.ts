import type { EmbeddingModelV3, LanguageModelV3, LanguageModelV3CallOptions } from "@ai-sdk/provider";
import type { ModelConfig } from "../../config/schema.ts";
import type { JsonObject } from "../../core/json.ts";
import type { ProviderData } from "../../core/messages.ts";
import type { Fetch } from "../../net/net.ts";

export interface Connection {
  baseURL: string;
  /** Always given, even when it is empty: left out, an SDK would take one from the environment. */
  apiKey: string;
  aws?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  headers: Record<string, string>;
  fetch: Fetch;
}

/** What differs from one provider to the next. Its AI SDK package speaks the wire format. */
export interface Provider {
  baseUrl(config: ModelConfig): string;
  connect(model: string, connection: Connection, config: ModelConfig): LanguageModelV3;
  /** Absent where the provider has no embeddings. */
  embedder?(model: string, connection: Connection, config: ModelConfig): EmbeddingModelV3;
  options(config: ModelConfig): ProviderData;
  /** Changes a call that this provider, or its SDK, would refuse or take the wrong way. */
  adjust?(call: LanguageModelV3CallOptions, model: string): LanguageModelV3CallOptions;
  /** Tokens for thinking that the SDK adds to the longest reply that it is told to ask for. */
  thinkingBudget?(options: JsonObject, model: string): number;
  /** What to put on a message so that the prompt up to it is cached, where that is not automatic. */
  cacheMark?(model: string): ProviderData | undefined;
  /** Turns what came with a part into what must go back with it, where the two differ. */
  echo?(data: ProviderData): ProviderData;
  /** Its id in the price list. */
  priceId?: string;
}
