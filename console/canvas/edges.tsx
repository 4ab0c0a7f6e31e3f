/** The lines between boxes: the order of steps, the edges of graphs, and the way that untrusted data takes. */
import { BaseEdge, type Edge, type EdgeProps, MarkerType } from "@xyflow/react";
import type { ReactNode } from "react";
import { showPath } from "../../src/core/fields.ts";
import type { Point } from "./arrange.ts";
import { type Box, idOf, type Layout, pathOf } from "./layout.ts";

export const EDGE_TYPES = { untrusted: Untrusted, wire: Wire };

const DOWNWARD = { sourceHandle: "bottom", targetHandle: "top" };

export function edgesOf(
  { boxes, links, wires }: Layout,
  untrusted: readonly (readonly [from: string, to: string])[],
  chosen: string | undefined,
): Edge[] {
  const depths = new Map(boxes.map(({ id, depth }) => [id, depth]));
  const byPath = new Map(
    boxes.filter(({ kind }) => kind !== "slot").map((box) => [showPath(pathOf(box) ?? [box.id]), box]),
  );
  return [
    ...wires.map((wire) => wireEdge(wire, chosen)),
    ...links.map(([source, target]) => linkEdge(source, target, depths.get(source))),
    ...untrusted.flatMap(([source, target]) => {
      const [from, to] = [byPath.get(source), byPath.get(target)];
      return from && to ? [untrustedEdge(from, to, boxes)] : [];
    }),
  ];
}

function wireEdge({ edge, source, target, points, depth }: Layout["wires"][number], chosen: string | undefined): Edge {
  const id = idOf(edge.path);
  return {
    id,
    source,
    target,
    ...DOWNWARD,
    type: "wire",
    className: `${edge.wakes ? "" : "quiet"} ${id === chosen ? "picked" : ""}`,
    ariaLabel: `${edge.from} ${edge.wakes ? "wakes" : "does not wake"} ${edge.to}`,
    markerEnd: { type: MarkerType.ArrowClosed, color: "var(--muted)" },
    zIndex: depth + 1,
    data: { points },
  };
}

function linkEdge(source: string, target: string, zIndex: number | undefined): Edge {
  return { id: `${source} to ${target}`, source, target, ...DOWNWARD, type: "straight", zIndex };
}

function untrustedEdge(from: Box, to: Box, boxes: readonly Box[]): Edge {
  const [top, bottom] = [Math.min(from.y, to.y), Math.max(from.y, to.y)];
  // To go round all that lies between two nodes would be to cross the whole graph twice.
  const isInGraph = [from, to].every(({ id }) => id.includes("].graph."));
  const passed = isInGraph ? [from, to] : boxes.filter(({ y, kind }) => kind !== "lane" && y >= top && y <= bottom);
  return {
    id: `${from.id} steers ${to.id}`,
    source: from.id,
    target: to.id,
    sourceHandle: "out",
    targetHandle: "in",
    type: "untrusted",
    ariaLabel: `Untrusted data goes from ${from.id} to ${to.id}`,
    markerEnd: { type: MarkerType.ArrowClosed, color: "#d5483a" },
    zIndex: 900,
    data: { clearOf: Math.max(...passed.map(({ x, width }) => x + width)) },
  };
}

/** It goes round the right of whatever lies between its ends, and comes in from above. */
function Untrusted({ sourceX, sourceY, targetX, targetY, markerEnd, data }: EdgeProps): ReactNode {
  const x = Number(data?.clearOf) + 36 + Math.min(40, Math.abs(targetY - sourceY) / 12);
  const y = targetY - 14;
  const path = `M${sourceX},${sourceY} H${x} V${y} H${targetX} V${targetY}`;
  return <BaseEdge path={path} markerEnd={markerEnd} label="untrusted" labelX={x} labelY={(sourceY + y) / 2} />;
}

/** It follows the points that the layout gave it, with the corners rounded. */
function Wire({ data, markerEnd }: EdgeProps): ReactNode {
  const points = data?.points as Point[];
  const path = points.map(({ x, y }, i) => {
    const next = points[i + 1];
    if (i === 0 || !next) return `${i === 0 ? "M" : "L"}${x},${y}`;
    const toward = (other: Point): string => {
      const share = Math.min(0.5, 28 / Math.hypot(other.x - x, other.y - y));
      return `${x + (other.x - x) * share},${y + (other.y - y) * share}`;
    };
    return `L${toward(points[i - 1] as Point)} Q${x},${y} ${toward(next)}`;
  });
  return <BaseEdge path={path.join(" ")} markerEnd={markerEnd} />;
}
