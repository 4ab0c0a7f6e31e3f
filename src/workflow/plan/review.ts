/** From what a model wrote to a workflow that may be run. A plan has no authority of its own, so it may say less than a file. */
import { objectDocument, type Problem, parseWith } from "../../config/document.ts";
import type { SchemaCompiler } from "../../config/json-schema.ts";
import { repeatedIds } from "../../config/problems.ts";
import type { Step } from "../../config/steps.ts";
import { schemaOf, type WorkflowConfig, walk, workflow } from "../../config/workflows.ts";
import { attempt, messageOf } from "../../core/errors.ts";
import { showPath } from "../../core/fields.ts";
import { isDeeperThan, isObject, type Json, type JsonObject } from "../../core/json.ts";
import { didYouMean } from "../../core/suggest.ts";
import type { Offer } from "../../gate/tool.ts";
import { workflowErrors } from "../check/check.ts";

export interface Planner {
  tools: ReadonlyMap<string, Offer>;
  /** The entry of `models` that the planner is. The plan's agent steps get no other. */
  model: string;
  inputs: Readonly<Record<string, JsonObject>>;
  schema?: JsonObject;
  compile: SchemaCompiler;
}

export interface Plan {
  workflow: WorkflowConfig;
  /** As a workflow's file would have it. */
  source: JsonObject;
}

const MAX_STEPS = 200;
const MAX_DEPTH = 40;
const MAX_PROBLEMS = 10;

/** A schema becomes code, and a `pattern` or a `$ref` in one can run for ever. */
const KEYWORDS = ["type", "enum", "const", "required", "title", "description", "default", "format"];
const BOUNDS = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"];

export function reviewPlan(written: Json, planner: Planner): Plan | string {
  const { tools, model, inputs, schema, compile } = planner;
  if (isDeeperThan(written, MAX_DEPTH)) return `it is nested more than ${MAX_DEPTH} levels deep`;
  if (!isObject(written) || Object.keys(written).some((key) => key !== "steps" && key !== "output")) {
    return 'it must be an object with "steps", and perhaps "output"';
  }
  const source = structuredClone({ inputs, ...written, ...(schema && { schema }) });
  let plan: WorkflowConfig;
  try {
    plan = parseWith(workflow, objectDocument("plan", source));
  } catch (error) {
    return sentences(messageOf(error).split("\n"));
  }
  const visits = [...walk(plan.steps, ["workflows", "plan", "steps"])];
  if (visits.length > MAX_STEPS) return `it has more than ${MAX_STEPS} steps`;

  const workflows = { plan };
  const barred = visits.flatMap(({ step, path }) => faultsOf(step, planner).map((message) => ({ path, message })));
  const problems: Problem[] = [...barred, ...repeatedIds(workflows)];
  if (problems.length === 0) problems.push(...workflowErrors("plan", { agents: {}, workflows, tools, compile }));
  if (problems.length > 0)
    return sentences(problems.map(({ path, message }) => `${showPath(path.slice(2))}: ${message}`));

  for (const { step, path } of visits) {
    if (step.kind !== "agent" || model === "default") continue;
    for (const each of [step, stepIn(source, path.slice(2))]) Object.assign(each.agent as object, { model });
  }
  return { workflow: plan, source };
}

function faultsOf(step: Step, { tools, compile }: Planner): string[] {
  const { schema } = schemaOf(step) ?? {};
  const isReader = step.kind === "agent" && typeof step.agent !== "string" && step.agent.model === "default" && schema;
  const keyword = schema && strangeKeyword(schema);
  return [
    step.kind === "tool" &&
      !tools.has(step.tool) &&
      `there is no tool "${step.tool}".${didYouMean(step.tool, tools.keys())}`,
    step.kind === "agent" &&
      !isReader &&
      'an agent step must be {"agent": {"instructions": …}}, with a prompt and a schema.',
    step.kind === "graph" && "a plan cannot have a graph.",
    step.kind === "workflow" && "a plan cannot run a workflow.",
    step.kind === "wait" &&
      typeof step.wait === "object" &&
      "signal" in step.wait &&
      "a plan cannot wait for a signal.",
    step.kind === "ask" && "a plan can ask only through the tool user.ask, if it has that.",
    step.undo && "a plan cannot have an undo.",
    keyword && `a plan's schema cannot have "${keyword}".`,
    schema && !keyword && !attempt(() => compile(schema)) && "the schema is not a valid JSON Schema.",
  ].filter((fault) => typeof fault === "string");
}

function strangeKeyword(schema: Json): string | undefined {
  if (!isObject(schema)) return Array.isArray(schema) ? "a list in place of a schema" : undefined;
  const { properties = {}, items = true, additionalProperties = true, ...rest } = schema;
  const own = Object.keys(rest).find((key) => ![...KEYWORDS, ...BOUNDS].includes(key));
  return own ?? [...Object.values(properties ?? {}), items, additionalProperties].map(strangeKeyword).find(Boolean);
}

/** A single step may stand for a list. */
function stepIn(source: Json, path: Problem["path"]): JsonObject {
  const child = (node: Json, key: string | number): Json => (key === 0 && isObject(node) ? node : (node as never)[key]);
  return path.reduce(child, source) as JsonObject;
}

function sentences(lines: readonly string[]): string {
  return lines.slice(0, MAX_PROBLEMS).join("\n").replace(/\.$/, "");
}
