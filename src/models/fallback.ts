import type { ModelConfig } from "../config/schema.ts";
import { CordonError } from "../core/errors.ts";
import type { ModelOutcome } from "../core/messages.ts";
import { shorten } from "../core/printable.ts";
import type { Scope } from "../gate/context.ts";
import type { Gate } from "../gate/gate.ts";
import type { Model, ModelRequest } from "../gate/model.ts";

/** A model and those that it falls back to, in order. */
export type ModelChain = readonly { model: Model; retries: number; room: number }[];

const USUAL_WINDOW = 128_000;

/** `room` is the tokens that a request may have: the window, less the reply and a margin for the estimate. */
export function linkOf(config: ModelConfig, model: Model): ModelChain[number] {
  // A script keeps its place by counting its replies, and would lose it in a compaction.
  const window = config.context_window ?? (config.script ? Number.MAX_SAFE_INTEGER : USUAL_WINDOW);
  const room = Math.floor(0.8 * (window - Math.min(config.max_output_tokens, window / 4)));
  return { model, retries: config.retries, room };
}

/** A provider has said that a request does not fit its window. */
export class TooLong extends Error {}

export type Reply = Exclude<ModelOutcome, { failure: unknown }>;

const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 15_000;

/** Each attempt has a position of its own, and is reserved, recorded and paid for like any other call. */
export async function completeWithFallback(
  gate: Gate,
  scope: Scope,
  at: string,
  chain: ModelChain,
  request: ModelRequest,
  canShrink = false,
): Promise<Reply> {
  const failures: string[] = [];
  let attempt = 0;
  for (const { model, retries } of chain) {
    let notBefore: number | undefined;
    for (let retry = 0; ; retry++) {
      const outcome = await gate.complete(scope, `${at}/model ${++attempt}`, { model, request, notBefore });
      if ("content" in outcome) return outcome;
      const { message, retryAt, isTooLong } = outcome.failure;
      if (isTooLong && canShrink) throw new TooLong(message);
      if (retryAt === undefined || retry === retries) {
        failures.push(`${model.name} failed${retry > 0 ? ` ${retry + 1} times` : ""}: ${shorten(message, 1000)}`);
        break;
      }
      // The jitter only moves a pause, which a replay skips, so it need not be recorded.
      notBefore = retryAt + Math.min(FIRST_BACKOFF_MS * 2 ** retry, LONGEST_BACKOFF_MS) * (1 + Math.random() / 2);
    }
  }
  throw new CordonError("model", failures.join("\n"));
}
