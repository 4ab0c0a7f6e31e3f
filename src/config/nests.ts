/** The keys of each kind of step, and those that hold more steps. The console runs this too, on half-written files. */
import { isObject, type Path } from "../core/json.ts";
import { HANDLER } from "../core/position.ts";
import type { Kind, Step } from "./steps.ts";

/** The other keys that each kind takes. Those that end in `!` are required. */
export const KEYS: Record<Kind, readonly string[]> = {
  tool: ["with"],
  agent: ["messages", "prompt", "with", "schema"],
  value: [],
  ask: ["schema", "principal"],
  wait: [],
  switch: ["cases!", "default"],
  foreach: ["steps!", "as", "concurrency"],
  loop: ["steps!", "while", "until", "initial"],
  parallel: ["need"],
  workflow: ["with"],
  graph: [],
  fail: [],
};
export const KINDS = Object.keys(KEYS) as Kind[];
export const MODIFIERS = ["id", "if", "retry", "timeout", "on_error", "undo"];

export interface Nest {
  steps: readonly Step[];
  /** From the step that holds them, in the file. */
  path: Path;
  /** What they add to a position, beside the number of an item or a pass. */
  segment?: string;
}

export const caseSegment = (label?: string): string =>
  label === undefined ? "default" : `case ${encodeURIComponent(label)}`;
export const branchSegment = (branch: string): string => `branch ${branch}`;
export const nodeSegment = (node: string): string => `node ${node.replace(/[%/]/g, encodeURIComponent)}`;
export const edgeSegment = (index: number): string => `edge ${index + 1}`;
export const stepSegment = ({ name }: Step): string => `step ${name}`;

/** The lists of steps that a step holds. */
export function nestsOf(step: Step): Nest[] {
  const nests: Nest[] = [];
  const add = (steps: unknown, segment: string | undefined, ...path: Path): void => {
    if (typeof steps === "object") nests.push({ steps: [steps ?? []].flat() as Step[], segment, path });
  };
  const named = (lists: unknown): [string, unknown][] => (isObject(lists) ? Object.entries(lists) : []);
  if ("steps" in step) add(step.steps, undefined, "steps");
  if (step.kind === "switch") {
    for (const [label, steps] of named(step.cases)) add(steps, caseSegment(label), "cases", label);
    add(step.default, caseSegment(), "default");
  }
  if (step.kind === "parallel") {
    for (const [branch, steps] of named(step.parallel)) add(steps, branchSegment(branch), "parallel", branch);
  }
  if (step.kind === "graph" && isObject(step.graph)) {
    for (const [name, node] of named(step.graph.nodes)) {
      if (isObject(node) && "do" in node) add(node.do, nodeSegment(name), "graph", "nodes", name, "do");
      else add(node, nodeSegment(name), "graph", "nodes", name);
    }
    for (const [i, edge] of [step.graph.edges].flat().entries())
      add(edge?.do, edgeSegment(i), "graph", "edges", i, "do");
  }
  add(step.on_error, HANDLER, "on_error");
  add(step.undo, "undo", "undo");
  return nests;
}
