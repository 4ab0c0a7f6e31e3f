/**
 * From a syntax tree to a function. The CEL library parses, but its interpreter has no way to count work or to stop,
 * so the tree is evaluated here.
 */
import type { JsonObject } from "../../core/json.ts";
import { didYouMean } from "../../core/suggest.ts";
import { readTime } from "./calendar.ts";
import { isFunction, isNamespace, overloadsOf, showName, usageOf } from "./functions.ts";
import { LimitError, type Meter } from "./meter.ts";
import { accepts } from "./overload.ts";
import { type Expr, MAX_CHAIN, type Node, tooMany } from "./syntax.ts";
import {
  Boxed,
  bytes,
  double,
  int,
  isList,
  isMap,
  keyOf,
  keysOf,
  lookUp,
  mapOf,
  mismatch,
  read,
  show,
  type Value,
} from "./values.ts";

/** One evaluation. */
interface Frame {
  values: JsonObject;
  locals: Value[];
  meter: Meter;
}

interface Scope {
  variables: readonly string[];
  /** The names that the macros around a node bind, by their place in the frame. */
  locals: readonly string[];
  depth: number;
}

type Code = (frame: Frame) => Value;

const TYPES = ["int", "double", "bool", "string", "bytes", "list", "map", "null_type", "type", "timestamp", "duration"];
/** Making an error and catching it is slow. */
const ABSORBED_ERROR_COST = 200;

export function compile(expr: Expr | undefined, outer: Scope): Code {
  const [kind, scope] = [expr?.exprKind, inside(outer)];
  switch (kind?.case) {
    case "constExpr": {
      const value = literal(kind.value);
      return () => value;
    }
    case "identExpr":
      return variable(kind.value.name, scope);
    case "selectExpr": {
      if (kind.value.testOnly) {
        const find = probe(expr, scope);
        return (frame) => find(frame) !== undefined;
      }
      const holder = compile(kind.value.operand, scope);
      const { field } = kind.value;
      return (frame) => read(frame.meter, holder(frame), field);
    }
    case "listExpr":
      return list(kind.value.elements, scope);
    case "structExpr":
      return map(kind.value, scope);
    case "callExpr":
      return special(kind.value, scope) ?? call(kind.value, scope);
    case "comprehensionExpr":
      return macro(kind.value, scope);
    default:
      throw new Error("a part of the expression is missing.");
  }
}

function inside(scope: Scope): Scope {
  if (scope.depth < MAX_CHAIN) return { ...scope, depth: scope.depth + 1 };
  throw tooMany(`${MAX_CHAIN} chained operations`);
}

function literal({ constantKind: kind }: Node<"constExpr">): Value {
  if (kind.case === "int64Value" || kind.case === "uint64Value") return int(Number(kind.value));
  if (kind.case === "doubleValue") return double(kind.value);
  if (kind.case === "bytesValue") return bytes(kind.value);
  return kind.case === "stringValue" || kind.case === "boolValue" ? kind.value : null;
}

function variable(name: string, { variables, locals }: Scope): Code {
  const slot = locals.lastIndexOf(name);
  if (slot !== -1) return (frame) => frame.locals[slot] ?? null;
  if (variables.includes(name)) {
    if (name === "now") return ({ values, meter }) => meter.once(name, () => readTime(String(values.now)));
    return ({ values }) => (Object.hasOwn(values, name) ? (values[name] ?? null) : null);
  }
  if (TYPES.includes(name)) return () => new Boxed("type", name);
  const advice = didYouMean(name, variables) || (variables.length > 0 ? ` Use ${variables.join(", ")}.` : "");
  throw new Error(`"${name}" is not known here.${advice}`);
}

/** Reads `a.b.c` for `has`, to which any key on the way may be missing. */
function probe(expr: Expr | undefined, scope: Scope): (frame: Frame) => Value | undefined {
  if (expr?.exprKind.case !== "selectExpr") return compile(expr, scope);
  const { operand, field } = expr.exprKind.value;
  const holder = probe(operand, inside(scope));
  return (frame) => lookUp(frame.meter, holder(frame) ?? null, field);
}

function list(elements: readonly (Expr | undefined)[], scope: Scope): (frame: Frame) => Value[] {
  const items = elements.map((element) => compile(element, scope));
  return (frame) => {
    frame.meter.spend(2 + items.length);
    return items.map((item) => item(frame));
  };
}

function map({ messageName, entries }: Node<"structExpr">, scope: Scope): Code {
  if (messageName !== "") throw new Error(`"${messageName}" is not known here. Write a map as {"key": value}.`);
  const pairs = entries.map(({ keyKind, value }) => ({
    key: compile(keyKind.case === "mapKey" ? keyKind.value : undefined, scope),
    value: compile(value, scope),
  }));
  return (frame) => {
    const made = new Map<string, Value>();
    for (const pair of pairs) {
      const key = keyOf(frame.meter, pair.key(frame));
      if (made.has(key)) throw new Error(`a map has the key ${show(key)} twice.`);
      made.set(key, pair.value(frame));
    }
    return mapOf(frame.meter, [...made]);
  };
}

