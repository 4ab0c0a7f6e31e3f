/** Steps go down the page, and the lists that a step holds lie side by side within it, or as a graph's nodes. */
import type { Sketch, SketchedEdge, SketchedGraph, SketchedList, SketchedNode } from "../../src/config/sketch.ts";
import { showPath } from "../../src/core/fields.ts";
import type { Path } from "../../src/core/json.ts";
import { type Arrangement, arrange, type Point, type Size } from "./arrange.ts";

/** A `slot` is a place where a step can go, and has the path that such a step would have. */
export type Box = Size & { id: string; x: number; y: number; depth: number } & (
    | { kind: "step"; step: Sketch }
    | { kind: "lane" | "terminal"; label: string }
    | { kind: "slot"; path: Path }
    | { kind: "node"; node: SketchedNode; steps: Sketch[] }
    | { kind: "edge"; edge: SketchedEdge; hasSteps: boolean }
  );

export interface Layout {
  boxes: Box[];
  /** From each box to the one that runs after it. */
  links: [from: string, to: string][];
  /** The edges of graphs, each between the ids of two boxes. */
  wires: { edge: SketchedEdge; source: string; target: string; points: Point[]; depth: number }[];
}

export const START = "start";

const STEP = { width: 248, height: 62 };
const TERMINAL = { width: 104, height: 32 };
const GAP = 44;
const PAD = 12;
const LABEL = 12;
const SLOT = 24;
/** Within a node or an edge: the height of its name, and the gap between its steps. */
const NAME = 26;
const TIGHT = 20;
const CONDITION = { letter: 6.7, most: 232 };

