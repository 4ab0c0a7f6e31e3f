/** Webhooks, and an operator's view of triggers. */
import { z } from "zod";
import { TRIGGER_KINDS } from "../../config/triggers.ts";
import { DELIVERY_STATES } from "../../core/delivery.ts";
import { CordonError } from "../../core/errors.ts";
import type { Json } from "../../core/json.ts";
import { fire, outcomeOf, standingOf, triggerNamed } from "../../runtime/triggers/operate.ts";
import { shallow } from "../../runtime/triggers/webhooks/scheme.ts";
import { OPERATOR, openRoute, type Routes, route } from "../route.ts";
import * as shape from "../shapes.ts";

const delivery = z.object({
  id: z.string(),
  state: z.enum(DELIVERY_STATES),
  received_at: z.iso.datetime(),
  run: z.string().optional(),
  error: z.string().optional(),
});

const standing = z.object({
  name: z.string(),
  kind: z.enum(TRIGGER_KINDS),
  run: z.string(),
  waiting: z.int(),
  failed: z.int(),
  next_at: z.iso.datetime().optional(),
  last: delivery.optional(),
});

export const TRIGGERS = {
  "POST /hooks/:id": openRoute({
    id: "receiveWebhook",
    summary: "Deliver a signed webhook to the trigger of this name",
    roles: "anyone",
    status: 202,
    output: "application/json",
    async handle({ id }, { daemon, request, body }) {
      const { project } = daemon;
      const trigger = Object.values(project.config.triggers).find(({ name, webhook }) => webhook && name === id);
      if (!trigger) throw new CordonError("not_found", "There is no such webhook.");
      const { verified } = await import("../../runtime/triggers/sources/webhook.ts");
      const { arrival, reply } = await verified(trigger, project, { headers: request.headers, body });
      if (daemon.isDraining) throw new CordonError("stopped", "The server is shutting down.");
      const [receipt] = arrival ? await daemon.home.store.deliveries.intake.add([trigger], arrival) : [];
      if (reply === undefined) return Response.json({ id: receipt?.id }, { status: 202 });
      return reply ? Response.json(reply) : new Response(null);
    },
  }),

  "GET /v1/triggers": route({
    id: "listTriggers",
    summary: "List triggers, and how each stands",
    roles: OPERATOR,
    output: z.array(standing),
    handle: async (_input, { home, project }) =>
      Promise.all(Object.values((await project()).config.triggers).map((trigger) => standingOf(home, trigger))),
  }),

  "GET /v1/triggers/:id/deliveries": route({
    id: "listDeliveries",
    summary: "List a trigger's latest deliveries, and what became of each",
    roles: OPERATOR,
    query: { state: z.enum(DELIVERY_STATES).optional(), limit: shape.number(z.int().min(1).max(1000)).default(20) },
    output: z.array(delivery),
    handle: async ({ id, state, limit }, { home, project }) =>
      home.store.deliveries.list(triggerNamed(await project(), id), limit, state),
  }),

  "POST /v1/triggers/:id/fire": route({
    id: "fireTrigger",
    summary: "Give a trigger a delivery by hand",
    roles: OPERATOR,
    query: {
      wait: shape.number(z.number().min(0).max(60)).default(0).describe("Seconds to wait for its run to begin."),
    },
    body: {
      payload: z.unknown().optional(),
      event: z.string().max(64).optional().describe("For a webhook of GitHub's."),
      key: z.string().min(1).max(255).optional().describe("Firing again with the same key gives the same delivery."),
    },
    status: 202,
    output: delivery,
    async handle({ id, wait, payload, ...given }, { caller, home, project, signal }) {
      const trigger = triggerNamed(await project(), id);
      const fired = await fire(home, trigger, caller.principal, { ...given, payload: shallow(payload as Json) });
      return outcomeOf(home, fired, wait * 1000, signal);
    },
  }),

  "POST /v1/triggers/:id/retry": route({
    id: "retryDeliveries",
    summary: "Try a trigger's failed deliveries again, under the present configuration",
    roles: OPERATOR,
    output: z.object({ retried: z.array(z.string()) }),
    async handle({ id: name }, { caller: { principal: by }, home, project }) {
      const event = (delivery: string) => ({ type: "trigger.retried", name, delivery, by }) as const;
      return { retried: await home.store.deliveries.retry(triggerNamed(await project(), name), event) };
    },
  }),
} satisfies Routes;
