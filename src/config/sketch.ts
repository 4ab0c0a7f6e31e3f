/**
 * What it takes to draw a workflow, even one whose steps are not valid.
 * Of the steps' values it has only the conditions of edges.
 */
import { asText, isObject, type Json, type Path } from "../core/json.ts";
import { within } from "../core/position.ts";
import { shorten } from "../core/printable.ts";
import { KINDS, nestsOf, stepSegment } from "./nests.ts";
import type { Kind, Step } from "./steps.ts";

export interface Sketch {
  /** Where it is in the workflow's file. */
  path: Path;
  /** Its position in a run, whatever the item, pass or attempt. Only a valid step has one that means anything. */
  key: string;
  kind?: Kind;
  id?: string;
  /** The tool, agent or workflow that it runs. */
  runs?: string;
  /** Which of `if`, `retry` and `timeout` it has. */
  modifiers: string[];
  nests: SketchedList[];
  /** The steps of its nodes and edges are among the nests. */
  graph?: SketchedGraph;
}

export interface SketchedGraph {
  nodes: SketchedNode[];
  /** Without those that name a node which is not there. */
  edges: SketchedEdge[];
}

export interface SketchedNode {
  path: Path;
  name: string;
  isStart: boolean;
  isEnd: boolean;
}

export interface SketchedEdge {
  path: Path;
  from: string;
  to: string;
  condition?: string;
  wakes: boolean;
}

export interface SketchedList {
  path: Path;
  steps: Sketch[];
}

export function sketch(steps: unknown, path: Path = ["steps"], outer = ""): SketchedList {
  const sketchOne = (given: unknown, index: number): Sketch => {
    const fields = isObject(given) ? given : {};
    const kind = KINDS.find((each) => each in fields);
    const [step, own] = [{ ...fields, kind } as Step, [...path, index]];
    const key = within(outer, stepSegment(step));
    const runs = fields.tool ?? fields.agent ?? fields.workflow;
    return {
      path: own,
      key,
      kind,
      id: typeof fields.id === "string" ? fields.id : undefined,
      runs: typeof runs === "string" ? runs : undefined,
      modifiers: ["if", "retry", "timeout"].filter((modifier) => modifier in fields),
      nests: nestsOf(step).map((nest) =>
        sketch(nest.steps, [...own, ...nest.path], nest.segment ? within(key, nest.segment) : key),
      ),
      graph: kind === "graph" ? sketchGraph(fields.graph, [...own, "graph"]) : undefined,
    };
  };
  return { path, steps: [steps ?? []].flat().map(sketchOne) };
}

function sketchGraph(given: Json | undefined, path: Path): SketchedGraph {
  const graph = isObject(given) ? given : {};
  const listed = (key: string): Json[] => [graph[key] ?? []].flat();
  const names = new Set(Object.keys(isObject(graph.nodes) ? graph.nodes : {}));
  const isNode = (name: unknown): name is string => names.has(name as string);
  const edges = listed("edges").flatMap((edge, i): SketchedEdge[] => {
    if (!isObject(edge) || !isNode(edge.from) || !isNode(edge.to)) return [];
    const condition = edge.if === undefined ? undefined : shorten(withoutBraces(asText(edge.if)), 300);
    return [{ path: [...path, "edges", i], from: edge.from, to: edge.to, condition, wakes: edge.wake !== false }];
  });
  const start = listed("start");
  const end = listed("end");
  const senders = new Set(edges.map(({ from }) => from));
  const nodes = [...names].map((name) => ({
    path: [...path, "nodes", name],
    name,
    isStart: start.includes(name),
    isEnd: end.length > 0 ? end.includes(name) : !senders.has(name),
  }));
  return { nodes, edges };
}

/** A condition means the same with its braces or without, and a loaded one always has them. */
export function withoutBraces(condition: string): string {
  return (/^\$\{\{(.*)\}\}$/s.exec(condition)?.[1] ?? condition).trim();
}
