import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * Speaks OpenAI's chat format. `reply` is given the conversation's last message, and gives text or a list of calls.
 * Cordon's scripted provider would not do, since a reply may have to quote a handle or depend on what was refused.
 */
export async function startModel(reply) {
  const server = createServer(async (request, response) => {
    const { messages, stream } = await json(request);
    const said = reply(messages.at(-1).content);
    const asCall = ({ tool, args }, index) => ({
      index,
      id: `call_${messages.length}_${index}`,
      type: "function",
      function: { name: tool.replaceAll(".", "__"), arguments: JSON.stringify(args) },
    });
    const isText = typeof said === "string";
    const message = { role: "assistant", ...(isText ? { content: said } : { tool_calls: said.map(asCall) }) };
    const choice = { index: 0, [stream ? "delta" : "message"]: message, finish_reason: isText ? "stop" : "tool_calls" };
    const body = JSON.stringify({ choices: [choice], usage: { prompt_tokens: 100, completion_tokens: 10 } });
    response.setHeader("content-type", stream ? "text/event-stream" : "application/json");
    response.end(stream ? `data: ${body}\n\ndata: [DONE]\n\n` : body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    config: { provider: "openai-compatible", model: "bench", url, context_window: 1e6, price: { input: 0, output: 0 } },
    close: () => server.close(),
  };
}
