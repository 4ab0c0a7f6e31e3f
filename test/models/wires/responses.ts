/** OpenAI's Responses API. */
import { ARGS, halves, ID, present, RESULT, SIGNATURE, THOUGHT, TOKENS, WEATHER } from "./wire.ts";

const head = { id: "resp_1", object: "response", created_at: 1, model: "gpt-5" };
const usage = {
  input_tokens: TOKENS.input,
  input_tokens_details: { cached_tokens: TOKENS.read },
  output_tokens: TOKENS.output,
  total_tokens: TOKENS.input + TOKENS.output,
};
const reasoning = {
  type: "reasoning",
  id: "rs_1",
  summary: [{ type: "summary_text", text: THOUGHT }],
  encrypted_content: SIGNATURE,
};
const functionCall = ({ name, args }) => ({
  type: "function_call",
  call_id: ID,
  name,
  arguments: JSON.stringify(args),
});

const whole = ({ text, call, thinks, isCut }) => ({
  ...head,
  status: isCut ? "incomplete" : "completed",
  incomplete_details: isCut ? { reason: "max_output_tokens" } : null,
  output: present(
    thinks && reasoning,
    text && {
      type: "message",
      id: "msg_1",
      role: "assistant",
      content: [{ type: "output_text", text, annotations: [] }],
    },
    call && { ...functionCall(call), id: "fc_1", status: isCut ? "incomplete" : "completed" },
  ),
  usage,
});

function itemEvents(item, output_index) {
  const event = (name, rest) => ({ type: `response.${name}`, output_index, item_id: item.id, ...rest });
  const deltas = (name, text, rest) => halves(text).map((delta) => event(`${name}.delta`, { delta, ...rest }));
  const summary = { summary_index: 0 };
  const [empty, middle] = {
    reasoning: () => [
      { summary: [], encrypted_content: null },
      [
        event("reasoning_summary_part.added", summary),
        ...deltas("reasoning_summary_text", THOUGHT, summary),
        event("reasoning_summary_part.done", summary),
      ],
    ],
    message: () => [{ content: [] }, deltas("output_text", item.content[0].text, { content_index: 0 })],
    function_call: () => [{ arguments: "" }, deltas("function_call_arguments", item.arguments)],
  }[item.type]();
  return [event("output_item.added", { item: { ...item, ...empty } }), ...middle, event("output_item.done", { item })];
}

export const responses = {
  whole,
  events(reply) {
    const response = whole(reply);
    return [
      { type: "response.created", response: head },
      ...response.output.flatMap(itemEvents),
      { type: `response.${response.status}`, response },
    ];
  },
  read: (body) => ({
    tools: body.tools,
    history: body.input.slice(2),
    schema: body.text?.format?.schema,
    maxTokens: body.max_output_tokens,
  }),
  // Unless told otherwise, this API makes a tool strict, and so every optional argument required.
  tool: {
    type: "function",
    name: WEATHER.name,
    description: WEATHER.description,
    parameters: WEATHER.schema,
    strict: false,
  },
  exchange: [
    reasoning,
    functionCall({ name: WEATHER.name, args: ARGS }),
    { type: "function_call_output", call_id: ID, output: RESULT },
  ],
};
