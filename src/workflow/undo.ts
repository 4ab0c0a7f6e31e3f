/** A step's `undo`, taken out of its run with all that it needs, to be run in another. */
import { packLabels } from "../config/inputs.ts";
import type { Step } from "../config/steps.ts";
import { attempt } from "../core/errors.ts";
import { leavesOf, toJson } from "../core/json.ts";
import { join, type Labels } from "../core/labels.ts";
import { type Marked, UNMARKED } from "../core/marks.ts";
import { type EngineOptions, Interpreter } from "./engine.ts";
import type { Frame } from "./frame.ts";
import { mapValues, type Names, narrowed } from "./templates.ts";

export interface Undo<Value = Marked, Body = Step[]> extends Names<Value> {
  /** The position of the step that it undoes. */
  of: string;
  /** Its own position. */
  at: string;
  body: Body;
  caller: string;
  depth: number;
  /** The control label of that step: whoever steered it has steered its undoing. */
  labels: Labels;
}

/** This is part of the stored format. What many have in common, such as the run's inputs, is kept once and numbered. */
export interface Undos {
  list: Undo<number, number>[];
  values: Marked[];
  bodies: Step[][];
}

export function captureUndo(frame: Frame, { id }: Step, result: Marked, body: Step[], at: string): Undo {
  const { templates } = frame.engine;
  const { caller, depth, labels } = frame.scope;
  // Not all text in a step is a template, so some of it may not compile.
  const reads = leavesOf(toJson(body)).flatMap(({ value }) => attempt(() => templates.reads(value)) ?? []);
  const steps = Object.assign(Object.create(frame.steps), id && { [id]: result });
  const names = narrowed({ variables: { ...frame.variables, result }, steps }, [...reads, ["principal"]]);
  return { of: frame.at, at, body, caller, depth, labels, ...names };
}

export function pooled(undos: readonly Undo[]): Undos {
  const [values, bodies] = [new Map<Marked, number>(), new Map<Step[], number>()];
  const numberIn = <T>(pool: Map<T, number>, item: T): number => {
    if (!pool.has(item)) pool.set(item, pool.size);
    return pool.get(item) as number;
  };
  const list = undos.map((undo) => ({
    ...undo,
    body: numberIn(bodies, undo.body),
    variables: mapValues(undo.variables, (value) => numberIn(values, value)),
    steps: mapValues(undo.steps, (value) => numberIn(values, value)),
  }));
  return { list, values: [...values.keys()], bodies: [...bodies.keys()] };
}

/** Stops at the first that fails, since those after it may count on it. Gives the positions of the steps undone. */
export async function runUndos(options: EngineOptions, { list, values, bodies }: Undos): Promise<Marked> {
  const engine = new Interpreter(options);
  const named = (numbers: Readonly<Record<string, number>>): Record<string, Marked> =>
    Object.assign(
      Object.create(null),
      mapValues(numbers, (n) => values[n]),
    );
  for (const { at, body, caller, depth, labels, variables, steps } of list) {
    // An `undo` counts as it is now, and its pack may have been updated since the run.
    const author = packLabels(engine.cast.workflows[caller] ?? {});
    const scope = { caller, depth, labels: join(labels, author), tools: engine.cast.toolsOf(caller) };
    const frame = { engine, at, scope, variables: named(variables), steps: named(steps), watchers: [] };
    await engine.run(frame, bodies[body] as Step[]);
  }
  return { value: { undone: list.map(({ of }) => of) }, marks: UNMARKED };
}
