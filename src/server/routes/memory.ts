/** What agents remember, as its operator sees it. */
import { z } from "zod";
import { CordonError } from "../../core/errors.ts";
import { MEMORY_SCOPES, type Version } from "../../core/memory.ts";
import type { Filter, Listed, Proposal } from "../../store/memory/curator.ts";
import { type Context, OPERATOR, type Routes, route } from "../route.ts";
import * as shape from "../shapes.ts";

const filter = {
  principal: z.string().optional(),
  scope: z.enum(MEMORY_SCOPES).optional(),
  run: z.string().optional(),
};
const ids = z.array(z.string());
const entry = shape.described<Listed>("A memory: its `id`, `key`, `address` and `versions`, the present one first.");
const proposal = shape.described<Proposal>("A `change` that waits in quarantine, and the `present` version.");

async function narrowed({ home: { store } }: Context, { principal, scope, run }: Filter): Promise<Filter> {
  return { principal, scope, run: run === undefined ? run : (await store.runs.get(await store.runs.expand(run))).id };
}

export const MEMORY = {
  "GET /v1/memories": route({
    id: "listMemories",
    summary: "List memories, the latest first",
    roles: OPERATOR,
    query: {
      ...filter,
      limit: shape.number(z.int().min(1)).default(100),
      all: shape.flag.default(false).describe("With drafts, and those that have expired."),
    },
    output: z.array(entry),
    handle: async ({ limit, all, ...given }, context) =>
      context.home.store.curator.list(await narrowed(context, given), { limit, all }),
  }),

  "GET /v1/memories/:id": route({
    id: "getMemory",
    summary: "Get a memory with its versions",
    roles: OPERATOR,
    output: entry,
    handle: ({ id }, { home }) => home.store.curator.entry(id),
  }),

  "POST /v1/memories/:id/rollback": route({
    id: "rollBackMemory",
    summary: "Put back an earlier version of a memory",
    roles: OPERATOR,
    body: { to: z.int().min(1).optional() },
    output: z.object({ key: z.string(), restored: shape.described<Version>("The version that was copied.") }),
    handle: ({ id, to }, { caller, home }) => home.store.curator.rollback(id, to, caller.principal),
  }),

  "POST /v1/memories/forget": route({
    id: "forgetMemories",
    summary: "Erase memories with all their versions: those named, or those that a filter matches",
    roles: OPERATOR,
    body: { ids: ids.default([]), ...filter },
    output: z.object({
      forgotten: ids,
      runs: ids.describe("Those that wrote them, and whose journals still hold the text."),
      scrubbed: z.boolean(),
      caveat: z.string().optional().describe("In a cluster: where their bytes may still be."),
    }),
    async handle({ ids, ...given }, context) {
      const { curator, eraser } = context.home.store;
      const filter = await narrowed(context, given);
      const hasIds = ids.length > 0;
      if (hasIds === Object.values(filter).some(Boolean)) {
        throw new CordonError("usage", "Give either ids, or a run, principal or scope.");
      }
      const matches = hasIds ? [] : await curator.list(filter, { all: true });
      // Dropping a whole space holds up other writers for far less time than taking its entries out one by one.
      const targets = new Set([...ids, ...matches.map(({ id, space }) => (filter.run ? id : space))]);
      const named = await curator.forget([...targets], context.caller.principal);
      const entries = hasIds ? named : matches;
      const scrubbed = await eraser.scrub();
      const runs = [] as string[];
      for (const run of new Set(entries.flatMap(({ versions }) => versions.map(({ origin }) => origin.run)))) {
        if ((await eraser.isErased(run)) === false) runs.push(run);
      }
      const forgotten = [...entries.map(({ id }) => id), ...ids.filter((id) => id.startsWith("spc_"))];
      return { forgotten, runs, scrubbed: scrubbed && !eraser.caveat, caveat: eraser.caveat };
    },
  }),

  "GET /v1/quarantine": route({
    id: "listQuarantine",
    summary: "List the changes to memory that wait for review, the earliest first",
    roles: OPERATOR,
    query: filter,
    output: z.array(proposal),
    handle: async (given, context) => context.home.store.curator.quarantine(await narrowed(context, given)),
  }),

  "POST /v1/quarantine": route({
    id: "reviewQuarantine",
    summary: "Decide on such changes",
    roles: OPERATOR,
    body: { ids, ruling: z.enum(["accept", "trust", "reject"]).describe("Only `trust` takes a label off.") },
    output: z.array(proposal),
    handle: ({ ids, ruling }, { caller, home }) => home.store.curator.review(ids, ruling, caller.principal),
  }),
} satisfies Routes;
