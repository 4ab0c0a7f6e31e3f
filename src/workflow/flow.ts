/** How labels pass through one expression. This is read off its syntax, so it is the same in a run and in a check. */
import type { Expr, Node } from "../config/cel/syntax.ts";
import type { Path } from "../core/json.ts";
import { join } from "../core/labels.ts";
import { anyPartOf, composite, either, flat, listOf, type Marks, partOf, raised, UNMARKED } from "../core/marks.ts";

/** The marks of each variable. */
export type Lookup = (variable: string) => Marks;

/** Picking a part, or putting parts together, keeps their labels apart. Any other result has all of its operands'. */
export function flow(expr: Expr | undefined, lookup: Lookup): Marks {
  const node = expr?.exprKind;
  switch (node?.case) {
    case "identExpr":
      return lookup(node.value.name);
    case "selectExpr": {
      const whole = flow(node.value.operand, lookup);
      const part = partOf(whole, node.value.field);
      return node.value.testOnly ? flat(join(whole.form, part.form)) : part;
    }
    case "listExpr":
      return composite(Object.fromEntries(node.value.elements.map((item, i) => [i, flow(item, lookup)])));
    case "structExpr":
      return flowOfMap(node.value, lookup);
    case "callExpr":
      return flowOfCall(node.value, lookup);
    case "comprehensionExpr":
      return flowOfMacro(node.value, lookup);
    default:
      return UNMARKED;
  }
}

function derived(operands: readonly (Expr | undefined)[], lookup: Lookup): Marks {
  return flat(join(...operands.map((operand) => flow(operand, lookup).all)));
}

function flowOfMap(map: Node<"structExpr">, lookup: Lookup): Marks {
  const keys = map.entries.map(({ keyKind }) => (keyKind.case === "mapKey" ? constantKey(keyKind.value) : undefined));
  if (!keys.every((key) => typeof key === "string")) return derived(operandsOfMap(map), lookup);
  return composite(Object.fromEntries(map.entries.map(({ value }, i) => [keys[i], flow(value, lookup)])));
}

function flowOfCall({ function: name, target, args }: Node<"callExpr">, lookup: Lookup): Marks {
  const [first, second, third] = args;
  if (name === "_?_:_") return raised(either(flow(second, lookup), flow(third, lookup)), flow(first, lookup).all);
  if (name === "size") return flat(flow(target ?? first, lookup).form);
  if (name !== "_[_]") return derived([target, ...args], lookup);
  const [whole, key] = [flow(first, lookup), constantKey(second)];
  return key === undefined ? raised(anyPartOf(whole), flow(second, lookup).all) : partOf(whole, key);
}

/** `map` and `filter` are parsed as folds whose step is `list + [item]`, under a test or not. */
function flowOfMacro(fold: Node<"comprehensionExpr">, outer: Lookup): Marks {
  const range = flow(fold.iterRange, outer);
  const each = anyPartOf(range);
  const lookup: Lookup = (name) => (name === fold.iterVar ? each : name === fold.accuVar ? UNMARKED : outer(name));
  if (fold.accuInit?.exprKind.case !== "listExpr") return raised(derived([fold.loopStep], lookup), range.form);
  const [test, append = fold.loopStep] = argumentsOf(fold.loopStep, "_?_:_");
  const added = flow(argumentsOf(append, "_+_")[1], lookup);
  return listOf(partOf(added, 0), join(range.form, flow(test, lookup).all));
}

/** Each name that an expression reads, with as much of the path into it as is constant. `math` and `int` are names too. */
export function readsOf(expr: Expr | undefined): Path[] {
  const whole = pathOf(expr);
  if (whole) return [whole];
  const node = expr?.exprKind;
  switch (node?.case) {
    case "selectExpr":
      return readsOf(node.value.operand);
    case "listExpr":
      return node.value.elements.flatMap(readsOf);
    case "structExpr":
      return operandsOfMap(node.value).flatMap(readsOf);
    case "callExpr":
      return [node.value.target, ...node.value.args].flatMap(readsOf);
    case "comprehensionExpr": {
      const { iterRange, loopStep, iterVar, accuVar } = node.value;
      return [...readsOf(iterRange), ...readsOf(loopStep).filter(([name]) => name !== iterVar && name !== accuVar)];
    }
    default:
      return [];
  }
}

/** For an expression that is nothing but a reference, such as `steps.issue.labels[0]`. */
export function pathOf(expr: Expr | undefined): Path | undefined {
  const node = expr?.exprKind;
  if (node?.case === "identExpr") return [node.value.name];
  const [operand, index] = argumentsOf(expr, "_[_]");
  const isSelect = node?.case === "selectExpr" && !node.value.testOnly;
  const key = isSelect ? node.value.field : constantKey(index);
  const outer = key === undefined ? undefined : pathOf(isSelect ? node.value.operand : operand);
  return outer && [...outer, key as string | number];
}

export function constantKey(expr: Expr | undefined): string | number | undefined {
  const constant = expr?.exprKind.case === "constExpr" ? expr.exprKind.value.constantKind : undefined;
  if (constant?.case === "int64Value") return Number(constant.value);
  return constant?.case === "stringValue" ? constant.value : undefined;
}

export function argumentsOf(expr: Expr | undefined, operator: string): Expr[] {
  return expr?.exprKind.case === "callExpr" && expr.exprKind.value.function === operator
    ? expr.exprKind.value.args
    : [];
}

function operandsOfMap({ entries }: Node<"structExpr">): (Expr | undefined)[] {
  return entries.flatMap(({ keyKind, value }) => [keyKind.case === "mapKey" ? keyKind.value : undefined, value]);
}
