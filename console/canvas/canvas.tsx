import {
  Background,
  Controls,
  type Edge,
  MarkerType,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  useViewportStore,
  type XYPosition,
} from "@xyflow/react";
import "@xyflow/react/dist/base.css";
import { type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import type { Sketch, SketchedList } from "../../src/config/sketch.ts";
import type { Kind } from "../../src/config/steps.ts";
import { showPath } from "../../src/core/fields.ts";
import type { Path } from "../../src/core/json.ts";
import { type Drawn, EDGE_TYPES, type Mark, NODE_TYPES } from "./boxes.tsx";
import "./canvas.css";
import { type Box, idOf, layOut, pathOf } from "./layout.ts";

export type { Mark };

/** The type under which a kind of step is dragged onto the canvas. */
export const DRAGGED_KIND = "application/x-cordon-step";

export interface Editing {
  /** The id of a box. */
  chosen: string | undefined;
  choose(box: Box): void;
  insert(kind: Kind, at: Path): void;
  move(from: Path, to: Path): void;
  /** Adds an edge between two nodes of the graph at this path. */
  join(graph: Path, from: string, to: string): void;
}

interface CanvasProps {
  outline: SketchedList;
  marksOf(step: Sketch): Mark[];
  /** Between paths, as the check shows them. */
  untrusted?: readonly (readonly [from: string, to: string])[];
  editing?: Editing;
}

type Pointing = MouseEvent | TouchEvent | React.DragEvent;

/** How near to a slot something must be dropped. */
const REACH = 140;
const FIT = { maxZoom: 1, minZoom: 0.5, padding: { x: "48px", y: "20px" } } as const;

export function Canvas(props: CanvasProps): ReactNode {
  return (
    <ReactFlowProvider>
      <Flow {...props} />
    </ReactFlowProvider>
  );
}

function Flow({ outline, marksOf, untrusted = [], editing }: CanvasProps): ReactNode {
  const [{ boxes, links, wires }, flow] = [useMemo(() => layOut(outline), [outline]), useReactFlow()];
  const [dragged, setDragged] = useState<{ id: string; position: XYPosition }>();
  const [aim, setAim] = useState<Box & { kind: "slot" }>();

  const height = useViewportStore((viewport) => viewport.height);
  // A graph that is too tall to be read whole is shown from its top.
  const top = boxes.filter((box) => box.y + box.height < (height - 60) / FIT.minZoom);
  const isTall = boxes.some((box) => box.kind === "node" && !top.includes(box));
  const fit = isTall ? { ...FIT, nodes: top.filter(({ kind }) => kind !== "slot") } : FIT;
  const isSteered = useRef(false);
  const room = useViewportStore(({ width, height }) => `${width} ${height}`);
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is fitted again when either changes, until someone moves it.
  useEffect(() => void (isSteered.current || flow.fitView(fit)), [flow, room, boxes.length]);

  const pointOf = (event: Pointing): XYPosition => {
    const { clientX = 0, clientY = 0 } = ("changedTouches" in event ? event.changedTouches[0] : event) ?? {};
    return flow.screenToFlowPosition({ x: clientX, y: clientY });
  };
  const slotUnder = (event: Pointing, moved?: string): typeof aim => {
    const { x, y } = pointOf(event);
    const distance = (box: Box): number => Math.hypot((box.x - x) / 2, box.y - y);
    // A step cannot go inside itself.
    const slots = boxes.flatMap((box) => (box.kind === "slot" && !box.id.startsWith(`before ${moved}.`) ? [box] : []));
    return slots.filter((box) => distance(box) < REACH).sort((a, b) => distance(a) - distance(b))[0];
  };

  const join = (from: Box | undefined, { x, y }: XYPosition): void => {
    if (from?.kind !== "node") return;
    const graph = from.node.path.slice(0, -2);
    const to = boxes.find(
      (box) =>
        box.kind === "node" &&
        idOf(box.node.path.slice(0, -2)) === idOf(graph) &&
        x >= box.x &&
        x <= box.x + box.width &&
        y >= box.y &&
        y <= box.y + box.height,
    );
    if (to?.kind === "node") editing?.join(graph, from.node.name, to.node.name);
  };
  // A node is in the state of the last of its steps to have one.
  const marksOfBox = (box: Box): Mark[] =>
    box.kind === "node" ? box.steps.toReversed().flatMap(marksOf) : box.kind === "step" ? marksOf(box.step) : [];

  const nodes = boxes
    .filter(({ kind }) => editing || kind !== "slot")
    .map((box): Drawn => {
      const { id, kind, x, y, width, height, depth } = box;
      const isChosen = id === (aim?.id ?? editing?.chosen);
      return {
        ...{ id, width, height, type: kind, measured: { width, height } },
        position: dragged?.id === id ? dragged.position : { x, y },
        zIndex: dragged?.id === id ? 1000 : depth + (kind === "slot" ? 2 : 1),
        draggable: editing !== undefined && kind === "step",
        dragHandle: ".head",
        style: { pointerEvents: kind === "lane" ? "none" : "all" },
        data: {
          box,
          isChosen,
          marks: marksOfBox(box),
          choose: editing && (() => editing.choose(box)),
        },
      };
    });
  const byId = new Map(boxes.map((box) => [box.id, box]));
  const byPath = new Map(
    boxes.flatMap((box) => (box.kind === "slot" ? [] : [[showPath(pathOf(box) ?? [box.id]), box]])),
  );
  const edges = [
    ...wires.map(
      ({ edge, source, target, points, depth }): Edge => ({
        ...{ id: idOf(edge.path), source, target, sourceHandle: "bottom", targetHandle: "top", type: "wire" },
        className: `${edge.wakes ? "" : "quiet"} ${idOf(edge.path) === editing?.chosen ? "picked" : ""}`,
        ariaLabel: `${edge.from} ${edge.wakes ? "wakes" : "does not wake"} ${edge.to}`,
        markerEnd: { type: MarkerType.ArrowClosed, color: "var(--muted)" },
        zIndex: depth + 1,
        data: { points },
      }),
    ),
    ...links.map(
      ([source, target]): Edge => ({
        ...{
          id: `${source} to ${target}`,
          source,
          target,
          sourceHandle: "bottom",
          targetHandle: "top",
          type: "straight",
        },
        zIndex: byId.get(source)?.depth,
      }),
    ),
    ...untrusted.flatMap(([source, target]) => {
      const [from, to] = [byPath.get(source), byPath.get(target)];
      return from && to ? [untrustedEdge(from, to, boxes)] : [];
    }),
  ];

  return (
    <ReactFlow<Drawn>
      {...{ nodes, edges, nodeTypes: NODE_TYPES, edgeTypes: EDGE_TYPES, fitViewOptions: fit }}
      fitView
      panOnScroll
      onMove={(event) => {
        isSteered.current ||= Boolean(event);
      }}
      minZoom={0.1}
      zIndexMode="manual"
      nodesFocusable={false}
      edgesFocusable={false}
      elementsSelectable={false}
      nodeDragThreshold={4}
      onNodeDrag={(event, { id, position }) => {
        setDragged({ id, position });
        setAim(slotUnder(event, id));
      }}
      onNodeDragStop={(event, { id, data: { box } }) => {
        const slot = slotUnder(event, id);
        if (slot && box.kind === "step") editing?.move(box.step.path, slot.path);
        setDragged(undefined);
        setAim(undefined);
      }}
      connectOnClick={false}
      connectionDragThreshold={12}
      connectionLineContainerStyle={{ zIndex: 1001 }}
      onConnectEnd={(event, { fromNode }) => join(byId.get(fromNode?.id ?? ""), pointOf(event))}
      onEdgeClick={(_, { id }) => byId.has(id) && editing?.choose(byId.get(id) as Box)}
      onDragOver={(event) => {
        if (!editing || !event.dataTransfer.types.includes(DRAGGED_KIND)) return;
        event.preventDefault();
        setAim(slotUnder(event));
      }}
      onDragLeave={() => setAim(undefined)}
      onDrop={(event) => {
        const slot = slotUnder(event);
        if (slot) editing?.insert(event.dataTransfer.getData(DRAGGED_KIND) as Kind, slot.path);
        setAim(undefined);
      }}
    >
      <Background gap={20} />
      <Controls showInteractive={false} fitViewOptions={{ ...FIT, minZoom: 0.1 }} />
    </ReactFlow>
  );
}

function untrustedEdge(from: Box, to: Box, boxes: readonly Box[]): Edge {
  const [top, bottom] = [Math.min(from.y, to.y), Math.max(from.y, to.y)];
  // To go round all that lies between two nodes would be to cross the whole graph twice.
  const isInGraph = [from, to].every(({ id }) => id.includes("].graph."));
  const passed = isInGraph ? [from, to] : boxes.filter(({ y, kind }) => kind !== "lane" && y >= top && y <= bottom);
  return {
    ...{ id: `${from.id} steers ${to.id}`, source: from.id, target: to.id, sourceHandle: "out", targetHandle: "in" },
    type: "untrusted",
    ariaLabel: `Untrusted data goes from ${from.id} to ${to.id}`,
    markerEnd: { type: MarkerType.ArrowClosed, color: "#d5483a" },
    zIndex: 900,
    data: { clearOf: Math.max(...passed.map(({ x, width }) => x + width)) },
  };
}
