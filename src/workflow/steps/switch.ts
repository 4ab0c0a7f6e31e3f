import { caseSegment } from "../../config/nests.ts";
import type { Step } from "../../config/steps.ts";
import { flat, type Marked } from "../../core/marks.ts";
import { evaluate, wrongType } from "../evaluate.ts";
import { controlled, type Frame, inside } from "../frame.ts";

export async function choose(frame: Frame, step: Step<"switch">): Promise<Marked> {
  const { value, marks } = await evaluate(frame, step.switch);
  if (typeof value === "object" && value !== null)
    throw wrongType(frame, "switch", "text, a number or a boolean", value);
  const label = Object.hasOwn(step.cases, String(value)) ? String(value) : undefined;
  const steps = label === undefined ? step.default : step.cases[label];
  if (!steps) return { value: null, marks: flat(marks.all) };
  return (await frame.engine.run(controlled(inside(frame, caseSegment(label)), marks.all), steps)).result;
}
