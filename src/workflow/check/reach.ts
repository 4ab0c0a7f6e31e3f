/** A call that the tour comes to, and the labels that it may bring back. */
import { type Labels, labelled } from "../../core/labels.ts";
import { matchAny } from "../../core/wildcard.ts";
import { dependOn } from "../frame.ts";
import type { Site } from "./site.ts";
import { entering, type Stance } from "./stance.ts";
import { doubted } from "./trace.ts";
import type { KnownTool } from "./world.ts";

/** These declare the most that they can return. A result has only the labels of what was stored, or is not trusted. */
const BY_CONTENT = ["memory.*", "skill.workspace"];

export function reach(
  stance: Stance,
  tool: KnownTool,
  call: Pick<Site, "chosenBy" | "marks" | "origins" | "given" | "isWithheld">,
): Site {
  const { tour, at, node, caller, labels: scope, retry, isUndo, route, delegation } = stance;
  const wanted = tour.survey.schemas.shapeOf(tool.inputSchema);
  const horizon = tour.sites.length + 1;
  const delegators = delegation?.callers ?? [];
  const site = { ...call, at, node, tool, caller, delegators, route, scope, wanted, retry, isUndo, horizon };
  tour.allowance.spend(10);
  tour.sites.push(site);
  return site;
}

export function returnedBy(stance: Stance, { name, declaration }: KnownTool): Labels {
  return entering(stance, labelled(declaration.returns, { at: `${stance.at}/${name}`, what: name }));
}

/** Of the labels that a tool declares, those that its result has. */
export function onResult({ name }: KnownTool, declared: Labels): Labels {
  return matchAny(BY_CONTENT, name) ? doubted(declared) : declared;
}

/** The engine tells a step's watchers all that its tools are declared to return, whatever those then do. */
export function dependOnDeclared(stance: Stance, tools: Iterable<{ offer: KnownTool }>): void {
  if (stance.watchers.length === 0) return;
  for (const { offer } of tools) dependOn(stance, returnedBy(stance, offer));
}
