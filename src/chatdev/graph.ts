/** A ChatDev graph as a workflow of one `graph` step, and each of its subgraphs as another. */
import { basename, dirname, extname } from "node:path";
import { quoted } from "../core/printable.ts";
import { didYouMean } from "../core/suggest.ts";
import { agent } from "./agent.ts";
import type { Draft, Written } from "./draft.ts";
import { edgesOf } from "./edges.ts";
import * as format from "./format.ts";
import { type Store, storeOf } from "./memory.ts";
import { ALL_OR_BLANK, counter, human, literal, passthrough, python, timer } from "./nodes.ts";
import type { Place } from "./place.ts";
import { readSource, type Source } from "./source.ts";
import { expression } from "./text.ts";

/** Where a graph is: in which file, and within the graphs of which files. */
interface Nesting {
  source: Source;
  within: readonly string[];
}

type Placed = { edge: format.Edge; place: Place };

/** What the nodes of one graph share. */
interface Context {
  graph: format.Graph;
  edges: readonly Placed[];
  stores: ReadonlyMap<string, Store>;
  nesting: Nesting;
  draft: Draft;
}

export const MAX_NESTING = 12;
const MAX_SUBGRAPHS = 200;
const FORWARDING = ["passthrough", "loop_timer", "subgraph"];

export function workflowOf(place: Place, nesting: Nesting, draft: Draft): Written {
  const graph = place.read(format.graph);
  const ids = graph.nodes.map(({ id }) => id);
  const isChild = nesting.within.length > 0;
  checkNames(graph, place);
  const isVote = graph.is_majority_voting;
  if (isVote && graph.edges.length > 0)
    place.at("edges").note("edges are left out: a majority vote has no use for them.");
  const edges = isVote ? [] : distinct(graph.edges, place.at("edges"));
  const stores = new Map(graph.memory.map((store, i) => [store.name, storeOf(store, place.at("memory", i), draft)]));

  const context = { graph, edges, stores, nesting, draft };
  const nodes = graph.nodes.map((node, i) => [node.id, nodeOf(node, place.at("nodes", i, "config"), context)] as const);

  const last = ids.filter((id) => !edges.some(({ edge }) => edge.from === id));
  if (!isVote && graph.end.length === 0 && last.length !== 1) {
    const result = last.length > 0 ? "that of the first node with no edge out that sends anything" : "empty";
    place.note(`this graph has no \`end\`, so its result is ${result}. Name the node whose answer you want.`);
  }
  const step = {
    input: expression("inputs.task"),
    start: isVote ? ids : startOf(graph, place, isChild),
    end: isVote ? ids : [...new Set([...graph.end, ...last])],
    gives: isVote ? "vote" : isChild ? "all" : undefined,
    nodes: new Map(nodes),
    edges: isVote ? undefined : edges.flatMap(({ edge, place }) => edgesOf(edge, place, draft)),
  };
  return {
    description: [graph.description, graph.initial_instruction].filter(Boolean).join("\n\n") || undefined,
    inputs: { task: { type: isChild ? "array" : "string" } },
    steps: [{ graph: step }],
  };
}

function nodeOf(node: format.Node, config: Place, { graph, edges, stores, nesting, draft }: Context): unknown {
  const targets = edges.filter(({ edge }) => edge.from === node.id).map(({ edge }) => edge.to);
  const isSentOn = graph.nodes.some(
    ({ id, type }) => targets.includes(id) && (id === node.id || FORWARDING.includes(type)),
  );
  const convert: Record<format.Node["type"], () => Written> = {
    agent: () => agent(node, config, stores, draft),
    human: () => human(config, node.id),
    literal: () => literal(config, nesting.within.length > 0 || isSentOn || node.context_window !== 0),
    loop_counter: () => counter(config),
    loop_timer: () => timer(config),
    passthrough: () => passthrough(config),
    python: () => python(config, node.id, draft),
    subgraph: () => subgraph(node, config, nesting, draft),
  };
  const window = node.context_window === -1 ? "all" : node.context_window || undefined;
  const { do: steps, ...more } = convert[node.type]();
  const settings = { description: node.description, window, ...fanOf(node.id, edges), ...more };
  const written = Array.isArray(steps) && steps.length === 1 ? steps[0] : steps;
  return Object.values(settings).some((value) => value !== undefined) ? { ...settings, do: written } : written;
}

