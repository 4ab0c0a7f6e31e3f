import type { ModelConfig } from "../../config/schema.ts";
import { digestOf } from "../../core/json.ts";
import { shorten } from "../../core/printable.ts";
import type { Embedding } from "../../core/search/cards.ts";
import { estimateTokens, type Model } from "../../gate/model.ts";
import type { ToolContext } from "../../gate/tool.ts";

export interface Embedded {
  embedding?: Embedding;
  hasFailed?: boolean;
}

/** Within what embedding models take. The rest of a text is found by its words. */
const MAX_LENGTH = 2000;
const BACKOFF_MS = 250;

/** Each attempt is a model call. There is no fallback, since another model's vectors could not be compared. */
export async function embed(context: ToolContext, config: ModelConfig, model: Model, whole: string): Promise<Embedded> {
  const text = whole.slice(0, MAX_LENGTH).toWellFormed();
  const request = { messages: [], tools: [], embed: text, digest: digestOf(text), inputTokens: estimateTokens(text) };
  for (let retry = 0, notBefore = 0; ; retry++) {
    const outcome = await context.complete({ model, request, notBefore });
    if ("content" in outcome) return { embedding: { model: model.name, vector: outcome.embedding as string } };
    const { message, retryAt } = outcome.failure;
    if (retryAt === undefined || retry === config.retries) {
      context.warn(`${model.name} gave no embedding, so memory goes by words alone: ${shorten(message, 1000)}`);
      return { hasFailed: true };
    }
    notBefore = retryAt + BACKOFF_MS * (retry + 1);
  }
}

export function longestWait(config: ModelConfig | undefined): number {
  return config ? (config.retries + 1) * config.timeout : 0;
}
