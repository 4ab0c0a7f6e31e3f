/** OpenAI's Responses API. */
import { z } from "zod";
import { amount, dataUrl, dropped, flag, opaque, tagged, text, textOrList, tokenCount, type Wire } from "./wire.ts";

/** Codex sends this with a request whose tools are among its items. */
const LITE = "x-openai-internal-codex-responses-lite";

const described = { name: z.string(), description: text, defer_loading: flag };
const ownTools = [
  tagged("function", { ...described, parameters: opaque.nullish(), strict: flag }),
  tagged("custom", {
    ...described,
    format: z.strictObject({ type: z.enum(["text", "grammar"]), syntax: text, definition: text }).nullish(),
  }),
] as const;

/** Only those that the program itself runs. */
const tools = z.array(
  z.discriminatedUnion("type", [
    ...ownTools,
    tagged("namespace", { ...described, tools: z.array(z.discriminatedUnion("type", ownTools)) }),
    tagged("tool_search", { execution: z.literal("client"), description: text, parameters: opaque.nullish() }),
  ]),
);

const inputText = tagged("input_text", { text: z.string() });
const content = textOrList(
  inputText,
  tagged("output_text", { text: z.string(), annotations: dropped, logprobs: dropped }),
  tagged("refusal", { refusal: z.string() }),
  tagged("input_image", { image_url: dataUrl, detail: text }),
  tagged("input_file", { file_data: dataUrl, filename: text }),
);

/** An id can name an item that the provider has stored, from any of the key's conversations. */
const anyItem = { id: dropped, status: text };
const ofCall = { ...anyItem, call_id: z.string(), name: text, namespace: text };
const ofSearch = { ...anyItem, call_id: z.string(), execution: z.literal("client") };
const role = z.enum(["user", "assistant", "system", "developer"]);
const thoughts = z.array(z.strictObject({ type: z.enum(["summary_text", "reasoning_text"]), text: z.string() }));

const item = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("message").optional(), ...anyItem, role, content, phase: text }),
  tagged("reasoning", { ...anyItem, summary: thoughts, content: thoughts.nullish(), encrypted_content: text }),
  tagged("function_call", { ...ofCall, arguments: z.string() }),
  tagged("function_call_output", { ...ofCall, output: content }),
  tagged("custom_tool_call", { ...ofCall, input: z.string() }),
  tagged("custom_tool_call_output", { ...ofCall, output: content }),
  tagged("tool_search_call", { ...ofSearch, arguments: opaque }),
  tagged("tool_search_output", { ...ofSearch, tools }),
  tagged("additional_tools", { ...anyItem, role, tools }),
  // What one of Codex's own agents says to another.
  tagged("agent_message", {
    ...anyItem,
    author: text,
    recipient: text,
    content: textOrList(inputText, tagged("encrypted_content", { encrypted_content: z.string() })),
  }),
]);

const format = z.strictObject({
  type: z.enum(["text", "json_object", "json_schema"]),
  name: text,
  description: text,
  schema: opaque.nullish(),
  strict: flag,
});

const request = z.strictObject({
  model: dropped,
  metadata: dropped,
  client_metadata: dropped,
  user: dropped,
  instructions: text,
  input: z.union([z.string(), z.array(item)]),
  tools: tools.nullish(),
  tool_choice: z
    .union([z.enum(["auto", "none", "required"]), z.strictObject({ type: z.enum(["function", "custom"]), name: text })])
    .nullish(),
  parallel_tool_calls: flag,
  reasoning: z.strictObject({ effort: text, summary: text, context: text }).nullish(),
  text: z.strictObject({ verbosity: text, format: format.nullish() }).nullish(),
  include: z.array(z.literal("reasoning.encrypted_content")).nullish(),
  store: z.literal(false).nullish(),
  prompt_cache_key: text,
  max_output_tokens: tokenCount,
  stream: flag,
  temperature: amount,
  top_p: amount,
});

export const responses: Wire = {
  route: "responses",
  request,
  headers: (given): Record<string, string> => (given[LITE] === "true" ? { [LITE]: "true" } : {}),
  longestReply: (body) => body.max_output_tokens as number | undefined,
  // The provider stores a response unless it is told not to.
  bounded: (body, max_output_tokens) => ({ ...body, max_output_tokens, store: false }),
  pieces(event) {
    const { type, item_id, output_index, content_index, summary_index } = event;
    return [{ of: [type, item_id, output_index, content_index, summary_index].join(), holder: event, field: "delta" }];
  },
};
