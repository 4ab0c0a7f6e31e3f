/** OpenAI's Chat Completions, which compatible servers speak too. */
import { z } from "zod";
import { isObject, type Json, type JsonObject } from "../../../core/json.ts";
import { amount, dataUrl, dropped, flag, opaque, tagged, text, textOrList, tokenCount, type Wire } from "./wire.ts";

const content = textOrList(
  tagged("text", { text: z.string(), cache_control: dropped }),
  tagged("image_url", { image_url: z.strictObject({ url: dataUrl, detail: text }) }),
  tagged("file", { file: z.strictObject({ file_data: dataUrl, filename: text }) }),
);

const toolCall = tagged("function", {
  id: z.string(),
  index: dropped,
  function: z.strictObject({ name: z.string(), arguments: z.string() }),
  extra_content: z.strictObject({ google: z.strictObject({ thought_signature: z.string() }) }).nullish(),
  cache_control: dropped,
});

const message = z.strictObject({
  role: z.enum(["system", "developer", "user", "assistant", "tool"]),
  content: content.nullish(),
  name: text,
  refusal: text,
  reasoning: text,
  reasoning_content: text,
  tool_calls: z.array(toolCall).nullish(),
  tool_call_id: text,
  cache_control: dropped,
});

const described = { name: z.string(), description: text, strict: flag };

const request = z.strictObject({
  model: dropped,
  metadata: dropped,
  user: dropped,
  stream_options: dropped,
  messages: z.array(message),
  tools: z
    .array(tagged("function", { function: z.strictObject({ ...described, parameters: opaque.nullish() }) }))
    .nullish(),
  tool_choice: z
    .union([
      z.enum(["auto", "none", "required"]),
      tagged("function", { function: z.strictObject({ name: z.string() }) }),
    ])
    .nullish(),
  parallel_tool_calls: flag,
  response_format: z
    .strictObject({
      type: z.enum(["text", "json_object", "json_schema"]),
      json_schema: z.strictObject({ ...described, schema: opaque.nullish() }).nullish(),
    })
    .nullish(),
  reasoning_effort: text,
  verbosity: text,
  store: z.literal(false).nullish(),
  n: z.literal(1).nullish(),
  prompt_cache_key: text,
  max_tokens: tokenCount,
  max_completion_tokens: tokenCount,
  stop: z.union([z.string(), z.array(z.string())]).nullish(),
  stream: flag,
  seed: amount,
  temperature: amount,
  top_p: amount,
  frequency_penalty: amount,
  presence_penalty: amount,
});

const objectsIn = (list: Json | undefined): JsonObject[] => (Array.isArray(list) ? list.filter(isObject) : []);

export const chat: Wire = {
  route: "chat/completions",
  request,
  headers: () => ({}),
  longestReply: (body) => (body.max_completion_tokens ?? body.max_tokens) as number | undefined,
  bounded: ({ max_tokens: _old, max_completion_tokens: _new, ...body }, output, { provider }) => ({
    ...body,
    // OpenAI's later models refuse the old name, and many other servers pass over the new one.
    [provider === "openai-compatible" ? "max_tokens" : "max_completion_tokens"]: output,
    ...(body.stream === true && { stream_options: { include_usage: true } }),
  }),
  pieces: ({ choices }) =>
    objectsIn(objectsIn(choices).map(({ delta }) => delta ?? null)).flatMap((delta) => [
      ...["content", "reasoning", "reasoning_content"].map((field) => ({ of: "", holder: delta, field })),
      ...objectsIn(delta.tool_calls).map((call) => ({
        of: `${call.index}`,
        holder: call.function,
        field: "arguments",
      })),
    ]),
};
