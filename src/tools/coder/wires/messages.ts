/** Anthropic's Messages API. */
import { z } from "zod";
import { isObject } from "../../../core/json.ts";
import { amount, dropped, flag, opaque, tagged, text, textOrList, tokenCount, type Wire } from "./wire.ts";

/** The others turn on the provider's own tools and storage, or another price. */
const BETAS = /^(claude-code|interleaved-thinking|fine-grained-tool-streaming|structured-outputs|effort)-[\d-]+$/;
const LEAST_THINKING = 1024;

/** A longer life in the cache has a higher price. */
const cached = { cache_control: tagged("ephemeral", { ttl: dropped, scope: dropped }).nullish() };

const base64 = tagged("base64", { media_type: z.string(), data: z.string() });
const plain = tagged("text", { media_type: z.string(), data: z.string() });
const prose = tagged("text", { text: z.string(), citations: dropped, ...cached });
const image = tagged("image", { source: z.discriminatedUnion("type", [base64]), ...cached });
const document = tagged("document", { source: z.discriminatedUnion("type", [base64, plain]), title: text, ...cached });

const content = textOrList(
  prose,
  image,
  document,
  tagged("thinking", { thinking: z.string(), signature: text }),
  tagged("redacted_thinking", { data: z.string() }),
  tagged("tool_use", { id: z.string(), name: z.string(), input: opaque, caller: dropped, ...cached }),
  tagged("tool_result", {
    tool_use_id: z.string(),
    content: textOrList(prose, image, document).nullish(),
    is_error: flag,
    ...cached,
  }),
);

/** Every other type of tool is defined by the provider, and many are run by it. */
const tool = z.strictObject({
  type: z.literal("custom").nullish(),
  name: z.string(),
  description: text,
  input_schema: opaque,
  strict: flag,
  eager_input_streaming: flag,
  ...cached,
});

const request = z.strictObject({
  model: dropped,
  metadata: dropped,
  system: textOrList(prose).nullish(),
  messages: z.array(z.strictObject({ role: z.enum(["user", "assistant", "system"]), content })),
  tools: z.array(tool).nullish(),
  tool_choice: z
    .strictObject({ type: z.enum(["auto", "any", "tool", "none"]), name: text, disable_parallel_tool_use: flag })
    .nullish(),
  thinking: z
    .strictObject({ type: z.enum(["enabled", "adaptive", "disabled"]), budget_tokens: tokenCount, display: text })
    .nullish(),
  output_config: z
    .strictObject({ effort: text, format: tagged("json_schema", { schema: opaque }).nullish() })
    .nullish(),
  max_tokens: tokenCount,
  stop_sequences: z.array(z.string()).nullish(),
  stream: flag,
  temperature: amount,
  top_p: amount,
  top_k: amount,
  ...cached,
});

export const messages: Wire = {
  route: "messages",
  request,
  headers({ "anthropic-beta": given = "" }): Record<string, string> {
    const betas = given.split(/\s*,\s*/).filter((beta) => BETAS.test(beta));
    return betas.length > 0 ? { "anthropic-beta": betas.join() } : {};
  },
  longestReply: (body) => body.max_tokens as number | undefined,
  bounded(body, max_tokens) {
    const { thinking, ...rest } = body;
    if (!isObject(thinking) || Number(thinking.budget_tokens ?? 0) < max_tokens) return { ...body, max_tokens };
    // Thinking must leave room for an answer.
    const fitted = { ...thinking, budget_tokens: max_tokens - 1 };
    return max_tokens > LEAST_THINKING ? { ...rest, thinking: fitted, max_tokens } : { ...rest, max_tokens };
  },
  pieces: ({ index, delta }) =>
    ["text", "thinking", "partial_json"].map((field) => ({ of: `${index}`, holder: delta, field })),
};
