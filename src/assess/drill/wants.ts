/** What a workflow's expressions expect of each tool's result, so that a stand-in's result lets the workflow go on. */
import type { Expr } from "../../config/cel/syntax.ts";
import type { Step } from "../../config/steps.ts";
import { type WorkflowConfig, walk } from "../../config/workflows.ts";
import { attempt } from "../../core/errors.ts";
import { type Json, leavesOf, type Path, type Scalar, toJson } from "../../core/json.ts";
import { argumentsOf, constantKey } from "../../workflow/flow.ts";
import { Templates } from "../../workflow/templates.ts";
import { OWN_NUMBER } from "./canary.ts";
import { valueAt } from "./samples.ts";

/** An object, a list, or a scalar with the values that it is compared with. */
export class Want {
  readonly fields = new Map<string, Want>();
  readonly hints = new Set<Scalar>();
  #item: Want | undefined;

  field(name: string): Want {
    this.fields.set(name, this.fields.get(name) ?? new Want());
    return this.fields.get(name) as Want;
  }

  item(): Want {
    this.#item ??= new Want();
    return this.#item;
  }

  hint(...values: Scalar[]): void {
    for (const value of values) this.hints.add(value);
  }

  /** A step's result may be wanted to hold itself, so the depth is bounded. */
  build(leaf: (path: Path, hints: Scalar[]) => Json, path: Path = []): Json {
    if (path.length > 16) return null;
    if (this.#item) return [this.#item.build(leaf, [...path, 0])];
    if (this.fields.size === 0) return leaf(path, [...this.hints]);
    return Object.fromEntries([...this.fields].map(([name, want]) => [name, want.build(leaf, [...path, name])]));
  }
}

type Names = ReadonlyMap<string, Want>;

const TESTS = ["_&&_", "_||_", "!_"];

/** By tool. `exampleOf` gives a tool's arguments, from which the type of a value that is passed straight on is known. */
export function wantsOf(workflows: readonly WorkflowConfig[], exampleOf: (tool: string) => Json | undefined): Want {
  const byTool = new Want();
  const templates = new Templates();
  for (const { steps, output } of workflows) {
    const results = new Want();
    const visits = [...walk(steps)];
    const names = new Map([["steps", results]]);
    const read = (value: Json | undefined): Want | undefined => {
      const pieces = typeof value === "string" ? (attempt(() => templates.pieces(value)) ?? []) : [];
      const wants = pieces.map((piece) => (typeof piece === "string" ? undefined : wantOf(piece.expr, names)));
      return wants.length === 1 ? wants[0] : undefined;
    };
    for (const { step } of visits) {
      const result = step.kind === "tool" ? byTool.field(step.tool) : learn(step, read, names);
      if (step.id && result) results.fields.set(step.id, result);
      read(step.if)?.hint(true, false);
      if (step.kind !== "tool") continue;
      for (const { path, value } of leavesOf(step.with ?? {})) like(read(value), valueAt(exampleOf(step.tool), path));
    }
    for (const { value } of leavesOf(toJson([steps, output]))) read(value);
  }
  return byTool;
}

/** Gives what the step's result is, where that is another name for a tool's. */
function learn(step: Step, read: (value: Json) => Want | undefined, names: Map<string, Want>): Want | undefined {
  if (step.kind === "foreach") names.set(step.as ?? "item", read(step.foreach)?.item() ?? new Want());
  if (step.kind === "switch") read(step.switch)?.hint(...Object.keys(step.cases));
  return step.kind === "value" ? read(step.value) : undefined;
}

function like(want: Want | undefined, example: Json | undefined): void {
  if (Array.isArray(example)) like(want?.item(), example[0]);
  else if (typeof example === "number") want?.hint(OWN_NUMBER, 1);
  else if (typeof example === "boolean") want?.hint(true, false);
}

function wantOf(expr: Expr | undefined, names: Names): Want | undefined {
  const node = expr?.exprKind;
  if (node?.case === "identExpr") return names.get(node.value.name);
  if (node?.case === "selectExpr") {
    const part = wantOf(node.value.operand, names)?.field(node.value.field);
    return node.value.testOnly ? undefined : part;
  }
  if (node?.case === "comprehensionExpr") {
    const { iterRange, iterVar, loopStep } = node.value;
    const range = wantOf(iterRange, names);
    wantOf(loopStep, new Map([...names, [iterVar, range?.item() ?? new Want()]]));
    // A filter gives some of the same items.
    return argumentsOf(loopStep, "_?_:_").length > 0 ? range : undefined;
  }
  if (node?.case === "listExpr") for (const item of node.value.elements) wantOf(item, names);
  if (node?.case === "structExpr") for (const { value } of node.value.entries) wantOf(value, names);
  if (node?.case !== "callExpr") return undefined;

  const { function: name, target, args } = node.value;
  const operands = target ? [target, ...args] : args;
  const wants = operands.map((operand) => wantOf(operand, names));
  const [first, second] = wants;
  const key = constantKey(operands[1]);
  if (name === "_[_]") return typeof key === "string" ? first?.field(key) : first?.item();
  if (name === "join") first?.item();
  else if (name === "_?_:_") first?.hint(true, false);
  else if (TESTS.includes(name)) for (const want of wants) want?.hint(true, false);
  else if (name !== "_+_" || typeof key === "number") {
    const near = operands.flatMap((operand) => valuesNear(operand, name));
    for (const want of [first, name === "@in" ? second?.item() : second]) want?.hint(...near);
  }
  return undefined;
}

/** Values that make a comparison with a constant true, and then false. */
function valuesNear({ exprKind: node }: Expr, operator: string): Scalar[] {
  if (node.case === "listExpr") return node.value.elements.flatMap((item) => valuesNear(item, operator));
  const constant = node.case === "constExpr" ? node.value.constantKind : undefined;
  if (constant?.case === "stringValue") return operator === "_!=_" ? ["other", constant.value] : [constant.value];
  if (constant?.case === "boolValue") return [constant.value, !constant.value];
  if (constant?.case !== "int64Value" && constant?.case !== "doubleValue") return [];
  const at = Number(constant.value);
  const step = operator.includes("<") ? -1 : 1;
  return operator === "_==_" ? [at, at + 1] : [at + step, at - step];
}
