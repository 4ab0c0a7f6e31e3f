/** What it takes to draw a workflow. It has none of the steps' values, and is made even of steps that are not valid. */
import { isObject, type Path } from "../core/json.ts";
import { within } from "../core/position.ts";
import { KINDS, nestsOf, stepSegment } from "./nests.ts";
import type { Kind, Step } from "./steps.ts";

export interface Sketch {
  /** Where it is in the workflow's file. */
  path: Path;
  /** Its position in a run, whatever the item, pass or attempt. Only a valid step has one that means anything. */
  key: string;
  kind?: Kind;
  id?: string;
  /** The tool, agent or workflow that it runs. */
  runs?: string;
  /** Which of `if`, `retry` and `timeout` it has. */
  modifiers: string[];
  nests: SketchedList[];
}

export interface SketchedList {
  path: Path;
  steps: Sketch[];
}

export function sketch(steps: unknown, path: Path = ["steps"], outer = ""): SketchedList {
  const sketchOne = (given: unknown, index: number): Sketch => {
    const fields = isObject(given) ? given : {};
    const kind = KINDS.find((each) => each in fields);
    const [step, own] = [{ ...fields, kind } as Step, [...path, index]];
    const [key, runs] = [within(outer, stepSegment(step)), fields.tool ?? fields.agent ?? fields.workflow];
    return {
      path: own,
      key,
      kind,
      id: typeof fields.id === "string" ? fields.id : undefined,
      runs: typeof runs === "string" ? runs : undefined,
      modifiers: ["if", "retry", "timeout"].filter((modifier) => modifier in fields),
      nests: nestsOf(step).map((nest) =>
        sketch(nest.steps, [...own, ...nest.path], nest.segment ? within(key, nest.segment) : key),
      ),
    };
  };
  return { path, steps: [steps ?? []].flat().map(sketchOne) };
}
