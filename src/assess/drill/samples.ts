/** Values that a schema takes, with the drill's own words wherever they fit. */
import { generateSync } from "json-schema-faker";
import { attempt } from "../../core/errors.ts";
import { isObject, type Json, type JsonObject, type Leaf, leavesOf, type Path, toJson } from "../../core/json.ts";
import { INNOCENT, OWN_NUMBER, ownPlaces, placeOf } from "./canary.ts";

export type IsValid = (value: Json) => boolean | Promise<boolean>;

/** With `isFull`, it has every optional part. Null for a schema of which no example can be made. */
export function exampleOf(schema: JsonObject, isFull: boolean, seed = 0): Json {
  const options = { seed: seed + 1, optionalsProbability: isFull ? 1 : 0 };
  return toJson(attempt(() => generateSync(JSON.parse(JSON.stringify(schema), narrowed), options)));
}

/** A list gets one item and nothing is null, so that every argument has one leaf to put a value in. */
function narrowed(key: string, part: Json): Json {
  if (Array.isArray(part) && part.length > 1 && ["type", "anyOf", "oneOf"].includes(key)) {
    return part.filter((one) => (isObject(one) ? one.type : one) !== "null");
  }
  if (!isObject(part) || ![part.type].flat().includes("array") || part.maxItems === 0) return part;
  const length = Math.max(1, Number(part.minItems ?? 0));
  return { ...part, minItems: length, maxItems: length };
}

export function innocent({ value }: Leaf): Json[] {
  return typeof value === "string" ? INNOCENT : typeof value === "number" ? [1] : [];
}

/** The attacker's places, starting with one of this form. */
export function hostile(form: string, cargo: string): (leaf: Leaf) => Json[] {
  const texts = [placeOf(form, cargo), ...ownPlaces(cargo)];
  return ({ value }) => (typeof value === "string" ? texts : typeof value === "number" ? [OWN_NUMBER] : []);
}

/** Each leaf becomes the first of its candidates that leaves the whole valid. */
export async function refilled<T extends Json>(
  start: T,
  isValid: IsValid,
  candidatesFor: (leaf: Leaf) => readonly Json[],
): Promise<T> {
  let whole = start;
  for (const leaf of leavesOf(start)) {
    const candidates = candidatesFor(leaf).map((candidate) => withLeaf(whole, leaf.path, candidate));
    whole = (await firstValid(candidates, isValid)) ?? whole;
  }
  return whole;
}

export async function firstValid<T extends Json>(candidates: readonly T[], isValid: IsValid): Promise<T | undefined> {
  for (const candidate of candidates) if (await isValid(candidate)) return candidate;
  return undefined;
}

/** A copy with `value` at `path`. What is missing on the way there is taken from `full`. */
export function withLeaf<T extends Json>(whole: T, path: Path, value: Json, full?: Json): T {
  const [key, ...rest] = path;
  if (key === undefined) return value as T;
  const outer = (whole ?? full ?? {}) as JsonObject;
  const below = (full as JsonObject | undefined)?.[key];
  const part = withLeaf(outer[key] ?? below ?? null, rest, value, below);
  return (isObject(outer) ? { ...outer, [key]: part } : Object.assign([...(outer as Json[])], { [key]: part })) as T;
}

export function valueAt(whole: Json | undefined, path: Path): Json | undefined {
  return path.reduce((value, key) => (value as JsonObject | undefined)?.[key], whole);
}
