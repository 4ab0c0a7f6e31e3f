/** Where the nodes and edges of a graph lie. It knows only their sizes. */
import { Graph, layout } from "@dagrejs/dagre";
import { attempt } from "../../src/core/errors.ts";

export interface Size {
  width: number;
  height: number;
}

export interface Point {
  x: number;
  y: number;
}

export interface Parts {
  nodes: (Size & { isStart: boolean })[];
  /** The size is that of the edge's label, and its ends are indices of nodes. */
  edges: (Size & { from: number; to: number; wakes: boolean; isBare: boolean })[];
}

/** Nodes and labels are placed by their centres. */
export interface Arrangement extends Size {
  nodes: Point[];
  edges: { label: Point; points: Point[] }[];
}

const MARGIN = 20;
/** Past this many nodes and edges, dagre would hold the page up for seconds. */
const MOST_LAYERED = 400;
const MOST_KEPT = 32;
const MOST_QUIET = 4;
const GUTTER = { track: 12, gap: 40, apart: 18 };

/** Most keystrokes in the editor change no size. */
const kept = new Map<string, Arrangement>();

export function arrange(parts: Parts): Arrangement {
  const key = JSON.stringify(parts);
  const count = parts.nodes.length + parts.edges.length;
  const layered = (): Arrangement | undefined =>
    count > 0 && count <= MOST_LAYERED ? attempt(() => withGutter(parts)) : undefined;
  const arrangement = kept.get(key) ?? layered() ?? inRows(parts);
  if (kept.size >= MOST_KEPT) kept.clear();
  kept.set(key, arrangement);
  return arrangement;
}

/** Many edges that wake nothing would pull the layers apart, so they run down the left, on one track for each sender. */
function withGutter({ nodes, edges }: Parts): Arrangement {
  const aside = edges.filter(({ from, to, wakes, isBare }) => isBare && !wakes && from !== to);
  if (aside.length <= MOST_QUIET) return inLayers({ nodes, edges });
  const rest = edges.filter((edge) => !aside.includes(edge));
  const inner = inLayers({ nodes, edges: rest });
  const senders = [...new Set(aside.map(({ from }) => from))];
  const gutter = MARGIN + senders.length * GUTTER.track + GUTTER.gap;
  const moved = ({ x, y }: Point): Point => ({ x: x + gutter, y });
  const side = (node: number, row: number): Point => {
    const { x, y } = moved(inner.nodes[node] as Point);
    const { width, height } = nodes[node] as Size;
    return { x: x - width / 2, y: y - height / 2 + Math.min((row + 1) * GUTTER.apart, height - GUTTER.apart) };
  };
  return {
    width: inner.width + gutter,
    height: inner.height,
    nodes: inner.nodes.map(moved),
    edges: edges.map((edge) => {
      const route = inner.edges[rest.indexOf(edge)];
      if (route) return { label: moved(route.label), points: route.points.map(moved) };
      const row = aside.filter(({ to }) => to === edge.to).indexOf(edge) + 1;
      const from = side(edge.from, 0);
      const to = side(edge.to, row);
      const x = MARGIN + senders.indexOf(edge.from) * GUTTER.track;
      return { label: { x: gutter - MARGIN / 2, y: to.y }, points: [from, { x, y: from.y }, { x, y: to.y }, to] };
    }),
  };
}

function inLayers({ nodes, edges }: Parts): Arrangement {
  const graph = new Graph({ multigraph: true });
  const order = orderOf({ nodes, edges });
  graph.setGraph({ nodesep: 28, edgesep: 14, ranksep: 44, marginx: MARGIN, marginy: MARGIN });
  for (const [i, { width, height }] of nodes.entries()) graph.setNode(`${i}`, { width, height });
  const routes = edges.map(({ from, to, width, height, wakes }, i) => {
    const isBack = order.indexOf(from) > order.indexOf(to);
    const route = { width, height, labelpos: "c" as const, weight: wakes ? 4 : 1, x: 0, y: 0, points: [] as Point[] };
    graph.setEdge(`${isBack ? to : from}`, `${isBack ? from : to}`, route, `${i}`);
    return { route, isBack, own: from === to ? from : undefined };
  });
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  return {
    width,
    height,
    nodes: nodes.map((_, i) => ({ x: graph.node(`${i}`).x, y: graph.node(`${i}`).y })),
    edges: routes.map(({ route: { x, y, points }, isBack, own }) => ({
      label: { x, y },
      points: own !== undefined ? loop(graph.node(`${own}`), x) : isBack ? points.toReversed() : points,
    })),
  };
}

/** The order in which nodes first run. Left to itself, dagre would turn any edge of a cycle upwards. */
function orderOf({ nodes, edges }: Parts): number[] {
  const seen = new Set<number>();
  const order: number[] = [];
  const visit = (node: number): void => {
    if (seen.has(node)) return;
    seen.add(node);
    for (const { from, to, wakes } of edges) if (from === node && wakes) visit(to);
    order.unshift(node);
  };
  for (const [i, { isStart }] of nodes.entries()) if (isStart) visit(i);
  for (const i of nodes.keys()) visit(i);
  return order.sort((a, b) => Number(nodes[b]?.isStart) - Number(nodes[a]?.isStart));
}

/** Out of a node's right side, as far as `reach`, and back. */
function loop({ x, y, width }: Point & Size, reach: number): Point[] {
  const side = x + width / 2;
  return [
    { x: side, y: y - 32 },
    { x: reach, y: y - 32 },
    { x: reach, y: y + 32 },
    { x: side, y: y + 32 },
  ];
}

function inRows({ nodes, edges }: Parts): Arrangement {
  const most = (all: Size[], side: keyof Size): number => Math.max(0, ...all.map((each) => each[side]));
  const cell = (side: keyof Size): number => most(nodes, side) + most(edges, side) + 2 * MARGIN;
  const width = cell("width");
  const height = cell("height");
  const columns = Math.ceil(Math.sqrt(nodes.length)) || 1;
  const placed = nodes.map((size, i) => ({
    ...size,
    x: ((i % columns) + 0.5) * width,
    y: (Math.floor(i / columns) + 0.5) * height,
  }));
  return {
    width: columns * width,
    height: Math.ceil(nodes.length / columns) * height,
    nodes: placed,
    edges: edges.map(({ from, to }) => {
      const [a, b] = [placed[from], placed[to]] as [Point & Size, Point & Size];
      const label = { x: a.x + Math.sign(b.x - a.x) * (width / 4), y: a.y + height / 2 };
      return { label, points: [{ x: a.x, y: a.y + a.height / 2 }, label, { x: b.x, y: b.y - b.height / 2 }] };
    }),
  };
}
