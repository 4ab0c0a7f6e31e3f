/** What a run has left behind, and going back to it. */
import { z } from "zod";
import { exchangesIn } from "../../config/identity.ts";
import type { Change } from "../../core/change.ts";
import { CordonError } from "../../core/errors.ts";
import type { RunStarted } from "../../core/events.ts";
import type { Run } from "../../core/run.ts";
import { changesOf, type DiffOptions, diffOf, tidyPaths, undoRun } from "../../runtime/changes.ts";
import { anothersRun, type Origin } from "../../runtime/frozen.ts";
import type { Home } from "../../runtime/home.ts";
import type { Project } from "../../runtime/project.ts";
import type { CompensationPlan } from "../../runtime/recovery/compensate.ts";
import type { Replay } from "../../runtime/recovery/replay.ts";
import type { RetryOptions, RetryPlan } from "../../runtime/recovery/retry.ts";
import { APPROVERS, type Context, OPERATOR, PEOPLE, type Routes, route, type Served, servedRoute } from "../route.ts";
import * as shape from "../shapes.ts";
import { watched } from "./runs.ts";

const selection = {
  path: shape.texts.optional().describe("Only the changes at or below these."),
  include: shape.texts.optional().describe("Git-ignored files to show as well. For operators."),
};

function selected({ caller }: Context, { path, include }: { path?: string[]; include?: string[] }): DiffOptions {
  if (include && caller.role !== "operator") throw new CordonError("forbidden", "Only an operator may give `include`.");
  return { paths: tidyPaths(path), include };
}

/** Whatever a model or a tool made, a browser is to save it and not show it. */
export function download(content: Buffer): Response {
  const headers = { "content-type": "application/octet-stream", "content-disposition": "attachment" };
  return new Response(content as Buffer<ArrayBuffer>, { headers });
}

type Planned<Plan> = Promise<{ started: RunStarted; plan: Plan }>;

/** A run that follows another works for the same principal, and counts as a start of the same name. */
async function planner(context: Served, id: string): Promise<[Home, Project, Origin, string]> {
  const { home, daemon, caller } = context;
  const started = await home.store.runs.started(id);
  if (!daemon.launcher.isOwn(started)) throw anothersRun(id);
  daemon.requireStartable(caller, started.name);
  return [home, daemon.project, daemon.launcher.origin, id];
}

async function retryOf(context: Served, id: string, options: RetryOptions): Planned<RetryPlan> {
  return (await import("../../runtime/recovery/retry.ts")).planRetry(...(await planner(context, id)), options);
}

async function compensationOf(context: Served, id: string): Planned<CompensationPlan> {
  return (await import("../../runtime/recovery/compensate.ts")).planCompensation(...(await planner(context, id)));
}

async function follow(context: Served, { started }: { started: RunStarted }, seconds: number): Promise<Run> {
  const { caller, daemon } = context;
  // It would act with their credential, on inputs that another has chosen.
  const isAnothers = started.principal !== caller.principal && started.principal.startsWith("oidc:");
  if (isAnothers && exchangesIn(daemon.project.config).length > 0) {
    throw new CordonError(
      "forbidden",
      `Tools here act as a run's principal, so only ${started.principal} may do that.`,
    );
  }
  const via = `${caller.via}, for ${caller.principal}`;
  return watched(context, await daemon.submit(async () => ({ ...started, via })), seconds);
}

const retry = {
  from: z.string().optional().describe("A step to run again, with all after it."),
  inputs: z.record(z.string(), z.unknown()).optional(),
};

export const OUTCOMES = {
  "GET /v1/runs/:id/diff": route({
    id: "getDiff",
    summary: "Get a run's changes to the workspace, to read",
    roles: PEOPLE,
    query: selection,
    output: shape.diff,
    handle: ({ id, ...input }, context) => diffOf(context.home, id, selected(context, input)),
  }),

  "GET /v1/runs/:id/patch": route({
    id: "getPatch",
    summary: "Get them exactly as `git apply` takes them, with nothing redacted",
    roles: OPERATOR,
    query: selection,
    output: "application/octet-stream",
    async handle({ id, ...input }, context) {
      const { changes, blobs } = await changesOf(context.home, id, selected(context, input));
      return download((await import("../../workspace/patch.ts")).toPatch(changes, blobs));
    },
  }),

  "POST /v1/runs/:id/undo": route({
    id: "undoRun",
    summary: "Put back the files that a run changed",
    roles: OPERATOR,
    body: { paths: z.array(z.string()).optional() },
    output: z.array(shape.described<Change>("A change that was put back.")),
    handle: ({ id, paths }, { caller, home }) => undoRun(home, id, tidyPaths(paths), caller.principal),
  }),

  "GET /v1/runs/:id/artifacts": route({
    id: "listArtifacts",
    summary: "List a run's files and large results",
    roles: PEOPLE,
    output: z.array(shape.artifact),
    handle: ({ id }, { home }) => home.store.runs.artifacts(id),
  }),

  "GET /v1/runs/:id/artifacts/:part": route({
    id: "getArtifact",
    summary: "Get the content of one",
    roles: PEOPLE,
    output: "application/octet-stream",
    handle: async ({ id, part }, { home }) => download(await home.store.runs.artifact(id, part)),
  }),

  "GET /v1/runs/:id/replay": route({
    id: "replayRun",
    summary: "Run a run again from its journal alone, and confirm the result",
    roles: APPROVERS,
    output: shape.described<Replay>("`confirmed`, the number of `results`, and the `difference` if there is one."),
    handle: async ({ id }, { home }) => (await import("../../runtime/recovery/replay.ts")).replay(home, id),
  }),

  "POST /v1/runs/:id/retry/plan": servedRoute({
    id: "planRetry",
    summary: "Get what a retry would reuse, and what it could repeat",
    roles: PEOPLE,
    body: retry,
    output: shape.described<RetryPlan>("The steps to `reuse`, those to run `again`, and the `acts` already sent."),
    handle: async ({ id, from, inputs }, context) => (await retryOf(context, id, { from, inputs })).plan,
  }),

  "POST /v1/runs/:id/retry": servedRoute({
    id: "retryRun",
    summary: "Start a run that reuses the steps that this one finished",
    roles: PEOPLE,
    query: shape.wait,
    body: retry,
    status: 201,
    output: shape.run,
    handle: async ({ id, wait, ...options }, context) => follow(context, await retryOf(context, id, options), wait),
  }),

  "POST /v1/runs/:id/compensate/plan": servedRoute({
    id: "planCompensation",
    summary: "Get what a compensation would undo",
    roles: PEOPLE,
    output: shape.described<CompensationPlan>("The steps to `undo`, and the acts that are `left`."),
    handle: async ({ id }, context) => (await compensationOf(context, id)).plan,
  }),

  "POST /v1/runs/:id/compensate": servedRoute({
    id: "compensateRun",
    summary: "Start a run of the `undo` of each step that finished",
    roles: PEOPLE,
    query: shape.wait,
    status: 201,
    output: shape.run,
    handle: async ({ id, wait }, context) => follow(context, await compensationOf(context, id), wait),
  }),
} satisfies Routes;
