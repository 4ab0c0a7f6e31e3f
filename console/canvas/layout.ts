/** Steps go down the page, and the lists that a step holds lie side by side within it. */
import type { Sketch, SketchedList } from "../../src/config/sketch.ts";
import { showPath } from "../../src/core/fields.ts";
import type { Path } from "../../src/core/json.ts";

interface Size {
  width: number;
  height: number;
}

/** A `slot` is a place where a step can go, and has the path that such a step would have. */
export type Box = Size & { id: string; x: number; y: number; depth: number } & (
    | { kind: "step"; step: Sketch }
    | { kind: "lane" | "terminal"; label: string }
    | { kind: "slot"; path: Path }
  );

export interface Layout {
  boxes: Box[];
  /** From each box to the one that runs after it. */
  links: [from: string, to: string][];
}

export const START = "start";

const STEP = { width: 248, height: 62 };
const TERMINAL = { width: 104, height: 32 };
const [GAP, PAD, LABEL, SLOT] = [44, 12, 12, 24];

export function layOut(outline: SketchedList): Layout {
  const layout: Layout = { boxes: [], links: [] };
  const terminal = (id: string, label: string, y: number): unknown =>
    layout.boxes.push({ ...TERMINAL, id, kind: "terminal", label, x: -TERMINAL.width / 2, y, depth: 0 });
  terminal(START, "Start", -TERMINAL.height);
  place(layout, outline, 0, 0, 0, [START, "end"]);
  terminal("end", "End", sizeOfList(outline).height);
  return layout;
}

function place(
  layout: Layout,
  { path, steps }: SketchedList,
  centre: number,
  top: number,
  depth: number,
  ends: string[] = [],
): void {
  const { boxes, links } = layout;
  let y = top;
  const slot = (index: number): void => {
    const [at, corner] = [[...path, index], { x: centre - SLOT / 2, y: y + (GAP - SLOT) / 2 }];
    boxes.push({ ...corner, id: `before ${showPath(at)}`, kind: "slot", path: at, width: SLOT, height: SLOT, depth });
    y += GAP;
  };
  for (const [index, step] of steps.entries()) {
    slot(index);
    const size = sizeOfStep(step);
    boxes.push({ ...size, id: showPath(step.path), kind: "step", step, x: centre - size.width / 2, y, depth });
    let x = centre - size.width / 2 + PAD;
    for (const nest of step.nests) {
      const lane = {
        x,
        y: y + STEP.height,
        width: sizeOfList(nest).width + 2 * PAD,
        height: size.height - STEP.height - PAD,
      };
      boxes.push({
        ...lane,
        id: `in ${showPath(nest.path)}`,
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
  const order = [...ends.slice(0, 1), ...steps.map((step) => showPath(step.path)), ...ends.slice(1)];
  for (const [i, id] of order.slice(1).entries()) links.push([order[i] as string, id]);
}

function sizeOfList({ steps }: SketchedList): Size {
  const sizes = steps.map(sizeOfStep);
  return {
    width: Math.max(STEP.width / 2, ...sizes.map(({ width }) => width)),
    height: sizes.reduce((sum, { height }) => sum + height + GAP, GAP),
  };
}

const sizes = new WeakMap<Sketch, Size>();

function sizeOfStep(step: Sketch): Size {
  if (step.nests.length === 0) return STEP;
  if (!sizes.has(step)) {
    const lanes = step.nests.map(sizeOfList);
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
