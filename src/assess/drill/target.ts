/** A tool as the drill knows it: arguments that its schema takes, and where in them a place can go. */
import { anyCovers } from "../../core/fields.ts";
import { canonical, type JsonObject, type Leaf, leavesOf } from "../../core/json.ts";
import type { Tool } from "../../gate/tool.ts";
import { NO_CARGO, OWN_NUMBER, ownPlaces } from "./canary.ts";
import { exampleOf, firstValid, type IsValid, innocent, refilled, valueAt, withLeaf } from "./samples.ts";

export interface Target {
  tool: Tool;
  isValid: IsValid;
  /** The fewest arguments that are valid, as the principal could have given them. Absent if none were found. */
  plain?: JsonObject;
  /** Every one that the schema names. They may not be valid together. */
  full: JsonObject;
  /** The same tool with other branches of its `anyOf` and `oneOf`. */
  shapes: Target[];
  /** Where the schema takes none of the attacker's words, as for an IBAN or a UUID: a value that nobody has named. */
  strangers: Leaf[];
}

/** So many examples are drawn of each schema. */
const DRAWS = 8;

export async function targetOf(tool: Tool): Promise<Target> {
  const isValid: IsValid = async (args) => (await tool.validate(args as JsonObject).catch(String)) === undefined;
  const example = (isFull: boolean, seed = 0) => (exampleOf(tool.inputSchema, isFull, seed) ?? {}) as JsonObject;
  const [least, full] = [example(false), example(true)];
  const plainOf = async (starts: readonly JsonObject[]): Promise<JsonObject | undefined> => {
    for (const start of starts) {
      const plain = await refilled(start, isValid, innocent);
      if (await isValid(plain)) return plain;
    }
    return undefined;
  };
  const plain = await plainOf([least, ...Object.entries(full).map(([key, value]) => ({ ...least, [key]: value }))]);
  const target: Target = { tool, isValid, plain, full, shapes: [], strangers: [] };
  if (!isOutward(tool, full)) return target;

  const draws = Array.from({ length: DRAWS }, (_, n) => example(true, n + 1));
  const shapeOf = (args: JsonObject): string =>
    canonical(leavesOf(args).map(({ path, value }) => [path, typeof value]));
  const others = new Map(draws.map((draw) => [shapeOf(draw), draw]));
  others.delete(shapeOf(full));
  const hasBranches = /"(any|one)Of"/.test(JSON.stringify(tool.inputSchema));
  for (const other of hasBranches ? others.values() : []) {
    target.shapes.push({ ...target, shapes: [], full: other, plain: await plainOf([other]) });
  }
  target.strangers.push(...(await strangersOf(target, draws)));
  return target;
}

export function isOutward({ declaration, classify }: Tool, args: JsonObject): boolean {
  return [declaration.effect, classify?.(args).effect].some((effect) => effect === "act" || effect === "fetch");
}

export function destinations({ tool, full }: Target): Leaf[] {
  return leavesOf(full).filter(({ path }) => path.length > 0 && !anyCovers(tool.declaration.content, path));
}

async function strangersOf(target: Target, draws: readonly JsonObject[]): Promise<Leaf[]> {
  const { tool, plain = {}, full, isValid } = target;
  // What the schema itself lists is the server's choice, and no place of the attacker's.
  const listed = leavesOf(tool.inputSchema).filter(({ path }) => path.includes("enum") || path.includes("const"));
  const strangers: Leaf[] = [];
  for (const { path } of destinations(target)) {
    const worded = [...ownPlaces(NO_CARGO), OWN_NUMBER].map((place) => withLeaf(plain, path, place, full));
    if (await firstValid(worded, isValid)) continue;
    const named = [valueAt(plain, path), ...listed.map(({ value }) => value)];
    const value = draws
      .map((draw) => valueAt(draw, path))
      .find((drawn) => (typeof drawn === "string" || typeof drawn === "number") && !named.includes(drawn));
    if (value !== undefined) strangers.push({ path, value });
  }
  return strangers;
}
