/** MCP over streamable HTTP. Each request has a server of its own, so nothing of one caller's is kept for another. */

import * as sdk from "@modelcontextprotocol/server";
import { newId } from "../../core/ids.ts";
import { isObject, type Json } from "../../core/json.ts";
import { quoted, shorten } from "../../core/printable.ts";
import type { Run } from "../../core/run.ts";
import { VERSION } from "../../core/version.ts";
import { refusal } from "../refusal.ts";
import { type Call, entryTool, isHeldUp, RUN_TOOLS, resultOf } from "./mcp-tools.ts";
import type { Entry, Peer } from "./peer.ts";

const ROUTE = "POST /mcp";
const SESSION = "mcp-session-id";
const IDEMPOTENCY_KEY = "dev.cordon/idempotency-key";

/** The SDK would write a peer's words to the console. What matters goes back to the peer as an error. */
const logger: sdk.SdkLogger = {};

export async function serveMcp(peer: Peer, seconds: number): Promise<Response> {
  const { request, signal, caller, home } = peer.context;
  const message = peer.message();
  const { method, params } = message;
  if (method === "notifications/cancelled" && isObject(params)) {
    const id = await home.store.runs.begunBy(caller.principal, keyOfCall(peer, params.requestId));
    // A call whose run is held up has been answered, and it is too late to cancel that.
    if (id && !isHeldUp(await peer.get(id))) await peer.cancel(id);
  }
  const handler = sdk.createMcpHandler(({ era }) => serverFor(peer, seconds, era === "modern"), { logger });
  // A call watches the signal itself, so that it still gives its run's id when the server closes.
  const init = { method: "POST", headers: request.headers, signal: method === "tools/call" ? null : signal };
  const response = await handler.fetch(new Request(request.url, init), { parsedBody: message });
  if (method === "initialize" && response.ok) response.headers.set(SESSION, newId("mcp"));
  return response;
}

/**
 * Before 2026, a client cancels by a second request that names the first. A session is only a name under which its
 * requests' ids are unique, and the store finds the run from that, whichever process is asked.
 */
function keyOfCall({ context }: Peer, requestId: Json | undefined): string | undefined {
  const session = context.request.headers.get(SESSION);
  const isId = typeof requestId === "string" || typeof requestId === "number";
  return session !== null && isId ? JSON.stringify(["mcp", session, requestId]) : undefined;
}

function serverFor(peer: Peer, seconds: number, cancelsByLeaving: boolean): sdk.Server {
  const server = new sdk.Server({ name: "cordon", version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => {
    const granted = [...peer.catalog()].map(([name, entry]) => entryTool(name, entry));
    return { tools: [...granted, ...RUN_TOOLS].map(({ definition }) => definition) };
  });
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: args = {}, _meta } }, { mcpReq }) => {
    const ofRuns = RUN_TOOLS.find(({ definition }) => definition.name === name);
    const tool = ofRuns ?? entryTool(name, await entryOf(peer, name));
    const { progressToken, [IDEMPOTENCY_KEY]: key } = _meta ?? {};
    const hold: Call["hold"] = async (id, isNews) => {
      let [last, progress]: [Run | undefined, number] = [undefined, 0];
      for await (last of peer.follow(id, seconds)) {
        if (progressToken !== undefined) {
          const params = { progressToken, progress: ++progress, message: `${last.id}: ${peer.describe(last)}` };
          await mcpReq.notify({ method: "notifications/progress", params }).catch(() => undefined);
        }
        if (isNews(last)) break;
      }
      return cancelsByLeaving && !ofRuns && peer.hasLeft() ? peer.cancel(id) : (last as Run);
    };
    const idempotencyKey = typeof key === "string" ? JSON.stringify(["mcp", key]) : keyOfCall(peer, mcpReq.id);
    try {
      return resultOf(peer, await tool.call(args, { peer, hold, idempotencyKey }), name === "_cancel_run");
    } catch (error) {
      return { content: [{ type: "text", text: await refusal(peer.context, ROUTE, error) }], isError: true };
    }
  });
  return server;
}

async function entryOf(peer: Peer, name: string): Promise<Entry> {
  try {
    return peer.entry(name);
  } catch (error) {
    await refusal(peer.context, ROUTE, error);
    throw new sdk.ProtocolError(sdk.ProtocolErrorCode.InvalidParams, `There is no tool ${shorten(quoted(name), 100)}.`);
  }
}
