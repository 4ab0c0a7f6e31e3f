/** Starting runs, looking at them, and stopping them. */
import { z } from "zod";
import { withEither } from "../../core/abort.ts";
import { CordonError, codeOf } from "../../core/errors.ts";
import type { Run } from "../../core/run.ts";
import { shownEvent, shownRun } from "../../runtime/daemon/access.ts";
import { sendSignal } from "../../runtime/signals.ts";
import { inSight, runFor } from "../admit.ts";
import { eventStream } from "../event-stream.ts";
import { type Context, EVERYONE, PEOPLE, type Routes, route, servedRoute } from "../route.ts";
import * as shape from "../shapes.ts";

/** The run once it has ended or waits, or as it is when the time is up. */
export async function watched({ caller, home, signal }: Context, id: string, seconds: number): Promise<Run> {
  if (seconds === 0) return shownRun(caller, await home.store.runs.get(id));
  const timeUp = new AbortController();
  const timer = setTimeout(() => timeUp.abort(), seconds * 1000);
  const run = await withEither(timeUp.signal, signal, (over) => home.watch(id, over)).finally(() =>
    clearTimeout(timer),
  );
  // A server that is closing still answers. A credential that has been revoked is told nothing more.
  if (codeOf(signal?.reason) === "unauthenticated") throw signal?.reason;
  return shownRun(caller, run);
}

/** For a run that has just been made due, and that no driver may have taken up yet. */
async function woken(context: Context, id: string, seconds: number): Promise<Run> {
  const run = await watched(context, id, seconds);
  return seconds === 0 && run.status === "waiting" ? { ...run, status: "running" } : run;
}

function inBrief(run: Run): Run {
  return { ...run, output: null, held: undefined, waiting: run.waiting.map(shape.inBrief) };
}

const request = {
  name: z.string().describe("An agent or a workflow."),
  prompt: z.string().optional(),
  inputs: z.record(z.string(), z.unknown()).optional(),
  attachments: z.array(z.strictObject({ name: z.string(), content: z.base64() })).optional(),
  conversation: z.string().optional().describe("An id of your choice. The run follows your last with that id."),
  untrusted: z
    .union([z.boolean(), z.array(z.string())])
    .optional()
    .describe("What someone else wrote."),
  on_ask: z.enum(["wait", "deny"]).optional(),
  dry_run: z.boolean().optional(),
  stream: z.boolean().optional().describe("Keeps a model's text for an event stream that is opened a moment later."),
  model: z.string().optional().describe("An entry of `models`. For operators."),
  include: z.array(z.string()).optional().describe("Git-ignored files to propose all the same. For operators."),
};

