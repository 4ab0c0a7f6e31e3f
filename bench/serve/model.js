import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Speaks OpenAI's chat format. The prompt is a number of turns, and all but the last call the first tool. */
export async function startModel() {
  const server = createServer(async (request, response) => {
    const { messages, tools } = await json(request);
    const turn = messages.filter(({ role }) => role === "tool").length + 1;
    const isLast = turn === Number(messages.find(({ role }) => role === "user").content);
    const todos = Array.from({ length: turn }, (_, n) => ({ content: `Step ${n}` }));
    const made = { name: tools[0].function.name, arguments: JSON.stringify({ todos }) };
    const message = isLast
      ? { content: `Done in ${turn}.` }
      : { tool_calls: [{ id: `call_${turn}`, type: "function", function: made }] };
    const choice = {
      index: 0,
      message: { role: "assistant", ...message },
      finish_reason: isLast ? "stop" : "tool_calls",
    };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices: [choice], usage: { prompt_tokens: 50 * turn, completion_tokens: 10 } }));
  }).listen({ port: 0, host: "127.0.0.1", backlog: 4096 });
  server.keepAliveTimeout = 120_000;
  await once(server, "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}
