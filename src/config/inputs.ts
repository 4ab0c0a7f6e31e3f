/** The inputs that an agent or a workflow declares, and the values that it is given for them. */
import { z } from "zod";
import { CordonError } from "../core/errors.ts";
import type { RunStarted } from "../core/events.ts";
import { type JsonObject, leavesOf } from "../core/json.ts";
import { join, LABELS, type Labels, labelled } from "../core/labels.ts";
import { didYouMean } from "../core/suggest.ts";
import type { SchemaCompiler } from "./json-schema.ts";
import { jsonObject, name } from "./values.ts";

export const inputs = z
  .record(
    name,
    jsonObject.superRefine((schema, context) => {
      for (const issue of misplacedLabels(schema)) context.addIssue({ code: "custom", ...issue });
    }),
  )
  .describe("A JSON Schema each, which may also say `untrusted: true` or `sensitive: true`.");

/** JSON Schema ignores a key that it does not know, so a slip would leave an input without its label. */
function* misplacedLabels(schema: JsonObject): Generator<{ path: (string | number)[]; message: string }> {
  const isLabel = (key: unknown): boolean => LABELS.some((label) => label === key);
  for (const [key, value] of Object.entries(schema)) {
    const hint = isLabel(key) ? "" : didYouMean(key, LABELS);
    if (hint) yield { path: [key], message: `is not a label.${hint}` };
    if (isLabel(key) && typeof value !== "boolean") yield { path: [key], message: "must be true or false." };
  }
  for (const { path, value } of leavesOf({ properties: schema.properties ?? null, items: schema.items ?? null })) {
    const isData = path.some((key) => ["default", "const", "enum", "examples"].includes(String(key)));
    if (value !== true || !isLabel(path.at(-1)) || path.at(-2) === "properties" || isData) continue;
    yield { path: [...path], message: "has no effect on a part of an input. Put it at the top of the input's schema." };
  }
}

/** The input in which a workflow, or an agent that plans, gets attachments. It always has both labels. */
export const ATTACHMENTS = "attachments";

export interface Declares {
  inputs?: Readonly<Record<string, JsonObject>>;
  sensitive: boolean;
  /** The packs, not vouched for, that it is from or whose descriptions its model reads. Only loading sets this. */
  unvouched?: readonly string[];
}

/** Fills in the defaults. Throws a `usage` error for an input that is missing, unknown or not valid. */
export function checkInputs(
  owner: string,
  declared: NonNullable<Declares["inputs"]>,
  given: JsonObject,
  compile: SchemaCompiler,
): JsonObject {
  const stray = Object.keys(given).find((input) => !Object.hasOwn(declared, input));
  if (stray !== undefined) {
    throw new CordonError("usage", `${owner} has no input "${stray}".${didYouMean(stray, Object.keys(declared))}`);
  }
  const values: JsonObject = {};
  for (const [input, schema] of Object.entries(declared)) {
    const value = Object.hasOwn(given, input) ? given[input] : schema.default;
    if (value === undefined) throw new CordonError("usage", `${owner} needs the input "${input}".`);
    const problem = compile(schema)(value);
    if (problem) throw new CordonError("usage", `The input "${input}" of ${owner} is not valid: ${problem}.`);
    values[input] = value;
  }
  return values;
}

/** The labels that one part of a request has, by its declaration and by how it came. With no name, the prompt's. */
export function labelsGiven(
  owner: Declares,
  { untrusted, sensitive = [] }: Pick<RunStarted, "untrusted" | "sensitive">,
  input?: string,
): Labels {
  const isUntrusted = input === undefined ? untrusted.prompt : untrusted.inputs.includes(input);
  return requestLabels(
    sensitive.includes(input ?? "prompt") ? { ...owner, sensitive: true } : owner,
    input,
    isUntrusted,
  );
}

/** The labels that an input has by its declaration, or because its sender marked it. With no name, the prompt's. */
export function requestLabels(owner: Declares, input?: string, isUntrusted = false): Labels {
  const { inputs, sensitive } = owner;
  const schema = input !== undefined && inputs && Object.hasOwn(inputs, input) ? inputs[input] : undefined;
  const given = { untrusted: isUntrusted, sensitive };
  const source =
    input === undefined ? { at: "prompt", what: "the prompt" } : { at: `inputs/${input}`, what: `the input ${input}` };
  const labels = labelled(
    LABELS.filter((label) => given[label] || schema?.[label] || input === ATTACHMENTS),
    source,
  );
  // A model reads a pack's words together with the prompt.
  return input === undefined ? join(labels, packLabels(owner)) : labels;
}

/** What an agent or a workflow is under the control of from its start, whoever calls it. */
export function packLabels({ unvouched = [] }: Partial<Declares>): Labels {
  return join(...unvouched.map((pack) => labelled(["untrusted"], { at: `packs/${pack}`, what: `the pack ${pack}` })));
}