export const RUNS = {
  "POST /v1/runs": servedRoute({
    id: "startRun",
    summary: "Start a run",
    roles: EVERYONE,
    query: shape.wait,
    body: request,
    headers: { "Idempotency-Key": "The same request with the same key gives the run that the first one began." },
    status: 201,
    output: shape.run,
    async handle({ name, wait, attachments, on_ask, dry_run, stream, ...options }, context) {
      const { caller, daemon, request } = context;
      const { model, include } = options;
      if ((model ?? include) !== undefined && caller.role !== "operator") {
        throw new CordonError("forbidden", "Only an operator may give `model` or `include`.");
      }
      // PROVIDER/NAME would reach the server's own keys and files.
      if (model !== undefined && !Object.hasOwn(daemon.project.config.models, model)) {
        throw new CordonError("usage", "Over the API, `model` must be an entry of the server's `models`.");
      }
      const asked = {
        ...options,
        attachments: attachments?.map((file) => ({ ...file, content: Buffer.from(file.content, "base64") })),
        onAsk: on_ask,
        dryRun: dry_run,
        idempotencyKey: request.headers.get("idempotency-key") ?? undefined,
      };
      return watched(context, await daemon.start(caller, name, asked, { streams: stream }), wait);
    },
  }),

  "GET /v1/runs": route({
    id: "listRuns",
    summary: "List runs, newest first",
    roles: EVERYONE,
    query: {
      status: shape.status.optional(),
      name: z.string().optional(),
      principal: z.string().optional(),
      conversation: z.string().optional(),
      brief: shape.brief,
      ...shape.paging,
    },
    output: shape.page(shape.run),
    async handle({ limit, cursor, brief, principal: wanted, ...filter }, context) {
      const { caller, home } = context;
      const { principal = wanted, names } = await inSight(context);
      if ((wanted ?? principal) !== principal) return { items: [], next: null };
      const before = cursor === undefined ? cursor : await runFor(context, cursor, true);
      const runs = await home.store.runs.list({ ...filter, principal, names, before, limit: limit + 1 });
      const shown = runs.map((run) => shownRun(caller, brief ? inBrief(run) : run));
      return shape.pageOf(shown, limit, ({ id }) => id);
    },
  }),

  "GET /v1/runs/:id": route({
    id: "getRun",
    summary: "Get a run",
    roles: EVERYONE,
    query: shape.wait,
    output: shape.run,
    handle: ({ id, wait }, context) => watched(context, id, wait),
  }),

  "GET /v1/runs/:id/events": servedRoute({
    id: "streamEvents",
    summary: "Stream a run's events, past and then live",
    roles: EVERYONE,
    query: {
      after: shape.number(z.int().min(0)).default(0).describe("The `seq` of the last event that is not wanted."),
      until: z.enum(["end", "waiting"]).default("end").describe("With `waiting`, it also ends when the run waits."),
    },
    headers: { "Last-Event-ID": "In place of `after`." },
    output: "text/event-stream",
    async handle({ id, after, until }, { caller, home, request, signal }) {
      const last = request.headers.get("last-event-id") ?? String(after);
      if (!/^\d{1,15}$/.test(last)) throw new CordonError("usage", "Last-Event-ID must be the id of an event.");
      // This throws for a run that has been erased, while there is still a status to be given.
      await home.store.runs.started(id);
      const events = home.events(id, { after: Number(last), until, signal });
      return eventStream(events, signal, (event) => {
        const shown = shownEvent(caller, event);
        return shown && { id: "seq" in shown ? shown.seq : undefined, data: shown };
      });
    },
  }),

  "GET /v1/runs/:id/journal": route({
    id: "getJournal",
    summary: "Get a run with all its events, verified, and its artifacts",
    roles: PEOPLE,
    output: z.object({ run: shape.run, events: z.array(shape.event), artifacts: z.array(shape.artifact) }),
    async handle({ id }, { caller, home: { store } }) {
      const run = shownRun(caller, await store.runs.get(id));
      if (run.erased_at) return { run, events: [], artifacts: [] };
      const events = (await store.runs.verifiedEvents(id)).flatMap((event) => shownEvent(caller, event) ?? []);
      return { run, events, artifacts: await store.runs.artifacts(id) };
    },
  }),

  "POST /v1/runs/:id/cancel": route({
    id: "cancelRun",
    summary: "End a run, aborting its calls",
    roles: EVERYONE,
    output: shape.run,
    handle: async ({ id }, { caller, home }) => shownRun(caller, await home.cancel(id, caller.principal)),
  }),

  "POST /v1/runs/:id/resume": servedRoute({
    id: "resumeRun",
    summary: "Carry on a run that was halted",
    roles: PEOPLE,
    query: shape.wait,
    output: shape.run,
    async handle({ id, wait }, context) {
      await context.daemon.resume(id);
      return woken(context, id, wait);
    },
  }),

  "POST /v1/runs/:id/signals": servedRoute({
    id: "sendSignal",
    summary: "Send a workflow a signal",
    roles: EVERYONE,
    query: shape.wait,
    body: { name: z.string(), payload: z.unknown().default(null) },
    output: shape.run,
    async handle({ id, name, payload, wait }, context) {
      const { caller, home, daemon } = context;
      await sendSignal(home, id, { name, payload, by: caller.principal, isUntrusted: caller.role === "agent" });
      daemon.wake(id);
      return woken(context, id, wait);
    },
  }),
} satisfies Routes;
