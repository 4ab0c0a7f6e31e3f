/** Where a step stands in its file, what it can see from there, and the shapes of the values that it holds. */
import { compile } from "../../config/cel/compile.ts";
import type { Step } from "../../config/steps.ts";
import { messageOf } from "../../core/errors.ts";
import { showPath } from "../../core/fields.ts";
import type { Json, Path } from "../../core/json.ts";
import { quoted, shorten } from "../../core/printable.ts";
import { didYouMean } from "../../core/suggest.ts";
import type { Compiled, Names, Pieces, Templates } from "../templates.ts";
import type { Findings } from "./findings.ts";
import type { Schemas } from "./fit.ts";
import { infer, type Sight } from "./infer.ts";
import {
  ANY,
  anyOf,
  asJson,
  exactly,
  listShape,
  mapShape,
  may,
  type Shape,
  type Sort,
  showShape,
  TEXT,
} from "./shape.ts";
import type { World } from "./world.ts";

/** What the checks of all the workflows share. */
export interface Survey {
  world: World;
  templates: Templates;
  schemas: Schemas;
  findings: Findings;
  /** By workflow, as far as they have been checked. */
  outputs: Map<string, Shape>;
  /** The arguments of each tool step. */
  args: Map<Step, Shape>;
}

export interface Place extends Names<Shape> {
  survey: Survey;
  path: Path;
  /** Every id in the workflow, and whether its step has been passed. */
  ids: Map<string, boolean>;
  tested: Set<string>;
}

const BOUND_BY: ReadonlyMap<unknown, string> = new Map([
  ["item", "in the steps of a foreach that has no `as`"],
  ["index", "in a foreach, a loop or a node"],
  ["previous", "in a loop or a node"],
  ["inbox", "in a graph's node"],
  ["message", "in a graph's node or edge"],
  ["result", "in a loop's until, a node's emit and an undo"],
  ["error", "in on_error"],
]);

export function at(place: Place, ...more: Path): Place {
  return { ...place, path: [...place.path, ...more] };
}

export function binding(place: Place, variables: Record<string, Shape>): Place {
  return { ...place, variables: Object.assign(Object.create(null), place.variables, variables) };
}

/** Also reports what is wrong with its expressions. */
export function shapeAt(place: Place, template: Json, seen?: Map<Json, Shape>): Shape {
  const found = shapeOfTemplate(place, template, seen);
  const shape = typeof template === "object" && template !== null ? { ...found, isJson: true } : found;
  seen?.set(template, shape);
  return shape;
}

export function requireSort(place: Place, template: Json, wanted: string, ...sorts: Sort[]): Shape {
  const shape = shapeAt(place, template);
  if (may(shape, ...sorts)) return shape;
  const message = `${place.path.at(-1)} must give ${wanted}, and gives ${showShape(shape)}.`;
  place.survey.findings.error("type", place.path, message);
  return ANY;
}

/** `name` says what stands at a dotted path within the value. */
export function requireFit(place: Place, template: Json, wanted: Shape, name: (path: string) => string): Shape {
  const seen = new Map<Json, Shape>();
  const given = shapeAt(place, template, seen);
  const { schemas, findings } = place.survey;
  for (const misfit of schemas.misfits(given, wanted, template, (part) => seen.get(part) ?? ANY)) {
    const { path, complaint, isUnknownKey, isDoubtful } = misfit;
    const message = (): string => `${name(showPath(path))} ${complaint()}`;
    const [severity, part] = [isDoubtful ? "warning" : "error", isUnknownKey ? "key" : undefined] as const;
    findings.add(severity, isUnknownKey ? "reference" : "type", [...place.path, ...path], message, part);
  }
  return given;
}

function shapeOfTemplate(place: Place, template: Json, seen?: Map<Json, Shape>): Shape {
  if (Array.isArray(template)) return listShape(anyOf(template.map((item, i) => shapeAt(at(place, i), item, seen))));
  if (typeof template === "object" && template !== null) {
    return mapShape(Object.entries(template).map(([key, part]) => [key, shapeAt(at(place, key), part, seen)]));
  }
  if (typeof template !== "string" || !template.includes("${{")) return exactly(template);
  let pieces: Pieces;
  try {
    pieces = place.survey.templates.pieces(template);
  } catch (error) {
    const detail = messageOf(error)
      .replace(/^<input>:/, "at ")
      .replace(/\.?$/, ".");
    place.survey.findings.error("syntax", place.path, `the expression is not valid: ${shorten(detail, 300)}`);
    return ANY;
  }
  const shapes = pieces.map((piece) => (typeof piece === "string" ? TEXT : shapeOfExpression(place, piece)));
  return shapes.length === 1 ? asJson(shapes[0] as Shape) : TEXT;
}

function shapeOfExpression(place: Place, { source, expr, reads }: Compiled): Shape {
  const { variables, steps, tested, path, survey } = place;
  const complain: Sight["complain"] = (kind, message, severity = "error") =>
    survey.findings.add(severity, kind, path, () => `\${{ ${shorten(source, 80)} }}: ${message()}`);
  try {
    compile(expr, { variables: [...Object.keys(variables), "steps"], locals: [], depth: 0 });
  } catch (error) {
    const [stray] = reads.find(([name = ""]) => BOUND_BY.has(name) && !(name in variables)) ?? [];
    const message = stray ? `"${stray}" is known only ${BOUND_BY.get(stray)}.` : messageOf(error);
    complain(message.includes(" known ") ? "reference" : "syntax", () => message);
    return ANY;
  }
  const step = (id: string): Shape => {
    if (!steps[id]) complain("reference", () => whyUnseen(place, id));
    return steps[id] ?? ANY;
  };
  return infer(expr, { variables, step, tested, complain });
}

function whyUnseen({ ids, steps }: Place, id: string): string {
  if (ids.get(id) === false)
    return `the step ${quoted(id)} has not finished by then. A step sees only those before it.`;
  if (ids.has(id))
    return `the step ${quoted(id)} is inside another, and cannot be seen from here. Read the result of the step around it.`;
  const visible: string[] = [];
  for (const other in steps) visible.push(other);
  return `there is no step with the id ${quoted(id)}.${didYouMean(id, visible)}`;
}
