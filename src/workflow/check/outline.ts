/** The steps of the workflows that were checked, as a graph to draw. */

import { nestsOf } from "../../config/nests.ts";
import type { Step } from "../../config/steps.ts";
import { showPath } from "../../core/fields.ts";
import type { Path } from "../../core/json.ts";
import { NAMED_CHILD } from "../../tools/agent/named.ts";
import type { Node } from "./report.ts";
import { type CastWorld, nodeOf } from "./world.ts";

export function outline(names: readonly string[], world: CastWorld): Node[] {
  const { agents, workflows, cast } = world;
  const [nodes, owners] = [[] as Node[], new Set(names)];
  const idOf = (name: string): string => showPath(nodeOf(world, name));
  const add = (owner: string, steps: readonly Step[], path: Path, holder: string, under?: string): void => {
    for (const [index, step] of steps.entries()) {
      const [id, target] = [showPath([...path, index]), targetOf(step)];
      const what = step.kind === "tool" ? step.tool : [step.kind, target].filter(Boolean).join(" ");
      const place = index === 0 ? { after: holder, under } : { after: showPath([...path, index - 1]) };
      nodes.push({ id, owner, label: step.id ? `${step.id}: ${what}` : what, ...place, runs: target && idOf(target) });
      if (target) owners.add(target);
      for (const nest of nestsOf(step))
        add(
          owner,
          nest.steps,
          [...path, index, ...nest.path],
          id,
          nest.segment?.startsWith("node ") || nest.segment?.startsWith("edge ")
            ? nest.segment
            : (nest.path.at(-1) as string),
        );
    }
  };
  for (const owner of owners) {
    const isAgent = Object.hasOwn(agents, owner);
    const listed = [...cast.poolOf(owner)].filter(([, { offer }]) => offer.identity === NAMED_CHILD);
    for (const [child] of listed) owners.add(child);
    const children = listed.length > 0 ? listed.map(([child]) => idOf(child)) : undefined;
    nodes.push({ id: idOf(owner), owner, label: `${isAgent ? "agent" : "workflow"} ${owner}`, children });
    if (!isAgent) add(owner, workflows[owner]?.steps ?? [], ["workflows", owner, "steps"], idOf(owner));
  }
  return nodes;
}

function targetOf(step: Step): string | undefined {
  if (step.kind === "workflow") return step.workflow;
  return step.kind === "agent" && typeof step.agent === "string" ? step.agent : undefined;
}
