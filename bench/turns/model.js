import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Speaks OpenAI's chat format. It calls `inc` on the last result until the turn that the URL names. */
export async function startModel() {
  let requests = 0;
  const server = createServer(async (request, response) => {
    requests++;
    const { messages, stream } = await json(request);
    const n = messages.at(-1).role === "tool" ? Number(messages.at(-1).content) : 0;
    if (messages.filter(({ role }) => role === "tool").length !== n)
      return response.writeHead(400).end("Turns are missing.");
    const isLast = n + 1 === Number(request.url.split("/")[1]);
    const call = { index: 0, id: `call_${n}`, type: "function", function: { name: "inc", arguments: `{"n":${n}}` } };
    const message = {
      role: "assistant",
      ...(isLast ? { content: `Counted to ${n}.` } : { content: null, tool_calls: [call] }),
    };
    const finish_reason = isLast ? "stop" : "tool_calls";
    const usage = { prompt_tokens: 50 * (n + 1), completion_tokens: 10, total_tokens: 50 * (n + 1) + 10 };
    const reply = (choice, more) =>
      JSON.stringify({ id: `reply_${n}`, model: "bench", choices: [{ index: 0, ...choice }], ...more });
    const chunks = () => [reply({ delta: message }), reply({ delta: {}, finish_reason }, { usage }), "[DONE]"];
    response.setHeader("content-type", stream ? "text/event-stream" : "application/json");
    response.end(
      stream
        ? chunks()
            .map((data) => `data: ${data}\n\n`)
            .join("")
        : reply({ message, finish_reason }, { usage }),
    );
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: (turns) => `http://127.0.0.1:${server.address().port}/${turns}`,
    requests: () => requests,
    close: () => server.close(),
  };
}
