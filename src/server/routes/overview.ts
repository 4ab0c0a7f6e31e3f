/** Runs as a person takes them in: step by step, by conversation, and in sum. */
import { z } from "zod";
import { duration } from "../../config/values.ts";
import { shorten } from "../../core/printable.ts";
import { confinedTo } from "../../runtime/daemon/access.ts";
import type { Progress } from "../../runtime/progress.ts";
import { PEOPLE, type Routes, route } from "../route.ts";
import * as shape from "../shapes.ts";

const MOST_CONVERSATIONS = 50;

const total = z.object({
  start: z.iso.datetime(),
  runs: z.int(),
  failed: z.int(),
  approvals: z.int().describe("Those asked for."),
  tokens: z.int(),
  cost_usd: z.number(),
});

export const OVERVIEW = {
  "GET /v1/runs/:id/steps": route({
    id: "getSteps",
    summary: "Get the outline of a run's workflow or plan, and how far each step has come",
    roles: PEOPLE,
    output: shape.described<Progress>("The `outline`, and the `states` by each step's `key`."),
    handle: async ({ id }, { home }) => (await import("../../runtime/progress.ts")).progressOf(home, id),
  }),

  "GET /v1/conversations": route({
    id: "listConversations",
    summary: `List your ${MOST_CONVERSATIONS} latest conversations, each with its last message`,
    roles: PEOPLE,
    output: z.array(z.object({ id: z.string(), name: z.string(), prompt: z.string(), at: z.iso.datetime() })),
    async handle(_input, { caller, home: { store } }) {
      const latest = (await store.runs.conversations(caller.principal)).slice(0, MOST_CONVERSATIONS);
      const summary = async (run: string) => {
        const { conversation = "", name, prompt } = await store.runs.started(run);
        const found = await store.runs.get(run);
        return { id: conversation, name, prompt: shorten(prompt, 200), at: found.started_at };
      };
      return Promise.all(latest.map(summary));
    },
  }),

  "GET /v1/totals": route({
    id: "getTotals",
    summary: "Get spend, failures and approvals, by the period in which each run began",
    roles: PEOPLE,
    query: {
      from: z.iso.datetime({ offset: true }),
      period: duration("31d").refine((ms) => ms >= 60_000, "must be a minute at least."),
      count: shape.number(z.int().min(1).max(400)),
      name: z.string().optional(),
      principal: z.string().optional(),
    },
    output: z.array(total),
    handle({ from, period, principal, ...rest }, { caller, home }) {
      const whose = confinedTo(caller) ?? principal;
      return home.store.totals({ ...rest, principal: whose, from: Date.parse(from), length: period });
    },
  }),
} satisfies Routes;