function checkNames({ nodes, edges, start, end }: format.Graph, place: Place): void {
  const ids = new Set<string>();
  for (const [i, { id }] of nodes.entries()) {
    if (ids.has(id)) place.at("nodes", i, "id").fail(`another node is called ${quoted(id)} too.`);
    ids.add(id);
  }
  const check = (id: string, at: Place): void => {
    if (!ids.has(id)) at.fail(`there is no node ${quoted(id)}.${didYouMean(id, [...ids])}`);
  };
  for (const [key, list] of Object.entries({ start, end }))
    for (const [i, id] of list.entries()) check(id, place.at(key, i));
  for (const [i, edge] of edges.entries())
    for (const key of ["from", "to"] as const) check(edge[key], place.at("edges", i, key));
}

function startOf({ start, nodes, edges }: format.Graph, place: Place, isChild: boolean): string[] {
  if (start.length > 0) return start;
  const first = nodes.map(({ id }) => id).filter((id) => !edges.some(({ to }) => to === id));
  if (!isChild || first.length === 0) place.fail("this graph needs `start`: the nodes that are given the task.");
  place.note(`this subgraph has no start, so it starts at ${first.map((id) => quoted(id)).join(" and ")}.`);
  return first;
}

/** A repeated edge replaces the first, in its place. */
function distinct(edges: readonly format.Edge[], place: Place): Placed[] {
  const all = new Map<string, Placed>();
  for (const [i, edge] of edges.entries()) {
    const ends = `${JSON.stringify(edge.from)} to ${JSON.stringify(edge.to)}`;
    all.get(ends)?.place.note(`a later edge from ${ends} replaces this one, as it does in ChatDev.`);
    all.set(ends, { edge, place: place.at(i) });
  }
  return [...all.values()];
}

function fanOf(id: string, edges: readonly Placed[]): Written {
  const fans = edges.flatMap(({ edge: { to, dynamic, carry_data }, place }) => {
    if (to !== id || !dynamic || !carry_data) return [];
    const { group_size, max_parallel } = dynamic.config;
    const concurrency =
      max_parallel === 10 ? undefined : place.at("dynamic", "config", "max_parallel").atMost(max_parallel, 256);
    return [{ place: place.at("dynamic"), tree: dynamic.type === "tree" ? group_size : undefined, concurrency }];
  });
  const [first] = fans;
  fans
    .find(({ tree }) => tree !== first?.tree)
    ?.place.fail(`the dynamic edges to ${quoted(id)} must agree in type and group_size.`);
  fans
    .find(({ concurrency }) => concurrency !== first?.concurrency)
    ?.place.note("an earlier edge sets max_parallel for this node.");
  return { tree: first?.tree, concurrency: first?.concurrency };
}

function subgraph({ id }: format.Node, place: Place, { source, within }: Nesting, draft: Draft): Written {
  const { type } = place.read(format.subgraph);
  const config = place.at("config");
  if (within.length >= MAX_NESTING) place.fail(`subgraphs are nested more than ${MAX_NESTING} deep.`);
  draft.noteOnce(place, "a subgraph shares its parent's workspace here, so that the run ends with one diff.");
  const inner = [...within, source.path];
  const workflow =
    type === "file"
      ? fromFile(config, { source, within: inner }, draft)
      : draft.add("workflows", id, workflowOf(config, { source, within: inner }, draft));
  return { do: { workflow, with: { task: expression("inbox") } }, emit: `result != null && ${ALL_OR_BLANK}` };
}

function fromFile(place: Place, { source, within }: Nesting, draft: Draft): string {
  const { path: given } = place.read(format.subgraphFile);
  const path = draft.find(given, dirname(source.path)) ?? place.at("path").fail(`there is no file ${quoted(given)}.`);
  if (within.includes(path)) place.at("path").fail(`${quoted(given)} is a subgraph of itself.`);
  const key = JSON.stringify([path, source.vars]);
  const known = draft.subgraphs.get(key);
  if (known) return known;
  if (draft.subgraphs.size >= MAX_SUBGRAPHS) place.fail(`there are more than ${MAX_SUBGRAPHS} subgraphs.`);
  const child = readSource(path, source.vars, draft.around, draft.notes);
  child.root.read(format.file);
  const workflow = workflowOf(child.root.at("graph"), { source: child, within }, draft);
  const name = draft.add("workflows", basename(path, extname(path)), workflow);
  draft.subgraphs.set(key, name);
  return name;
}
