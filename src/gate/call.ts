import type { Declaration } from "../core/declaration.ts";
import { anyCovers } from "../core/fields.ts";
import { type JsonObject, type Leaf, leavesOf } from "../core/json.ts";
import { has, join, type Labels } from "../core/labels.ts";
import { labelsOutside, type Marks } from "../core/marks.ts";
import type { CommandLine } from "./command-line.ts";

/** A tool call with everything that a verdict may depend on. */
export interface LabelledCall {
  tool: string;
  args: JsonObject;
  declaration: Declaration;
  inputSchema: JsonObject;
  caller: string;
  /** The agents that delegated the work to it. */
  delegators?: readonly string[];
  /** The control label of the scope that makes the call. */
  scope: Labels;
  /** Labels on the arguments, beyond the scope's. */
  marks: Marks;
  isAlwaysSteered?: boolean;
  note?: string;
  commandLine?: CommandLine;
}

export function labelsOf(call: Pick<LabelledCall, "scope" | "marks">): Labels {
  return join(call.scope, call.marks.all);
}

/** Every leaf of the arguments that is not declared to be content. */
export function destinationsOf({ args, declaration }: Pick<LabelledCall, "args" | "declaration">): Leaf[] {
  return leavesOf(args).filter(({ path }) => path.length > 0 && !anyCovers(declaration.content, path));
}

/** Whether someone other than the principal could have chosen to make this call, or where it goes. */
export function isSteered(call: LabelledCall): boolean {
  return (
    call.isAlwaysSteered || has(join(call.scope, labelsOutside(call.declaration.content, call.marks)), "untrusted")
  );
}

export function canDoHarm(call: LabelledCall): boolean {
  const { effect } = call.declaration;
  return effect === "act" || (effect === "fetch" && has(labelsOf(call), "sensitive"));
}
