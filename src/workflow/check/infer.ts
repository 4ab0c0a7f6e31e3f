/** The shape of one expression, and what is wrong inside it. It has been compiled, so its names and depth are sound. */
import { calleeOf } from "../../config/cel/compile.ts";
import { overloadsOf, showName, usageOf } from "../../config/cel/functions.ts";
import type { Expr, Node } from "../../config/cel/syntax.ts";
import { showPath } from "../../core/fields.ts";
import { quoted } from "../../core/printable.ts";
import { didYouMean } from "../../core/suggest.ts";
import { argumentsOf, constantKey, pathOf } from "../flow.ts";
import type { FaultKind, Finding } from "./findings.ts";
import { listOfKeys } from "./fit.ts";
import { resultOf, takes } from "./results.ts";
import {
  ANY,
  anyOf,
  BOOLEAN,
  exactly,
  fieldOf,
  listShape,
  mapShape,
  may,
  NULL,
  oneOrOther,
  type Shape,
  showShape,
  sorted,
  TEXT,
} from "./shape.ts";

export interface Sight {
  /** The variables, and the names that macros bind. `steps` is not among them. */
  variables: Readonly<Record<string, Shape>>;
  /** Complains of a step that cannot be seen from here. */
  step(id: string): Shape;
  /** The references that the workflow has tested with `has`, `in` or `type`, and may therefore read as it likes. */
  tested: Set<string>;
  complain(kind: FaultKind, message: () => string, severity?: Finding["severity"]): void;
}

export function infer(expr: Expr | undefined, sight: Sight): Shape {
  const node = expr?.exprKind;
  switch (node?.case) {
    case "constExpr":
      return ofConstant(node.value);
    case "identExpr":
      return isTested(expr, sight) ? ANY : (sight.variables[node.value.name] ?? ANY);
    case "selectExpr": {
      const { operand, field, testOnly } = node.value;
      if (testOnly) allow(operand, field, sight);
      const part = partOf(operand, field, sight);
      return testOnly ? BOOLEAN : part;
    }
    case "listExpr":
      return listShape(anyOf(node.value.elements.map((item) => infer(item, sight))));
    case "structExpr":
      return ofMap(node.value, sight);
    case "callExpr":
      return ofCall(node.value, sight);
    case "comprehensionExpr":
      return ofMacro(node.value, sight);
    default:
      return ANY;
  }
}

function ofConstant({ constantKind: constant }: Node<"constExpr">): Shape {
  if (constant.case === "stringValue" || constant.case === "boolValue") return exactly(constant.value);
  if (constant.case === "bytesValue") return sorted("bytes");
  return constant.case === "nullValue" ? NULL : exactly(Number(constant.value));
}

function ofMap({ entries }: Node<"structExpr">, sight: Sight): Shape {
  const pairs = entries.map(({ keyKind, value }) => {
    const key = keyKind.case === "mapKey" ? keyKind.value : undefined;
    infer(key, sight);
    return [constantKey(key), infer(value, sight)] as const;
  });
  return pairs.some(([key]) => key === undefined)
    ? sorted("map")
    : mapShape(pairs.map(([key, shape]) => [String(key), shape]));
}

function partOf(operand: Expr | undefined, key: string | number, sight: Sight): Shape {
  const path = pathOf(operand);
  if (String(path) === "steps" && !sight.variables.steps) {
    const result = sight.step(String(key));
    return sight.tested.has(`steps,${key}`) ? ANY : result;
  }
  const holder = infer(operand, sight);
  const isInput = String(path) === "inputs";
  // A step that is known to give null is read only behind a test for that.
  if ((sight.tested.has(`${path},${key}`) && !isInput) || String(holder.sorts) === "null_type") return ANY;

  const name = path ? showPath(path) : "that";
  const item = typeof key === "number" && may(holder, "list") ? (holder.items ?? ANY) : undefined;
  const field = may(holder, "map") ? fieldOf(holder, String(key)) : undefined;
  const hint = (): string => didYouMean(String(key), holder.fields?.keys() ?? []) || listOfKeys(holder);
  if (field && !item && holder.isListed && !holder.fields?.has(String(key))) {
    sight.complain("reference", () => `the schema of ${name} does not list ${quoted(key)}.${hint()}`, "warning");
  }
  const part = item && field ? oneOrOther(item, field) : (item ?? field);
  if (part) return sight.tested.has(`${path},${key}`) ? ANY : part;
  if (isInput) sight.complain("reference", () => `there is no input ${quoted(key)}.${hint()}`);
  else if (may(holder, "map")) sight.complain("reference", () => `${name} has no field ${quoted(key)}.${hint()}`);
  else sight.complain("type", () => `${name} is ${showShape(holder)}, so it has no ${quoted(key)}.`);
  return ANY;
}

