import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** Speaks OpenAI's chat format. A prompt is "TURNS MS": all turns but the last call a tool, and each takes that long. */
export async function startModel() {
  const server = createServer(async (request, response) => {
    const { messages, tools } = await json(request).catch(() => ({}));
    if (!messages) return;
    const [turns, ms] = /(\d+) (\d+)/.exec(messages.find(({ role }) => role === "user").content).slice(1);
    const turn = messages.filter(({ role }) => role === "tool").length + 1;
    await sleep(Number(ms));
    const isLast = turn >= Number(turns);
    const made = {
      name: tools?.[0].function.name,
      arguments: JSON.stringify({ todos: [{ content: `Step ${turn}` }] }),
    };
    const message = isLast
      ? { content: "Done." }
      : { tool_calls: [{ id: `call_${turn}`, type: "function", function: made }] };
    const finish_reason = isLast ? "stop" : "tool_calls";
    const choices = [{ index: 0, message: { role: "assistant", ...message }, finish_reason }];
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices, usage: { prompt_tokens: 50 * turn, completion_tokens: 10 } }));
  }).listen(0, "127.0.0.1");
  server.keepAliveTimeout = 120_000;
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    config: {
      models: { default: { provider: "openai-compatible", model: "bench", url, price: { input: 0.1, output: 0.1 } } },
      agents: { helper: { tools: ["todo.write"] } },
    },
    nextCall: () => once(server, "request"),
    close: () => server.close().closeAllConnections(),
  };
}
