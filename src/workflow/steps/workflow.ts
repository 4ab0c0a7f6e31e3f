import { scopeOf } from "../../agent/cast.ts";
import { checkInputs, type Declares, packLabels, requestLabels } from "../../config/inputs.ts";
import type { Step } from "../../config/steps.ts";
import type { WorkflowConfig } from "../../config/workflows.ts";
import { CordonError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { NO_LABELS } from "../../core/labels.ts";
import { composite, flat, type Marked, type Marks, partOf, raised } from "../../core/marks.ts";
import { limitReached } from "../../gate/budget.ts";
import { evaluate, HELD, misfit, NeedsHeld } from "../evaluate.ts";
import { controlled, dependOn, type Frame, inside, requireMatch, underControl } from "../frame.ts";

/** A child runs in its parent's journal and budget, under its control label, and sees only what it is given. */
export async function workflow(frame: Frame, { workflow: name, with: given = {} }: Step<"workflow">): Promise<Marked> {
  const { cast, gate } = frame.engine;
  const child = cast.workflows[name] as WorkflowConfig;
  const inputs = await inputsFor(frame, name, child, given);
  const depth = frame.scope.depth + 1;
  if (depth > gate.grants.limits.depth) throw limitReached("depth", gate.grants.limits.depth, ` at ${frame.at}`);
  const scope = { ...scopeOf(cast, frame.scope, name), depth };
  return runWorkflow({ ...frame, scope }, child, { inputs, prompt: { value: "", marks: flat(scope.labels) } });
}

export async function runWorkflow(
  outer: Frame,
  { steps, output, schema, unvouched }: Pick<WorkflowConfig, "steps" | "output" | "schema"> & Partial<Declares>,
  request: { inputs: Marked; prompt: Marked },
): Promise<Marked> {
  const variables = { ...request, principal: outer.variables.principal as Marked };
  const author = packLabels({ unvouched });
  const frame = controlled({ ...outer, variables, steps: Object.create(null) }, author);
  dependOn(frame, author);
  const { result: last, after } = await frame.engine.run(frame, steps);
  const held = (error: unknown): Marked | Promise<never> =>
    error instanceof NeedsHeld ? { ...last, value: HELD } : Promise.reject(error);
  const result = output === undefined ? last : await evaluate(inside(after, "output"), output).catch(held);
  if (!frame.engine.gate.grants.isDryRun) {
    dependOn(frame, schema ? result.marks.all : NO_LABELS);
    requireMatch(frame, "The output", result.value, schema);
  }
  return underControl(frame, result);
}

/** What a step gives an agent or a workflow, checked, with the labels that its declarations add. */
export async function inputsFor(frame: Frame, name: string, owner: Declares, template: JsonObject): Promise<Marked> {
  const given = await evaluate(frame, template);
  // A pack wrote the schemas, and so chooses whether this fails, and with which words.
  dependOn(frame, packLabels(owner));
  let value = given.value as JsonObject;
  try {
    if (owner.inputs) value = checkInputs(name, owner.inputs, value, frame.engine.compile);
  } catch (error) {
    throw error instanceof CordonError ? misfit(frame, "schema", error.message, value) : error;
  }
  return { value, marks: inputMarks(owner, Object.keys(value), given.marks) };
}

export function inputMarks(owner: Declares, names: readonly string[], given: Marks): Marks {
  return composite(
    Object.fromEntries(names.map((name) => [name, raised(partOf(given, name), requestLabels(owner, name))])),
  );
}
