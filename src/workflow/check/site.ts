/** A call that a run may make, and the calls as the gate would see them. */
import { stricterDeclaration } from "../../core/declaration.ts";
import type { Json, JsonObject, Path } from "../../core/json.ts";
import type { Labels } from "../../core/labels.ts";
import { type Marks, mapLabels } from "../../core/marks.ts";
import type { LabelledCall } from "../../gate/call.ts";
import { type Origins, valueFrom } from "./origins.ts";
import type { Call } from "./report.ts";
import { fieldOf, may, type Shape } from "./shape.ts";
import { certain } from "./trace.ts";
import type { KnownTool } from "./world.ts";

/** A call that is made of other calls: to a child, to `agent.spawn` or to `code.run`. */
export interface Handoff {
  /** The agent or step that makes it. */
  node: Path;
  caller: string;
  tool: string;
}

export interface Site {
  at: string;
  node: Path;
  tool: KnownTool;
  caller: string;
  /** The agents that delegated the work to it. */
  delegators: readonly string[];
  /** The calls that it is made inside of, the outermost first. */
  route: readonly Handoff[];
  /** A step names the tool, and an agent above it cannot give that. */
  isWithheld?: boolean;
  chosenBy: Call["chosen_by"];
  scope: Labels;
  /** These three are of the arguments. */
  marks: Marks;
  origins: Origins;
  given: Shape;
  /** What the tool's schema lets through. */
  wanted: Shape;
  /** The `retry` around it, or the `mode` of an agent that plans, which could make it again after it was applied. */
  retry?: Path;
  isUndo: boolean;
  /** How many of the tour's sites may have been reached before this one has its result. */
  horizon: number;
}

/** Stands for a value that is not known. No pattern matches it. */
export const UNKNOWN = "\0";

/** The call with every label that it may have, and with every argument that it may be given. */
export function atWorst(site: Site): LabelledCall {
  const filler = (shape: Shape | undefined): Json => (shape && may(shape, "list") ? [UNKNOWN] : UNKNOWN);
  const args = valueFrom(site.origins, ([key, ...more]) => {
    if (key !== undefined) return more.length > 0 ? UNKNOWN : filler(fieldOf(site.wanted, String(key)));
    return Object.fromEntries([...(site.wanted.fields ?? [])].map(([name, shape]) => [name, filler(shape)]));
  });
  return classified(site, args as JsonObject, site.scope, site.marks);
}

/** The call with only the labels and arguments that it has in every run. */
export function atBest(site: Site): LabelledCall {
  const args = valueFrom(site.origins, () => undefined) ?? {};
  return classified(site, args as JsonObject, certain(site.scope), mapLabels(site.marks, certain));
}

function classified({ tool, caller }: Site, args: JsonObject, scope: Labels, marks: Marks): LabelledCall {
  const { effect = tool.declaration.effect, isAlwaysSteered } = tool.classify?.(args) ?? {};
  const declaration = stricterDeclaration(tool.declaration, { ...tool.declaration, effect });
  return { tool: tool.name, args, declaration, inputSchema: tool.inputSchema, caller, scope, marks, isAlwaysSteered };
}
