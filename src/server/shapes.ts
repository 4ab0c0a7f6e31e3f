/** What routes take and give, for checking requests and for the OpenAPI document. */
import { z } from "zod";
import type { Artifact } from "../core/artifact.ts";
import { ROLES } from "../core/caller.ts";
import type { Recorded } from "../core/events.ts";
import type { Run, Waiting } from "../core/run.ts";
import type { Diff } from "../runtime/changes.ts";

/** An object whose fields the manual describes. */
export function described<T>(description: string): z.ZodType<T> {
  return z.looseObject({}).describe(description) as z.ZodType as z.ZodType<T>;
}

/** In a query, everything is text. */
export function number(schema: z.ZodNumber): z.ZodType<number, number> {
  return z.preprocess(
    (given: unknown) => (typeof given === "string" && given.trim() ? Number(given) : given),
    schema,
  ) as z.ZodType<number, number>;
}

export const flag: z.ZodType<boolean, boolean> = z.preprocess(
  (given: unknown) => (given === "true" || given === "false" ? given === "true" : given),
  z.boolean(),
) as z.ZodType<boolean, boolean>;

export const texts: z.ZodType<string[], string[]> = z.preprocess(
  (given) => (typeof given === "string" ? [given] : given),
  z.array(z.string().max(4096)).max(10_000),
);

export const MAX_WAIT_SECONDS = 600;

export const wait = {
  wait: number(z.number().min(0).max(MAX_WAIT_SECONDS))
    .default(0)
    .describe("Seconds to hold the reply back, until the run ends or waits."),
};

export const paging = {
  limit: number(z.int().min(1).max(1000)).default(100),
  cursor: z.string().max(100).optional().describe("The `next` of the page before."),
};

export const brief = flag.default(false).describe("With no outputs or arguments, which can be large.");

/** Of its destinations there are four at most, and those from untrusted text come first. */
export function inBrief({ args: _args, schema: _schema, destinations, ...wait }: Waiting): Waiting {
  return {
    ...wait,
    destinations: destinations?.toSorted((a, b) => Number(!a.seen_in) - Number(!b.seen_in)).slice(0, 4),
  };
}

export interface Page<T> {
  items: T[];
  next: string | null;
}

export function page<T>(item: z.ZodType<T>): z.ZodType<Page<T>> {
  return z.object({ items: z.array(item), next: z.string().nullable().describe("Null on the last page.") });
}

/** `found` is one more than `limit` if there is more. */
export function pageOf<T>(found: readonly T[], limit: number, cursorOf: (item: T) => string): Page<T> {
  return { items: found.slice(0, limit), next: found.length > limit ? cursorOf(found[limit - 1] as T) : null };
}

export const status = z.enum(["running", "waiting", "succeeded", "failed", "cancelled"]);
export const kind = z.enum(["approval", "question", "uncertain", "signal", "timer"]);
const time = z.iso.datetime();
const source = z.object({ at: z.string(), what: z.string() });
const object = z.record(z.string(), z.unknown());

export const waiting = z
  .object({
    id: z.string(),
    kind,
    reason: z.string(),
    tool: z.string().optional(),
    args: object.optional(),
    policy: z.string().optional(),
    destinations: z.array(z.object({ path: z.string(), value: z.unknown(), seen_in: source.optional() })).optional(),
    labels: z.object({ untrusted: z.array(source), sensitive: z.array(source) }).optional(),
    can_remember: z.boolean().optional(),
    quorum: z.array(z.object({ approvers: z.array(z.string()).optional(), count: z.int() })).optional(),
    approved_by: z.array(z.string()).optional(),
    signal: z.string().optional(),
    schema: object.optional(),
    principal: z.string().optional(),
    expires_at: time.optional(),
  } satisfies Record<keyof Waiting, z.ZodType>)
  .meta({ id: "Waiting" }) as z.ZodType<Waiting>;

export const run = z
  .object({
    id: z.string(),
    name: z.string(),
    principal: z.string(),
    status,
    output: z.unknown(),
    error: z.object({ code: z.string(), message: z.string() }).nullable(),
    waiting: z.array(waiting),
    usage: z.object({ turns: z.int(), tool_calls: z.int(), tokens: z.int(), cost_usd: z.number() }),
    started_at: time,
    erased_at: time.optional(),
    follows: z.string().optional(),
    conversation: z.string().optional(),
    held: z.array(object).optional(),
    stalled: z.string().optional().describe("In a cluster: why no worker can carry it on."),
  } satisfies Record<keyof Run, z.ZodType>)
  .meta({ id: "Run" }) as z.ZodType as z.ZodType<Run>;

export const event = z
  .looseObject({ type: z.string(), seq: z.int(), time: z.int() })
  .meta({ id: "Event" }) as z.ZodType as z.ZodType<Recorded>;

export const diff = z
  .object({
    changes: z.array(z.looseObject({ path: z.string() })),
    files: z.array(z.object({ path: z.string(), header: z.array(z.string()), lines: z.array(z.string()).optional() })),
    left_out: z.array(z.string()),
    elsewhere: z.string().optional().describe("In a cluster: says which node has the workspace, if that is another."),
  })
  .meta({ id: "Diff" }) as z.ZodType<Diff>;

export const artifact: z.ZodType<Artifact> = z
  .object({ id: z.string(), kind: z.enum(["file", "result"]), media_type: z.string(), size: z.int(), at: z.string() })
  .meta({ id: "Artifact" });

export const entitlement = {
  principal: z.string(),
  role: z.enum(ROLES),
  run: z.array(z.string()).describe("Patterns for the agents and workflows that it may start."),
  only: z.array(z.string()).optional().describe("Patterns for the routes that it is held to."),
};

export const nothing = z.object({});

export const problem = z
  .object({ type: z.string(), title: z.string(), status: z.int(), detail: z.string(), code: z.string() })
  .meta({ id: "Problem" });
