/** Every destination that a call may have, with what is known of its value. */
import { anyCovers } from "../../core/fields.ts";
import type { Path, Scalar } from "../../core/json.ts";
import { EACH, type Origins, type Reference } from "./origins.ts";
import { ANY, fieldOf, may, type Shape, type Sort } from "./shape.ts";
import { type Site, UNKNOWN } from "./site.ts";

export interface Destination {
  /** With `UNKNOWN` for a key that could be anything, and 0 for every index. */
  path: Path;
  /** All that it can be. */
  values?: readonly Scalar[];
  /** The scalar that it is a copy of. */
  reference?: Reference;
  /** It is there in every run, and is not null. */
  isSure: boolean;
}

interface Spot {
  path: Path;
  /** The value fits all of these. */
  shapes: readonly Shape[];
  isSure: boolean;
}

const MAX_SPOTS = 500;
const MAX_DEPTH = 8;

/** `request` is the shape of the run's `inputs` and `principal`. */
export function destinationsAt({ tool, origins, given, wanted }: Site, request: Shape): Destination[] {
  const content = tool.declaration.content.filter((field) => !namesIndex(field));
  let room = MAX_SPOTS;
  const isContent = (path: Path): boolean => path.length > 0 && anyCovers(content, path);
  const anything = (path: Path): Destination => ({ path: [...path, UNKNOWN], isSure: false });

  const ofOrigins = (choices: Origins, spot: Spot): Destination[] => {
    if (isContent(spot.path)) return [];
    if (!choices) return ofShape(spot);
    if (room-- < 0 || spot.path.length > MAX_DEPTH) return [anything(spot.path)];
    // A choice that the tool's schema refuses never comes to a question.
    const live = choices.filter(
      (origin) => !("literal" in origin) || origin.literal !== null || allMay(spot, "null_type"),
    );
    const here = { ...spot, isSure: spot.isSure && live.length === 1 };
    return live.flatMap((origin) => {
      if ("literal" in origin)
        return [{ path: spot.path, values: [origin.literal], isSure: here.isSure && origin.literal !== null }];
      if ("path" in origin) {
        const declared = origin.site ? ANY : origin.path.reduce(shapeOfPart, request);
        return ofShape({ ...here, shapes: [...here.shapes, declared] }, origin);
      }
      const parts = Array.isArray(origin.parts)
        ? origin.parts.map((item) => [0, item] as const)
        : Object.entries(origin.parts);
      if (parts.length === 0) return [{ path: spot.path, values: [null], isSure: false }];
      return parts.flatMap(([key, part]) => ofOrigins(part, into(here, key, true)));
    });
  };

  const ofShape = (spot: Spot, reference?: Reference): Destination[] => {
    const { path, shapes } = spot;
    if (isContent(path)) return [];
    if (room-- < 0 || path.length > MAX_DEPTH) return [anything(path)];
    const [isScalar, isList, isMap] = [
      allMay(spot, "string", "number", "bool"),
      allMay(spot, "list"),
      allMay(spot, "map"),
    ];
    const isSure = spot.isSure && !allMay(spot, "null_type") && Number(isScalar) + Number(isList) + Number(isMap) === 1;
    const part = (key: string | number, isThere: boolean): Destination[] =>
      ofShape(
        into({ ...spot, isSure }, key, isThere),
        reference && { ...reference, path: [...reference.path, key || EACH] },
      );

    const closed = shapes.find(({ fields, others }) => fields && !others);
    const listed = closed ?? shapes.find(({ fields }) => fields);
    const keys = isMap ? [...(listed?.fields?.keys() ?? [])] : [];
    const isOpen = isMap && !closed && !isContent([...path, UNKNOWN]);
    const hasItems = shapes.some(({ schema }) => Number(schema?.minItems) > 0);
    const isRequired = (key: string): boolean => shapes.some(({ required }) => required?.includes(key));
    return [
      ...(isScalar && path.length > 0 ? [{ path, values: valuesOf(shapes), reference, isSure }] : []),
      ...(isList && !isOpen ? part(0, hasItems) : []),
      ...keys.flatMap((key) => part(key, isRequired(key))),
      ...(isOpen ? [anything(path)] : []),
    ];
  };

  return ofOrigins(origins, { path: [], shapes: [given, wanted], isSure: true }).filter(({ path }) => path.length > 0);
}

/** Every index is taken as 0 here, so a field that names one cannot be relied on. */
export function namesIndex(field: string): boolean {
  return /(^|\.)\d+(\.|$)/.test(field);
}

function allMay({ shapes }: Spot, ...sorts: Sort[]): boolean {
  return sorts.some((sort) => shapes.every((shape) => may(shape, sort)));
}

function valuesOf(shapes: readonly Shape[]): Scalar[] | undefined {
  const [first, ...others] = shapes.flatMap(({ values }) => (values ? [values] : []));
  return first?.filter((value) => others.every((values) => values.includes(value)));
}

function into({ path, shapes, isSure }: Spot, key: string | number, isThere: boolean): Spot {
  return { path: [...path, key], shapes: shapes.map((shape) => shapeOfPart(shape, key)), isSure: isSure && isThere };
}

function shapeOfPart(shape: Shape, key: string | number): Shape {
  return (typeof key === "number" ? shape.items : fieldOf(shape, key)) ?? ANY;
}