/** A path as it is shown, but that no two are alike, whatever is in the name of a node or a case. */
export function idOf(path: Path): string {
  const escaped = (key: string): string => key.replace(/[%.[\]"\\]/g, (each) => `%${each.charCodeAt(0).toString(16)}`);
  return showPath(path.map((key) => (typeof key === "string" ? escaped(key) : key)));
}

export function pathOf(box: Box): Path | undefined {
  if (box.kind === "step") return box.step.path;
  if (box.kind === "node") return box.node.path;
  if (box.kind === "edge") return box.edge.path;
  return box.kind === "slot" ? box.path : undefined;
}

export function layOut(outline: SketchedList): Layout {
  const layout: Layout = { boxes: [], links: [], wires: [] };
  const terminal = (id: string, label: string, y: number): unknown =>
    layout.boxes.push({ ...TERMINAL, id, kind: "terminal", label, x: -TERMINAL.width / 2, y, depth: 0 });
  terminal(START, "Start", -TERMINAL.height);
  place(layout, outline, 0, 0, 0, GAP, [START, "end"]);
  terminal("end", "End", sizeOfList(outline).height);
  return layout;
}

function place(
  layout: Layout,
  { path, steps }: SketchedList,
  centre: number,
  top: number,
  depth: number,
  gap = GAP,
  ends: string[] = [],
): void {
  const { boxes, links } = layout;
  let y = top;
  const slot = (index: number): void => {
    const at = [...path, index];
    const side = Math.min(SLOT, gap - 4);
    const corner = { x: centre - side / 2, y: y + (gap - side) / 2 };
    boxes.push({ ...corner, id: `before ${idOf(at)}`, kind: "slot", path: at, width: side, height: side, depth });
    y += gap;
  };
  for (const [index, step] of steps.entries()) {
    slot(index);
    const size = sizeOfStep(step);
    boxes.push({ ...size, id: idOf(step.path), kind: "step", step, x: centre - size.width / 2, y, depth });
    let x = centre - size.width / 2 + PAD;
    if (step.graph) {
      const { width } = drawingOf(step, step.graph);
      const left = lanesOf(step).length > 0 ? x : centre - width / 2;
      placeGraph(layout, step, step.graph, { x: left, y: y + STEP.height }, depth + 1);
      x += width + PAD;
    }
    for (const nest of lanesOf(step)) {
      const lane = {
        x,
        y: y + STEP.height,
        width: sizeOfList(nest).width + 2 * PAD,
        height: size.height - STEP.height - PAD,
      };
      boxes.push({
        ...lane,
        id: `in ${idOf(nest.path)}`,
        kind: "lane",
        label: labelOf(step, nest),
        depth: depth + 1,
      });
      place(layout, nest, x + lane.width / 2, lane.y + LABEL, depth + 2);
      x += lane.width + PAD;
    }
    y += size.height;
  }
  slot(steps.length);
  const order = [...ends.slice(0, 1), ...steps.map((step) => idOf(step.path)), ...ends.slice(1)];
  for (const [i, id] of order.slice(1).entries()) links.push([order[i] as string, id]);
}

function placeGraph(layout: Layout, step: Sketch, graph: SketchedGraph, corner: Point, depth: number): void {
  const drawing = drawingOf(step, graph);
  const moved = ({ x, y }: Point): Point => ({ x: corner.x + x, y: corner.y + y });
  const frame = (path: Path, size: Size, middle: Point) => {
    const { x, y } = moved(middle);
    return { ...size, id: idOf(path), x: x - size.width / 2, y: y - size.height / 2, depth: depth + 1 };
  };
  const add = (box: Box, body: SketchedList | undefined): void => {
    layout.boxes.push(box);
    if (body) place(layout, body, box.x + box.width / 2, box.y + NAME, depth + 3, TIGHT);
  };
  for (const [i, node] of graph.nodes.entries()) {
    const body = bodyOf(step, node);
    const box = frame(node.path, sizeOfNode(body), drawing.nodes[i] as Point);
    add({ ...box, kind: "node", node, steps: body?.steps ?? [] }, body);
  }
  for (const [i, edge] of graph.edges.entries()) {
    const body = bodyOf(step, edge);
    const { label, points } = drawing.edges[i] as Arrangement["edges"][number];
    add({ ...frame(edge.path, sizeOfEdge(edge, body), label), kind: "edge", edge, hasSteps: !!body }, body);
    const end = (name: string): string => idOf([...step.path, "graph", "nodes", name]);
    layout.wires.push({ edge, source: end(edge.from), target: end(edge.to), points: points.map(moved), depth });
  }
}

const drawings = new WeakMap<SketchedGraph, Arrangement>();

function drawingOf(step: Sketch, graph: SketchedGraph): Arrangement {
  if (!drawings.has(graph)) {
    const names = graph.nodes.map(({ name }) => name);
    const nodes = graph.nodes.map((node) => ({ ...sizeOfNode(bodyOf(step, node)), isStart: node.isStart }));
    const edges = graph.edges.map((edge) => ({
      ...sizeOfEdge(edge, bodyOf(step, edge)),
      from: names.indexOf(edge.from),
      to: names.indexOf(edge.to),
      wakes: edge.wakes,
      isBare: edge.condition === undefined && !bodyOf(step, edge),
    }));
    drawings.set(graph, arrange({ nodes, edges }));
  }
  return drawings.get(graph) as Arrangement;
}

function bodyOf({ nests }: Sketch, { path }: SketchedNode | SketchedEdge): SketchedList | undefined {
  return nests.find((nest) => [-1, -2].every((i) => nest.path[path.length + i] === path.at(i)));
}

function lanesOf({ nests, path }: Sketch): SketchedList[] {
  return nests.filter((nest) => nest.path[path.length] !== "graph");
}

function sizeOfNode(body: SketchedList = { path: [], steps: [] }): Size {
  const { width, height } = sizeOfList(body, TIGHT);
  return { width: Math.max(STEP.width, width) + PAD * 1.5, height: NAME + height + 6 };
}

function sizeOfEdge({ condition }: SketchedEdge, body: SketchedList | undefined): Size {
  if (body) return sizeOfNode(body);
  if (condition === undefined) return { width: 16, height: 16 };
  const length = condition.length * CONDITION.letter + 20;
  return { width: Math.min(CONDITION.most, length), height: length > CONDITION.most ? 38 : 24 };
}

function sizeOfList({ steps }: SketchedList, gap = GAP): Size {
  const sizes = steps.map(sizeOfStep);
  return {
    width: Math.max(STEP.width / 2, ...sizes.map(({ width }) => width)),
    height: sizes.reduce((sum, { height }) => sum + height + gap, gap),
  };
}

const sizes = new WeakMap<Sketch, Size>();

function sizeOfStep(step: Sketch): Size {
  if (step.nests.length === 0 && !step.graph) return STEP;
  if (!sizes.has(step)) {
    const lanes = lanesOf(step).map((nest) => sizeOfList(nest));
    if (step.graph) {
      const { width, height } = drawingOf(step, step.graph);
      lanes.push({ width: width - 2 * PAD, height: height - LABEL });
    }
    sizes.set(step, {
      width: Math.max(
        STEP.width,
        lanes.reduce((sum, { width }) => sum + width + 3 * PAD, PAD),
      ),
      height: STEP.height + LABEL + Math.max(...lanes.map(({ height }) => height)) + PAD,
    });
  }
  return sizes.get(step) as Size;
}

function labelOf({ kind, path }: Sketch, nest: SketchedList): string {
  const [key, name] = nest.path.slice(path.length);
  if (name !== undefined) return key === "cases" ? `case ${name}` : String(name);
  return key === "steps" ? `each ${kind === "loop" ? "pass" : "item"}` : String(key).replace("_", " ");
}
