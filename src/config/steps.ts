/** The steps of a workflow, as cordon.yaml has them. Any text in a step's values may hold `${{ }}`. */
import { z } from "zod";
import { DURATION } from "../core/duration.ts";
import { isObject, type Json, type JsonObject } from "../core/json.ts";
import { type Graph, graphOf } from "./graph.ts";
import { KEYS, KINDS, MODIFIERS } from "./nests.ts";
import { condition, duration, entryName, expression, json, jsonObject, name } from "./values.ts";

export interface Modifiers {
  /** What its position calls it: its id, or else its tool or kind, numbered if need be. */
  name: string;
  id?: string;
  if?: string | boolean;
  retry?: { times: number; delay: number };
  timeout?: number;
  on_error?: "continue" | Step[];
  undo?: Step[];
}

export type Wait =
  string | { until: string } | { signal: string; schema?: JsonObject; untrusted: boolean; sensitive: boolean };

/** An agent with no tools, defined where it is used. */
export interface InlineAgent {
  instructions: string;
  model: string;
}

export interface Kinds {
  tool: { tool: string; with?: JsonObject };
  agent: {
    agent: string | InlineAgent;
    messages?: string | Json[];
    prompt?: string;
    with?: JsonObject;
    schema?: JsonObject;
  };
  value: { value: Json };
  ask: { ask: string; schema?: JsonObject; principal?: string };
  wait: { wait: Wait };
  switch: { switch: string; cases: Record<string, Step[]>; default?: Step[] };
  foreach: { foreach: string | Json[]; steps: Step[]; as?: string; concurrency?: number };
  loop: { loop: number; steps: Step[]; while?: string | boolean; until?: string | boolean; initial?: Json };
  parallel: { parallel: Record<string, Step[]>; need?: "all" | "first" | number };
  workflow: { workflow: string; with?: JsonObject };
  graph: { graph: Graph };
  fail: { fail: string };
}

export type Kind = keyof Kinds;
export type Step<K extends Kind = Kind> = { [P in K]: { kind: P } & Modifiers & Kinds[P] }[K];

/** The variables that steps bind, and the words that CEL keeps for itself. */
const VARIABLES = ["inputs", "steps", "prompt", "principal", "now", "index", "previous", "error", "result"];
const KEYWORDS = ["in", "true", "false", "null"];

const identifier = z
  .string()
  .regex(
    /^[A-Za-z]\w{0,63}$/,
    "must be letters, digits and _, starting with a letter, so that an expression can name it.",
  )
  .refine((word) => !KEYWORDS.includes(word), "is a word that expressions keep for themselves. Choose another.");

const retry = z.lazy(() =>
  z
    .union(
      [
        z.int().min(0).max(100),
        z.strictObject({
          times: z.int().min(0).max(100).describe("How many further attempts."),
          delay: duration("7d")
            .optional()
            .describe("The first pause; 1s by default. Each is twice the last, up to 64 times the first."),
        }),
      ],
      { error: "must be a number of further attempts, or a mapping with times and delay." },
    )
    .transform((given) => ({ delay: 1000, ...(typeof given === "number" ? { times: given } : given) })),
);

/** A system prompt is the operator's alone, so nothing is filled into it. */
const instructions = z
  .string()
  .refine((text) => !text.includes("${{"), "cannot hold an expression. Put that in the step's prompt.");

const A_WAIT = "must be a duration such as 10m, or a mapping with either until or signal.";
const wait = z.lazy(() =>
  z.union(
    [
      z.string().refine((text) => DURATION.test(text) || text.includes("${{"), A_WAIT),
      z
        .strictObject({
          until: z.string().optional().describe("An ISO 8601 time, with its offset."),
          signal: name.optional().describe("The name that `cordon signal` is given."),
          schema: jsonObject.optional().describe("A JSON Schema for the signal's payload."),
          untrusted: z.boolean().optional().describe("The payload is untrusted; true by default."),
          sensitive: z.boolean().optional().describe("The payload is private; false by default."),
        })
        .refine(
          ({ until, ...rest }) => (until === undefined ? "signal" in rest : Object.keys(rest).length === 0),
          A_WAIT,
        )
        .transform((given) => ("until" in given ? given : { untrusted: true, sensitive: false, ...given })),
    ],
    { error: A_WAIT },
  ),
);

export type StepInput = { [key: string]: unknown };

export const steps: z.ZodType<Step[], StepInput | StepInput[]> = z
  .lazy(() => {
    const step = stepSchema();
    return z.union([z.array(step).min(1), step], { error: "must be a list of steps." });
  })
  .register(z.globalRegistry, { id: "steps" })
  .transform((given) => named([given].flat()));