/** The function that a call names, and its operands: `math.abs(x)` has one, and `text.split(x)` two. */
export function calleeOf(
  { function: bare, target, args }: Node<"callExpr">,
  isBound: (name: string) => boolean,
): { name: string; operands: Expr[] } {
  const owner = target?.exprKind.case === "identExpr" ? target.exprKind.value.name : undefined;
  const isQualified = isFunction(`${owner}.${bare}`) || (owner !== undefined && !isBound(owner) && isNamespace(owner));
  const name = isQualified ? `${owner}.${bare}` : target ? `.${bare}` : bare;
  return { name, operands: target && !isQualified ? [target, ...args] : args };
}

function call(node: Node<"callExpr">, scope: Scope): Code {
  const { name, operands } = calleeOf(node, (word) => scope.locals.includes(word) || scope.variables.includes(word));
  const overloads = overloadsOf(name, operands.length);
  const evaluate = list(operands, scope);
  return (frame) => {
    frame.meter.spend(2);
    const values = evaluate(frame);
    for (const overload of overloads) if (accepts(overload, values)) return overload.run(frame.meter, values);
    throw mismatch(showName(name), values, usageOf(name));
  };
}

/** The operators that do not always evaluate every operand. */
function special({ function: name, args }: Node<"callExpr">, scope: Scope): Code | undefined {
  if (name === "_&&_" || name === "_||_") {
    const tests = args.map((arg) => condition(arg, scope));
    return (frame) => decide(frame.meter, name === "_||_", tests, (test) => test(frame));
  }
  if (name !== "_?_:_") return undefined;
  const test = condition(args[0], scope);
  const yes = compile(args[1], scope);
  const no = compile(args[2], scope);
  return (frame) => (test(frame) ? yes(frame) : no(frame));
}

function condition(expr: Expr | undefined, scope: Scope): (frame: Frame) => boolean {
  const evaluate = compile(expr, scope);
  return (frame) => {
    frame.meter.spend(2);
    const value = evaluate(frame);
    if (typeof value !== "boolean") throw mismatch("a condition", [value], "It must be true or false.");
    return value;
  };
}

/** As CEL has it, one `decisive` answer settles the matter even if another item is an error. */
function decide<T>(meter: Meter, decisive: boolean, items: readonly T[], test: (item: T) => boolean): boolean {
  let failure: unknown;
  for (const item of items) {
    try {
      if (test(item) === decisive) return decisive;
    } catch (error) {
      if (error instanceof LimitError) throw error;
      meter.spend(ABSORBED_ERROR_COST);
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return !decisive;
}

/** The parser writes each macro as a fold. Its parts are taken back out, so that a list is built in one pass. */
function macro({ iterVar, iterRange, accuInit, loopStep }: Node<"comprehensionExpr">, scope: Scope): Code {
  const range = compile(iterRange, scope);
  const slot = scope.locals.length;
  const body = { ...scope, locals: [...scope.locals, iterVar] };
  const itemsOf = (frame: Frame): readonly Value[] => {
    frame.meter.spend(4);
    const value = range(frame);
    if (isList(value)) return value;
    if (isMap(value)) return keysOf(frame.meter, value);
    throw mismatch("a loop", [value], "It takes a list or a map.");
  };
  const bind = (frame: Frame, item: Value): Frame => {
    frame.meter.spend(2);
    frame.locals[slot] = item;
    return frame;
  };
  // `result && test` for all, and `result || test` for exists.
  const step = callIn(loopStep);
  if (step?.function === "_&&_" || step?.function === "_||_") {
    const test = condition(step.args[1], body);
    const decisive = step.function === "_||_";
    return (frame) => decide(frame.meter, decisive, itemsOf(frame), (item) => test(bind(frame, item)));
  }
  // `result + [value]` or `result + 1`, perhaps inside `test ? … : result`.
  const test = step?.function === "_?_:_" ? condition(step.args[0], body) : undefined;
  const kept = (frame: Frame) => (test ? itemsOf(frame).filter((item) => test(bind(frame, item))) : itemsOf(frame));
  if (accuInit?.exprKind.case !== "listExpr") return (frame) => kept(frame).length === 1;
  const added = (test ? callIn(step?.args[1]) : step)?.args[1]?.exprKind;
  const value = compile(added?.case === "listExpr" ? added.value.elements[0] : undefined, body);
  return (frame) => kept(frame).map((item) => value(bind(frame, item)));
}

function callIn(expr: Expr | undefined): Node<"callExpr"> | undefined {
  return expr?.exprKind.case === "callExpr" ? expr.exprKind.value : undefined;
}
