/** A whole workflow, whether it is the root of a run, a step or a tool. */
import type { WorkflowConfig } from "../../config/workflows.ts";
import { NO_LABELS } from "../../core/labels.ts";
import { UNMARKED } from "../../core/marks.ts";
import { dependOn } from "../frame.ts";
import { evaluate, type Foreseen, type Stance, underControl } from "./stance.ts";

/** The stance's caller is the workflow. */
export function foreseeWorkflow(outer: Stance, request: { inputs: Foreseen; prompt: Foreseen }): Foreseen {
  const { steps, output, schema } = outer.tour.world.workflows[outer.caller] as WorkflowConfig;
  const variables = { ...request, principal: { marks: UNMARKED, origins: [{ path: ["principal"] }] } };
  const stance = { ...outer, variables, steps: Object.create(null) };
  const { result: last, after } = stance.tour.run(stance, steps, ["workflows", outer.caller, "steps"]);
  const result = output === undefined ? last : evaluate(after, output);
  dependOn(stance, schema ? result.marks.all : NO_LABELS);
  return underControl(stance, result);
}