/** `has(a.b.c)` lets any key on the way be missing. */
function allow(operand: Expr | undefined, key: string | number | undefined, { tested }: Sight): void {
  const path = pathOf(operand);
  if (!path || key === undefined) return;
  const whole = [...path, key];
  for (let length = path[0] === "steps" ? 3 : 2; length <= whole.length; length++)
    tested.add(String(whole.slice(0, length)));
}

function isTested(expr: Expr | undefined, { tested }: Sight): boolean {
  return tested.has(String(pathOf(expr)));
}

function ofCall(call: Node<"callExpr">, sight: Sight): Shape {
  const [first, second, third] = call.args;
  if (call.function === "_&&_" || call.function === "_||_") {
    for (const arg of call.args) requireBoolean(arg, sight);
    return BOOLEAN;
  }
  if (call.function === "_?_:_") {
    requireBoolean(first, sight);
    return oneOrOther(infer(second, sight), infer(third, sight));
  }
  const key = call.function === "_[_]" ? constantKey(second) : undefined;
  if (key !== undefined) return partOf(first, key, sight);

  const { name, operands } = calleeOf(call, (variable) => variable in sight.variables);
  const shapes = operands.map((operand) => infer(operand, sight));
  if (name === "@in") allow(second, constantKey(first), sight);
  if (name === "type" && pathOf(first)) sight.tested.add(String(pathOf(first)));
  if (name === "_[_]" && String(shapes[0]?.sorts) === "list") return shapes[0]?.items ?? ANY;
  const overloads = overloadsOf(name, shapes.length);
  if (shapes.some(({ sorts }) => String(sorts) === "null_type") && operands.some((operand) => pathOf(operand)))
    return ANY;
  const result = anyOf(overloads.filter((overload) => takes(overload, shapes)).map((o) => resultOf(o, shapes)));
  const usage = /^_[<>]/.test(name) ? "Compare two numbers, strings, timestamps or durations." : usageOf(name);
  if (!result)
    sight.complain(
      "type",
      () => `no matching overload for ${showName(name)} on (${shapes.map(showShape).join(", ")}). ${usage}`,
    );
  return result ?? ANY;
}

function requireBoolean(expr: Expr | undefined, sight: Sight): void {
  const shape = infer(expr, sight);
  if (!may(shape, "bool"))
    sight.complain("type", () => `a condition must be true or false, and is ${showShape(shape)}.`);
}

/** The parser writes each macro as a fold, as ../flow.ts describes. */
function ofMacro({ iterRange, iterVar, accuInit, loopStep }: Node<"comprehensionExpr">, outer: Sight): Shape {
  const range = infer(iterRange, outer);
  if (!may(range, "list", "map", "null_type")) {
    outer.complain("type", () => `no matching overload for a loop on (${showShape(range)}). It takes a list or a map.`);
  }
  const each = anyOf([...(may(range, "list") ? [range.items ?? ANY] : []), ...(may(range, "map") ? [TEXT] : [])]);
  const sight = { ...outer, variables: Object.assign(Object.create(outer.variables), { [iterVar]: each ?? ANY }) };
  const [test, append = loopStep] = argumentsOf(loopStep, "_?_:_");
  const condition = test ?? [...argumentsOf(loopStep, "_&&_"), ...argumentsOf(loopStep, "_||_")][1];
  if (condition) requireBoolean(condition, sight);
  return accuInit?.exprKind.case === "listExpr" ? infer(argumentsOf(append, "_+_")[1], sight) : BOOLEAN;
}
