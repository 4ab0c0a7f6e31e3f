/** The order in which a graph's nodes get their turn. All of this is a pure function of the graph. */
import type { Edge } from "../../config/graph.ts";
import { componentsOf } from "../../core/components.ts";

/** Nodes that take one turn together: a cycle's, or a single one. They are in the order of their names. */
export type Group = readonly string[];

/** The groups within which every node leads to every other. */
export function groupsOf(nodes: readonly string[], edges: readonly Edge[]): Group[] {
  const targets = new Map(nodes.map((name) => [name, new Set<string>()]));
  for (const { from, to } of edges) targets.get(from)?.add(to);
  const groups = new Map<string, string[]>();
  for (const [name, root] of componentsOf(targets)) groups.set(root, [...(groups.get(root) ?? []), name]);
  return [...groups.values()].map((group) => group.sort());
}

/** Each group comes in the layer after the last that has an edge to it. The edges make no cycle among the groups. */
export function layersOf(groups: readonly Group[], edges: readonly Edge[]): Group[][] {
  const groupOf = new Map(groups.flatMap((group) => group.map((name) => [name, group] as const)));
  const before = new Map(groups.map((group) => [group, new Set<Group | undefined>()]));
  for (const { from, to } of edges) {
    if (groupOf.get(from) !== groupOf.get(to)) before.get(groupOf.get(to) as Group)?.add(groupOf.get(from));
  }
  const layers: Group[][] = [];
  while (before.size > 0) {
    const ready = [...before].filter(([, earlier]) => ![...earlier].some((group) => before.has(group as Group)));
    layers.push(ready.map(([group]) => group).sort(([a = ""], [b = ""]) => (a < b ? -1 : 1)));
    for (const [group] of ready) before.delete(group);
  }
  return layers;
}

/**
 * Parts a layer into waves that run at once. A group waits for an earlier one that has an edge to it, so the outcome is
 * that of running them one at a time, in order.
 */
export function wavesOf(layer: readonly Group[], edgesFrom: (node: string) => readonly Edge[]): Group[][] {
  const waves: Group[][] = [];
  let addressed: Set<string> | undefined;
  for (const group of layer) {
    if (!addressed || group.some((name) => addressed?.has(name))) {
      addressed = new Set();
      waves.push([]);
    }
    waves.at(-1)?.push(group);
    for (const { to } of group.flatMap(edgesFrom)) addressed.add(to);
  }
  return waves;
}
