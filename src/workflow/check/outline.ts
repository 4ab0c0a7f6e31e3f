/** The steps of the workflows that were checked, as a graph to draw. */
import { type Edge, type Graph, nodeIn } from "../../config/graph.ts";
import { nestsOf } from "../../config/nests.ts";
import { withoutBraces } from "../../config/sketch.ts";
import type { Step } from "../../config/steps.ts";
import { showPath } from "../../core/fields.ts";
import type { Path } from "../../core/json.ts";
import { NAMED_CHILD } from "../../tools/agent/named.ts";
import type { Node } from "./report.ts";
import { type CastWorld, nodeOf } from "./world.ts";

/** A node whose `runs` is still a name. */
type Box = Omit<Node, "owner">;

export function outline(names: readonly string[], world: CastWorld): Node[] {
  const { agents, workflows, cast } = world;
  const idOf = (name: string): string => showPath(nodeOf(world, name));
  const nodes: Node[] = [];
  const owners = new Set(names);
  for (const owner of owners) {
    const isAgent = Object.hasOwn(agents, owner);
    const listed = [...cast.poolOf(owner)].filter(([, { offer }]) => offer.identity === NAMED_CHILD);
    for (const [child] of listed) owners.add(child);
    const children = listed.length > 0 ? listed.map(([child]) => idOf(child)) : undefined;
    nodes.push({ id: idOf(owner), owner, label: `${isAgent ? "agent" : "workflow"} ${owner}`, children });
    if (isAgent) continue;
    for (const { id, runs, ...box } of ofSteps(
      workflows[owner]?.steps ?? [],
      ["workflows", owner, "steps"],
      idOf(owner),
    )) {
      nodes.push({ id, owner, ...box, runs: runs && idOf(runs) });
      if (runs) owners.add(runs);
    }
  }
  return nodes;
}

function* ofSteps(steps: readonly Step[], path: Path, holder: string, under?: string): Generator<Box> {
  for (const [index, step] of steps.entries()) {
    const here = [...path, index];
    const id = showPath(here);
    const runs = targetOf(step);
    const what = step.kind === "tool" ? step.tool : [step.kind, runs].filter(Boolean).join(" ");
    const place = index === 0 ? { after: holder, under } : { after: showPath([...path, index - 1]) };
    yield { id, label: step.id ? `${step.id}: ${what}` : what, ...place, runs };
    if (step.kind === "graph") yield* ofGraph(step.graph, [...here, "graph"], id);
    for (const nest of nestsOf(step).filter(({ path }) => path[0] !== "graph")) {
      yield* ofSteps(nest.steps, [...here, ...nest.path], id, String(nest.path.at(-1)));
    }
  }
}

/** Each node has a box ahead of its steps. So has an edge, unless all that it does is to carry a message and wake. */
function* ofGraph(graph: Graph, path: Path, holder: string): Generator<Box> {
  const stepsOf = (name: string): Path => [...path, "nodes", name, ...(Array.isArray(graph.nodes[name]) ? [] : ["do"])];
  const lastOf = (name: string): string => showPath([...stepsOf(name), nodeIn(graph, name).do.length - 1]);
  const senders = new Map(Object.keys(graph.nodes).map((name) => [name, new Set<string>()]));
  const edges: Box[] = [];
  for (const [i, edge] of graph.edges.entries()) {
    const here = [...path, "edges", i];
    const manner = mannerOf(edge);
    let sender = lastOf(edge.from);
    if (manner !== "" || edge.do) {
      const id = showPath(here);
      edges.push({ id, label: `edge ${manner}`.trim(), after: sender }, ...ofSteps(edge.do ?? [], [...here, "do"], id));
      sender = edge.do ? showPath([...here, "do", edge.do.length - 1]) : id;
    }
    senders.get(edge.to)?.add(sender);
  }
  for (const [name, from] of senders) {
    const id = showPath([...path, "nodes", name]);
    const start = graph.start.includes(name) ? { after: holder, under: "start" } : {};
    yield { id, label: `node ${name}`, ...start, senders: [...from] };
    yield* ofSteps(nodeIn(graph, name).do, stepsOf(name), id);
  }
  yield* edges;
}

function mannerOf({ if: condition, split, carry, wake }: Edge): string {
  const words = [
    condition !== undefined && `if ${withoutBraces(String(condition))}`,
    split && "split",
    !carry && "with no message",
    !wake && "without waking",
  ];
  return words.filter(Boolean).join(", ");
}

function targetOf(step: Step): string | undefined {
  if (step.kind === "workflow") return step.workflow;
  return step.kind === "agent" && typeof step.agent === "string" ? step.agent : undefined;
}
