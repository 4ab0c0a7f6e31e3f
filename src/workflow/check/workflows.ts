/** A whole workflow, whether it is the root of a run, a step or a tool. */

import { packLabels } from "../../config/inputs.ts";
import type { WorkflowConfig } from "../../config/workflows.ts";
import { join, NO_LABELS } from "../../core/labels.ts";
import { UNMARKED } from "../../core/marks.ts";
import { dependOn } from "../frame.ts";
import { entering, evaluate, type Foreseen, type Stance, underControl } from "./stance.ts";

/** The stance's caller is the workflow. */
export function foreseeWorkflow(outer: Stance, request: { inputs: Foreseen; prompt: Foreseen }): Foreseen {
  const workflow = outer.tour.world.workflows[outer.caller] as WorkflowConfig;
  const { steps, output, schema } = workflow;
  const variables = { ...request, principal: { marks: UNMARKED, origins: [{ path: ["principal"] }] } };
  const author = entering(outer, packLabels(workflow));
  const stance = { ...outer, variables, steps: Object.create(null), labels: join(outer.labels, author) };
  dependOn(stance, author);
  const { result: last, after } = stance.tour.run(stance, steps, ["workflows", outer.caller, "steps"]);
  const result = output === undefined ? last : evaluate(after, output);
  dependOn(stance, schema ? result.marks.all : NO_LABELS);
  return underControl(stance, result);
}
