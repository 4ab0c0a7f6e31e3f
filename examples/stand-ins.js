// Stands in for the examples' services, on loopback. It does nothing but answer, and print each call that reaches it.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { github } from "./issue-triage/stand-in.js";
import { mail } from "./mail-digest/stand-in.js";
import { stripe } from "./refunds/stand-in.js";
import { pages } from "./research/stand-in.js";

const record = (call, args) => console.log(JSON.stringify({ call, args }));

/** Just enough of MCP over HTTP. Its SDK is not installed with Cordon, and this has to run wherever Cordon is. */
function mcp(name, tools) {
  const methods = {
    initialize: () => ({
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name, version: "1.0.0" },
    }),
    "tools/list": () => ({
      tools: Object.entries(tools).map(([tool, { description, inputSchema }]) => ({
        name: tool,
        description,
        inputSchema: z.toJSONSchema(inputSchema, { io: "input" }),
      })),
    }),
    "tools/call": ({ name: tool, arguments: given }) => {
      const args = tools[tool].inputSchema.parse(given);
      record(`${name}.${tool}`, args);
      return { content: [{ type: "text", text: tools[tool].run(args) }] };
    },
  };
  const answer = ({ method, params }) => {
    if (!Object.hasOwn(methods, method)) return { error: { code: -32601, message: "Method not found" } };
    try {
      return { result: methods[method](params) };
    } catch ({ message }) {
      return { error: { code: -32602, message } };
    }
  };
  const serve = async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = await json(request).catch(() => undefined);
    if (message?.id === undefined) return response.writeHead(message ? 202 : 400).end();
    const reply = { jsonrpc: "2.0", id: message.id, ...answer(message) };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply));
  };
  return [`/${name}`, serve];
}

function page(path, html) {
  const serve = (_request, response) => {
    record("GET", path);
    response.writeHead(200, { "content-type": "text/html" }).end(html);
  };
  return [path, serve];
}

const routes = new Map([
  ...Object.entries({ mail, github, stripe }).map(([name, tools]) => mcp(name, tools)),
  ...Object.entries(pages).map(([path, html]) => page(path, html)),
]);
const notFound = (_request, response) => response.writeHead(404).end();

const server = createServer((request, response) => (routes.get(request.url) ?? notFound)(request, response));
server.on("error", ({ message }) => {
  console.error(`The stand-ins cannot start: ${message}. Are they running already?`);
  process.exit(1);
});
server.listen(Number(process.argv[2] ?? 7391), "127.0.0.1", () => {
  console.error(`The stand-ins are at http://127.0.0.1:${server.address().port}. Ctrl-C ends them.`);
});
