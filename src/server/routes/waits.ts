/** What runs wait for, and deciding on it. */
import { z } from "zod";
import { CordonError } from "../../core/errors.ts";
import { toJson } from "../../core/json.ts";
import type { Decision, Run } from "../../core/run.ts";
import { requireSmall } from "../../runtime/answers.ts";
import type { Briefing } from "../../runtime/briefing/briefing.ts";
import { diffOf, isProposal, tidyPaths } from "../../runtime/changes.ts";
import { confinedTo, mayDecide, maySee, shownWait } from "../../runtime/daemon/access.ts";
import { openWait } from "../../runtime/decisions.ts";
import type { OpenWait } from "../../store/waits.ts";
import { APPROVERS, type Context, EVERYONE, PEOPLE, type Routes, route, type Served, servedRoute } from "../route.ts";
import * as shape from "../shapes.ts";
import { watched } from "./runs.ts";

const pending = z.object({
  run: z.object({ id: z.string(), name: z.string(), principal: z.string() }),
  wait: shape.waiting,
  opened_at: z.iso.datetime(),
  may_decide: z.boolean(),
});

function shown({ caller }: Context, { run, wait, opened_at }: OpenWait): z.output<typeof pending> {
  return { run, wait: shownWait(caller, wait), opened_at, may_decide: mayDecide(caller, wait, run) };
}

async function decide(context: Served, { id, wait }: { id: string; wait: number }, decision: Decision): Promise<Run> {
  return watched(context, await context.daemon.decide(context.caller, id, decision), wait);
}

export const WAITS = {
  "GET /v1/waits": route({
    id: "listWaits",
    summary: "List what waits for a person, in the newest runs first",
    roles: EVERYONE,
    query: { kind: shape.kind.optional(), brief: shape.brief, ...shape.paging },
    output: shape.page(pending),
    async handle({ kind, brief, limit, cursor }, context) {
      const { caller, home } = context;
      const kinds = kind ? [kind] : (["approval", "question", "uncertain"] as const);
      if (cursor !== undefined && !/^\d+-\d+$/.test(cursor)) throw new CordonError("usage", "That is no cursor.");
      const found = [];
      // A wait that names someone else is read and passed over, so it may take several reads to fill a page.
      for (let after = cursor?.split("-").map(Number); found.length <= limit; ) {
        const read = await home.store.waits.list({ kinds, concerning: confinedTo(caller), after, limit: limit + 1 });
        found.push(...read.filter(({ run, wait }) => maySee(caller, run) || mayDecide(caller, wait, run)));
        if (read.length <= limit) break;
        after = read.at(-1)?.cursor;
      }
      const { items, next } = shape.pageOf(found, limit, (open) => open.cursor.join("-"));
      return {
        items: items.map((open) => shown(context, brief ? { ...open, wait: shape.inBrief(open.wait) } : open)),
        next,
      };
    },
  }),

  "GET /v1/waits/:id": route({
    id: "getWait",
    summary: "Get one thing that a run waits for",
    roles: EVERYONE,
    output: pending,
    handle: async ({ id }, context) => shown(context, await openWait(context.home, id)),
  }),

  "GET /v1/approvals/:id/diff": route({
    id: "getProposedDiff",
    summary: "Get the changes that an approval would apply",
    roles: PEOPLE,
    output: shape.diff,
    async handle({ id }, { home }) {
      const { run, wait } = await openWait(home, id);
      if (!isProposal(wait)) throw new CordonError("usage", `${id} is not about changes to the workspace.`);
      return diffOf(home, run.id);
    },
  }),

  "GET /v1/approvals/:id/briefing": route({
    id: "getBriefing",
    summary: "Get what led to a call that waits, and the narrowest policy that would have spared the question",
    roles: PEOPLE,
    output: shape.described<Partial<Briefing>>("Empty for someone who is asked about a run that they cannot see."),
    async handle({ id }, { caller, home }) {
      const { run, at, wait } = await openWait(home, id);
      if (wait.kind !== "approval") throw new CordonError("usage", `${id} is not an approval.`);
      if (!maySee(caller, run)) return {};
      const briefing = await (await import("../../runtime/briefing/briefing.ts")).briefingOn(home, run.id, at, wait);
      return caller.role === "user" ? { ...briefing, policy: undefined } : briefing;
    },
  }),

  "POST /v1/approvals/:id": servedRoute({
    id: "decideApproval",
    summary: "Approve or deny a call",
    roles: PEOPLE,
    query: shape.wait,
    body: {
      decision: z.enum(["approve", "deny"]),
      note: z.string().max(4000).optional().describe("With a denial: what to tell the agent."),
      remember: z.boolean().default(false).describe("Allows these destinations for the rest of the run."),
      paths: z.array(z.string()).optional().describe("Applies only these of a run's changes."),
    },
    output: shape.run,
    handle({ decision, note, remember, paths, ...input }, context) {
      const approved = { kind: "approved", remember, paths: tidyPaths(paths) } as const;
      return decide(context, input, decision === "approve" ? approved : { kind: "denied", note });
    },
  }),

  "POST /v1/questions/:id": servedRoute({
    id: "answerQuestion",
    summary: "Answer a question",
    roles: EVERYONE,
    query: shape.wait,
    body: { answer: z.unknown().nonoptional().describe("Text, or a value that matches the question's schema.") },
    output: shape.run,
    handle({ answer, ...input }, context) {
      requireSmall("An answer", answer);
      return decide(context, input, { kind: "answered", value: toJson(answer) });
    },
  }),

  "POST /v1/uncertain/:id": servedRoute({
    id: "resolveUncertain",
    summary: "Say whether an uncertain act happened",
    roles: APPROVERS,
    query: shape.wait,
    body: { applied: z.boolean(), result: z.unknown().optional().describe("What to give the agent, if it did.") },
    output: shape.run,
    handle({ applied, result, ...input }, context) {
      requireSmall("A result", result);
      return decide(context, input, applied ? { kind: "applied", result: toJson(result) } : { kind: "not-applied" });
    },
  }),
} satisfies Routes;
