/** MCP and A2A. Their libraries are large, so each is loaded by its first request. */
import { z } from "zod";
import { HttpError } from "../problem.ts";
import { Peer } from "../protocols/peer.ts";
import { EVERYONE, type Route, type Routes, servedRoute } from "../route.ts";
import * as shape from "../shapes.ts";

/** Less than the minute after which MCP clients commonly give a call up. */
const MCP_WAIT_SECONDS = 50;

function notOffered(id: string, what: string): Route<unknown, Response> {
  return servedRoute({
    id,
    summary: `Tell an MCP client that there is ${what}`,
    roles: EVERYONE,
    query: { wait: z.string().optional() },
    status: 405,
    output: "application/problem+json",
    handle() {
      throw new HttpError(405, "usage", `There is ${what}. Use POST.`, { allow: "POST" });
    },
  });
}

function card(id: string, summary: string): Route<unknown, object> {
  return servedRoute({
    id,
    summary,
    roles: EVERYONE,
    output: shape.described<object>("An A2A agent card."),
    handle: async ({ id: name }, context) =>
      (await import("../protocols/a2a-card.ts")).cardFor(new Peer(context), name),
  });
}

function a2a(id: string, summary: string): Route<unknown, Response> {
  return servedRoute({
    id,
    summary,
    roles: EVERYONE,
    headers: { "A2A-Version": "1.0" },
    output: "application/json",
    handle: async ({ id: name }, context) => (await import("../protocols/a2a.ts")).serveA2a(new Peer(context), name),
  });
}

export const PROTOCOLS = {
  "POST /mcp": servedRoute({
    id: "mcp",
    summary: "Call agents and workflows as MCP tools, over streamable HTTP",
    roles: EVERYONE,
    query: {
      wait: shape
        .number(z.number().min(0).max(shape.MAX_WAIT_SECONDS))
        .default(MCP_WAIT_SECONDS)
        .describe("Seconds for which a call waits for its run."),
    },
    output: "text/event-stream",
    handle: async ({ wait }, context) => (await import("../protocols/mcp.ts")).serveMcp(new Peer(context), wait),
  }),
  "GET /mcp": notOffered("mcpListen", "no stream to listen to"),
  "DELETE /mcp": notOffered("mcpEndSession", "no session to end"),

  "GET /.well-known/agent-card.json": card("a2aCard", "Get an A2A card, whose skills are all that you may start"),
  "POST /a2a": a2a("a2a", "Speak A2A 1.0, over JSON-RPC"),
  "GET /a2a/:id/.well-known/agent-card.json": card("a2aAgentCard", "Get the A2A card of one agent or workflow"),
  "POST /a2a/:id": a2a("a2aAgent", "Speak A2A 1.0 to one agent or workflow"),
} satisfies Routes;
