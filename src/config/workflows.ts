/** A workflow's definition, and the ways to walk one. */
import { z } from "zod";
import type { Path } from "../core/json.ts";
import { within } from "../core/position.ts";
import { inputs } from "./inputs.ts";
import { nestsOf, stepSegment } from "./nests.ts";
import { type Step, steps } from "./steps.ts";
import { json, jsonObject } from "./values.ts";

export const workflow = z.strictObject({
  description: z.string().optional().describe("What people, and agents that have it as a tool, are told of it."),
  inputs: inputs.default({}),
  sensitive: z.boolean().default(false).describe("The prompt and inputs are private."),
  steps: steps.describe("Run in order."),
  output: json.optional().describe("Its result; the last step's by default."),
  schema: jsonObject.optional().describe("A JSON Schema that the output must match."),
});

export type WorkflowConfig = z.output<typeof workflow>;

/** Whether running other steps is what it does. */
export function holdsSteps({ kind }: Step): boolean {
  return ["switch", "foreach", "loop", "parallel", "workflow", "graph"].includes(kind);
}

export interface Visit {
  step: Step;
  /** Where it is in the file. */
  path: Path;
  /** Its position within its workflow, whatever the item, pass or attempt. */
  key: string;
}

/** Every step in the order of the file, those of other workflows aside. */
export function* walk(steps: readonly Step[], path: Path = [], outer = ""): Generator<Visit> {
  for (const [index, step] of steps.entries()) {
    const key = within(outer, stepSegment(step));
    yield { step, path: [...path, index], key };
    for (const nest of nestsOf(step)) {
      yield* walk(nest.steps, [...path, index, ...nest.path], nest.segment ? within(key, nest.segment) : key);
    }
  }
}

/** Every step of every workflow, with its path from the top of the configuration. */
export function walkAll(workflows: Readonly<Record<string, WorkflowConfig>>): (Visit & { workflow: string })[] {
  return Object.entries(workflows).flatMap(([workflow, { steps }]) =>
    [...walk(steps, ["workflows", workflow, "steps"])].map((visit) => ({ ...visit, workflow })),
  );
}

/** A workflow is granted the tools that its steps name, and no others. */
export function toolsNamedBy(steps: readonly Step[]): string[] {
  return [...new Set([...walk(steps)].flatMap(({ step }) => (step.kind === "tool" ? [step.tool] : [])))];
}

/** The JSON Schema that a step holds, if any, and where. */
export function schemaOf(step: Step): { schema: z.output<typeof jsonObject>; path: Path } | undefined {
  if ("schema" in step && step.schema) return { schema: step.schema, path: ["schema"] };
  const signal = step.kind === "wait" && typeof step.wait === "object" && "signal" in step.wait ? step.wait : undefined;
  return signal?.schema && { schema: signal.schema, path: ["wait", "schema"] };
}
