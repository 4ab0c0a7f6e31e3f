/** Where a child stands, as agent/children.ts has it, and the hops by which labels pass between it and its parents. */
import { poolOf, scopeOf } from "../../agent/cast.ts";
import type { Labels } from "../../core/labels.ts";
import { AGENT_SPAWN } from "../../tools/agent/spawn.ts";
import type { Handoff } from "./site.ts";
import type { Stance } from "./stance.ts";
import { through } from "./trace.ts";
import { nodeOf } from "./world.ts";

const MAX_NAMED = 8;

/** The stance of what `tool` starts. A copy may ask for all that its parent can give. */
export function below(parent: Stance, tool: string): Stance {
  const { tour, caller, delegation, depth } = parent;
  const ceiling = poolOf(tour.world.cast, parent);
  const callers = [...(delegation?.callers ?? []), caller];
  const child = { ...handing(parent, tool), depth: depth + 1, delegation: { callers, ceiling }, watchers: [] };
  return tool === AGENT_SPAWN
    ? { ...child, tools: ceiling }
    : { ...actingAs(child, tool), node: nodeOf(tour.world, tool) };
}

/** For the calls that are made inside a call to `tool`. */
export function handing(stance: Stance, tool: string): Stance {
  const { route, node, caller } = stance;
  return { ...stance, route: [...route, { node, caller, tool }] };
}

/** The stance of an agent or a workflow that is called from `outer`. */
export function actingAs(outer: Stance, name: string): Stance {
  const { world, allowance, granted } = outer.tour;
  const { tools = [], delegate = [] } = world.agents[name] ?? {};
  for (const pattern of [...tools, ...delegate]) granted.add(pattern);
  for (const delegator of outer.delegation?.callers ?? []) warnOfLack(outer, delegator, name);
  allowance.spend((world.cast.toolsOf(name).size + (outer.delegation?.ceiling.size ?? 0)) / 10);
  return { ...outer, caller: name, tools: scopeOf(world.cast, outer, name).tools };
}

function warnOfLack({ tour: { world, survey, warned } }: Stance, delegator: string, child: string): void {
  const pair = `${delegator} ${child}`;
  if (warned.has(pair)) return;
  warned.add(pair);
  const pool = world.cast.poolOf(delegator);
  const lacking = [...world.cast.toolsOf(child).keys()].filter((tool) => !pool.has(tool));
  if (lacking.length === 0) return;
  const more = lacking.length > MAX_NAMED ? ` and ${lacking.length - MAX_NAMED} more` : "";
  const message =
    `${child} runs without ${lacking.slice(0, MAX_NAMED).join(", ")}${more}, which ${delegator} cannot give. ` +
    `To pass that on, list it in the \`delegate\` of ${delegator}.`;
  survey.findings.add("warning", "delegation", ["agents", delegator, "tools"], message, "key");
}

/** From the head of the family to this child. */
export function handedDown(labels: Labels, { route, node: own }: Stance): Labels {
  return route.reduce((passed, handoff, i) => {
    const node = [...(route[i + 1]?.node ?? own)];
    return through(passed, { node, what: `what ${handoff.caller} tells ${nameOf(handoff)}` });
  }, labels);
}

/** From this child to the head of the family. Quarantine makes that less likely, and cannot rule it out. */
export function handedUp(labels: Labels, { route, tour }: Stance): Labels {
  return route.reduceRight((passed, handoff) => {
    const what = tour.world.agents[handoff.tool]?.quarantine
      ? `a failure of ${handoff.tool}, or its handle if that is read or is a destination`
      : `the answer of ${nameOf(handoff)}`;
    return through(passed, { node: [...handoff.node], what });
  }, labels);
}

function nameOf({ caller, tool }: Handoff): string {
  return tool === AGENT_SPAWN ? `a copy of ${caller}` : tool;
}