function stepSchema(): z.ZodType<Step, StepInput> {
  return z
    .strictObject({
      tool: z.string().min(1).describe("Calls this tool."),
      agent: z
        .union(
          [
            entryName,
            z.strictObject({
              instructions: instructions.default("").describe("The system prompt."),
              model: name.default("default").describe("An entry of `models`."),
            }),
          ],
          {
            error: "must be an agent's name, or a mapping with instructions.",
          },
        )
        .describe("Runs this agent, or one with these instructions and no tools."),
      value: json.optional().describe("Gives this value."),
      ask: z.string().min(1).describe("Puts this question to a person."),
      wait: wait.describe("Waits for a duration, until a time, or for a signal."),
      switch: expression.describe("Runs the case that this value names."),
      foreach: z
        .union([expression, z.array(json)], { error: "must be a list, or an expression that gives one." })
        .describe("Runs `steps` for each item of this list."),
      loop: z.int().min(1).max(100_000).describe("Runs `steps` at most this many times."),
      parallel: z.record(name, steps).describe("Runs these named branches at once."),
      workflow: entryName.describe("Runs this workflow."),
      graph: graphOf(steps).describe("Runs nodes that send each other messages along edges."),
      fail: z.string().min(1).describe("Fails with this message."),

      with: jsonObject.describe("The arguments or inputs."),
      messages: z
        .union([expression, z.array(json)], {
          error: "must be a list of { role, text }, or an expression that gives one.",
        })
        .describe("The conversation so far, such as a node's inbox."),
      prompt: z.string().describe("What the agent is asked."),
      schema: jsonObject.describe("A JSON Schema that the answer must match."),
      principal: z.string().min(1).describe("The only one who may answer."),
      cases: z.record(z.string(), steps).describe("The steps for each value of `switch`."),
      default: steps.optional().describe("The steps for a value that no case names."),
      steps: steps.optional().describe("What `foreach` or `loop` repeats."),
      as: identifier
        .refine((word) => !VARIABLES.includes(word), "is a variable already.")
        .describe("The name to use in place of `item`."),
      concurrency: z.int().min(1).max(256).describe("Items at once; 1 by default."),
      while: condition.describe("Tested before each pass."),
      until: condition.describe("Tested after each pass."),
      initial: json.optional().describe("`previous`, in the first pass."),
      need: z
        .union([z.enum(["all", "first"]), z.int().min(1)], { error: "must be all, first or a number of branches." })
        .describe("How many branches must succeed; all by default."),

      id: identifier.describe("Later steps read its result as steps.ID."),
      if: condition.describe("Unless this holds, the step is skipped and gives null."),
      retry: retry.describe("Further attempts after a failure."),
      timeout: duration("365d").describe("The time limit for each attempt."),
      on_error: z
        .union([z.literal("continue"), steps], { error: "must be continue, or the steps to run in its place." })
        .describe("What to do when the last attempt has failed."),
      undo: steps.optional().describe("What `cordon compensate` runs for this step."),
    })
    .partial()
    .superRefine(
      (given, context) => {
        for (const [message, ...path] of faultsOf(given)) context.addIssue({ code: "custom", path, message });
      },
      { when: ({ value, issues }) => isObject(value) && issues.length === 0 },
    )
    .transform((given) => ({ ...given, kind: KINDS.find((kind) => kind in given) }) as Step)
    .meta({ id: "step" });
}

function* faultsOf(given: StepInput): Generator<[message: string, ...path: string[]]> {
  const [kind, second] = KINDS.filter((key) => key in given);
  if (!kind) return yield [`needs one of ${KINDS.join(", ")}.`];
  if (second) return yield [`cannot share a step with ${kind}. Is a "-" missing?`, second];

  const own = KEYS[kind].map((key) => key.replace("!", ""));
  for (const key of Object.keys(given).filter((key) => ![kind, ...own, ...MODIFIERS].includes(key))) {
    yield [`does not go with ${kind}, which takes ${own.join(", ") || "nothing more"}.`, key];
  }
  for (const key of own) if (KEYS[kind].includes(`${key}!`) && !(key in given)) yield [`needs ${key}.`];
  if (kind === "agent" && !given.prompt && !given.with && !given.messages) yield ["needs a prompt."];
  const branches = Object.keys(given.parallel ?? {}).length;
  if (kind === "parallel" && branches === 0) yield ["needs a branch.", kind];
  else if (kind === "parallel" && Number(given.need) > branches)
    yield [`is more than its ${branches} branches.`, "need"];
}

/** A step with no id is named for what it does, not for its place, so that adding another leaves its position alone. */
function named(list: readonly Step[]): Step[] {
  const counts = new Map(list.flatMap(({ id }) => (id ? [[id, 1]] : [])));
  return list.map((step) => {
    if (step.id) return { ...step, name: step.id };
    const word = step.kind === "tool" ? step.tool.replace(/[^\w.-]/g, "_") : step.kind;
    const count = (counts.get(word) ?? 0) + 1;
    counts.set(word, count);
    return { ...step, name: count === 1 ? word : `${word} #${count}` };
  });
}
