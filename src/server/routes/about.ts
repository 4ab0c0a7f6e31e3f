/** What the server says of itself, and of its caller. */
import { z } from "zod";
import { unlessAborted } from "../../core/abort.ts";
import { CordonError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { mayStart } from "../../runtime/daemon/access.ts";
import { takesAttachments } from "../../runtime/request.ts";
import { converses, isWorkflow } from "../../runtime/roster.ts";
import { HttpError } from "../problem.ts";
import { APPROVERS, EVERYONE, openRoute, type Routes, route, servedRoute } from "../route.ts";
import * as shape from "../shapes.ts";

export const PROBES = ["GET /healthz", "GET /livez"];

/** A store that has not answered by now is taken to be down. */
const STORE_MS = 2000;
const ok = z.object({ status: z.literal("ok") });

const entry = z.object({
  name: z.string(),
  kind: z.enum(["agent", "workflow"]),
  description: z.string().optional(),
  inputs: z.record(z.string(), shape.described<JsonObject>("A JSON Schema.")).optional(),
  converses: z.boolean().describe("It can hold a conversation."),
  takes_attachments: z.boolean(),
});

export const ABOUT = {
  "GET /healthz": openRoute({
    id: "health",
    summary: "Say whether the server is up and its store answers; 503 if it does not, or the server drains",
    roles: "anyone",
    output: ok,
    async handle(_input, { daemon, home }) {
      if (daemon.isDraining) throw new CordonError("stopped", "The server is shutting down.");
      await unlessAborted(AbortSignal.timeout(STORE_MS), home.store.ping()).catch(() => {
        // Anyone may ask, and the cause names the database's host.
        throw new HttpError(503, "store", "The store cannot be used. `cordon doctor` says why.");
      });
      return { status: "ok" } as const;
    },
  }),

  "GET /livez": openRoute({
    id: "liveness",
    summary: "Say that the process answers, whether or not its store does",
    roles: "anyone",
    output: ok,
    handle: () => ({ status: "ok" }) as const,
  }),

  "GET /metrics": servedRoute({
    id: "metrics",
    summary: "Get metrics, for Prometheus",
    roles: APPROVERS,
    output: "text/plain",
    handle: (_input, { site }) => site.metrics.response(),
  }),

  "GET /openapi.json": servedRoute({
    id: "openapi",
    summary: "Get this document",
    roles: EVERYONE,
    output: shape.described<object>("OpenAPI 3.1."),
    handle: (_input, { site }) => site.openApi(),
  }),

  "GET /v1/me": route({
    id: "getCaller",
    summary: "Say who you are taken to be",
    roles: EVERYONE,
    output: z.object({ ...shape.entitlement, via: z.string() }),
    handle: (_input, { caller }) => caller,
  }),

  "GET /v1/catalog": servedRoute({
    id: "getCatalog",
    summary: "List the agents and workflows that you may start",
    roles: EVERYONE,
    output: z.array(entry),
    handle: (_input, { caller, daemon: { project } }) =>
      [...project.toolPatterns.keys()]
        .filter((name) => mayStart(caller, name))
        .map((name): z.output<typeof entry> => {
          const found = project.entry(name);
          const { description, inputs } = found;
          const kind = isWorkflow(found) ? "workflow" : "agent";
          return {
            name,
            kind,
            description,
            inputs,
            converses: converses(found),
            takes_attachments: takesAttachments(found),
          };
        }),
  }),
} satisfies Routes;
