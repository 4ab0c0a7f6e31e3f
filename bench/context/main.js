// One agent makes 2,100 tool calls, a turn each, in a window that holds about 60 of their results.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { interleave, target } from "../report.js";

const [ROUNDS, TURNS] = [5, 2100];

const server = createServer(async (request, response) => {
  const { messages, tools } = await json(request);
  const n = messages.at(-1).role === "tool" ? Number.parseInt(messages.at(-1).content, 10) + 1 : 1;
  const call = { id: `call_${n}`, type: "function", function: { name: "page", arguments: `{"n":${n}}` } };
  const message = tools && n <= TURNS ? { tool_calls: [call] } : { content: tools ? "Done." : "So far. ".repeat(200) };
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ choices: [{ message: { role: "assistant", ...message }, finish_reason: "stop" }] }));
}).listen(0, "127.0.0.1");
await once(server, "listening");

const args = [
  "--expose-gc",
  fileURLToPath(new URL("cordon.js", import.meta.url)),
  `http://127.0.0.1:${server.address().port}`,
];
const sample = async () => {
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 300_000 });
  const { output, ...figures } = JSON.parse(stdout);
  if (output !== "Done." || figures.compactions === 0) throw new Error(stdout);
  return figures;
};
const { Cordon: found } = await interleave({ Cordon: sample }, ROUNDS);
server.close();

console.table(found);
for (const what of ["ms a turn", "resident MiB", "live heap MiB"]) {
  target(`${what}, turn 2,000 over turn 200`, found[`${what} at 2000`] / found[`${what} at 200`], 1.5);
}
