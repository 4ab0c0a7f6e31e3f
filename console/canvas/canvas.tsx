import {
  Background,
  Controls,
  type FitViewOptions,
  type OnMove,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  useViewportStore,
  type XYPosition,
} from "@xyflow/react";
import "@xyflow/react/dist/base.css";
import { type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import type { Sketch, SketchedList, SketchedNode } from "../../src/config/sketch.ts";
import type { Kind } from "../../src/config/steps.ts";
import type { Path } from "../../src/core/json.ts";
import { type Drawn, type Mark, NODE_TYPES } from "./boxes.tsx";
import "./canvas.css";
import { EDGE_TYPES, edgesOf } from "./edges.tsx";
import { type Box, idOf, layOut } from "./layout.ts";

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

type Slot = Box & { kind: "slot" };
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
  const layout = useMemo(() => layOut(outline), [outline]);
  const { boxes } = layout;
  const flow = useReactFlow();
  const { fit, onMove } = useFit(boxes);
  const [dragged, setDragged] = useState<{ id: string; position: XYPosition }>();
  const [aim, setAim] = useState<Slot>();

  const pointOf = (event: Pointing): XYPosition => {
    const { clientX = 0, clientY = 0 } = ("changedTouches" in event ? event.changedTouches[0] : event) ?? {};
    return flow.screenToFlowPosition({ x: clientX, y: clientY });
  };
  const slotUnder = (event: Pointing, moved?: string): Slot | undefined => slotNear(boxes, pointOf(event), moved);
  const join = (from: Box | undefined, point: XYPosition): void => {
    if (from?.kind !== "node") return;
    const graph = from.node.path.slice(0, -2);
    const to = nodeAt(boxes, graph, point);
    if (to) editing?.join(graph, from.node.name, to.name);
  };
  const marksOfBox = (box: Box): Mark[] => {
    // A node is in the state of the last of its steps to have one.
    if (box.kind === "node") return box.steps.toReversed().flatMap(marksOf);
    return box.kind === "step" ? marksOf(box.step) : [];
  };

  const nodes = boxes
    .filter(({ kind }) => editing || kind !== "slot")
    .map((box): Drawn => {
      const { id, kind, x, y, width, height, depth } = box;
      const isChosen = id === (aim?.id ?? editing?.chosen);
      return {
        id,
        width,
        height,
        type: kind,
        measured: { width, height },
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
  const edges = edgesOf(layout, untrusted, editing?.chosen);

  return (
    <ReactFlow<Drawn>
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      fitViewOptions={fit}
      fitView
      panOnScroll
      onMove={onMove}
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

/** Keeps the drawing fitted to its room, until someone moves it. */
function useFit(boxes: readonly Box[]): { fit: FitViewOptions<Drawn>; onMove: OnMove } {
  const flow = useReactFlow();
  const height = useViewportStore((viewport) => viewport.height);
  // A graph that is too tall to be read whole is shown from its top.
  const top = boxes.filter((box) => box.y + box.height < (height - 60) / FIT.minZoom);
  const isTall = boxes.some((box) => box.kind === "node" && !top.includes(box));
  const fit = isTall ? { ...FIT, nodes: top.filter(({ kind }) => kind !== "slot") } : FIT;
  const wasMoved = useRef(false);
  const room = useViewportStore(({ width, height }) => `${width} ${height}`);
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is fitted again when either changes.
  useEffect(() => void (wasMoved.current || flow.fitView(fit)), [flow, room, boxes.length]);
  const onMove: OnMove = (event) => {
    wasMoved.current ||= Boolean(event);
  };
  return { fit, onMove };
}

/** A step that is being `moved` cannot go inside itself. */
function slotNear(boxes: readonly Box[], { x, y }: XYPosition, moved?: string): Slot | undefined {
  const distance = (box: Box): number => Math.hypot((box.x - x) / 2, box.y - y);
  return boxes
    .filter((box) => box.kind === "slot")
    .filter((slot) => !slot.id.startsWith(`before ${moved}.`) && distance(slot) < REACH)
    .sort((a, b) => distance(a) - distance(b))[0];
}

function nodeAt(boxes: readonly Box[], graph: Path, { x, y }: XYPosition): SketchedNode | undefined {
  return boxes
    .filter((box) => box.kind === "node")
    .filter(({ node }) => idOf(node.path.slice(0, -2)) === idOf(graph))
    .find((box) => x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height)?.node;
}
