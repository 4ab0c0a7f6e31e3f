/** How each kind of box, and the way that untrusted data takes, is drawn. */
import { BaseEdge, type EdgeProps, Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { CircleHelp, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Badge, type Tone } from "../parts/badge.tsx";
import { Exact } from "../parts/exact.tsx";
import type { Point } from "./arrange.ts";
import { ICONS } from "./kinds.ts";
import type { Box } from "./layout.ts";

export interface Mark {
  tone: Tone;
  text: string;
}

export type Drawn<Kind extends Box["kind"] = Box["kind"]> = Node<{
  box: Box & { kind: Kind };
  marks: Mark[];
  isChosen: boolean;
  /** Absent where nothing can be chosen. */
  choose?(): void;
}>;

function Handles(): ReactNode {
  return (
    <>
      <Handle id="top" type="target" position={Position.Top} isConnectable={false} />
      <Handle id="bottom" type="source" position={Position.Bottom} isConnectable={false} />
      <Handle id="in" type="target" position={Position.Top} className="aside" isConnectable={false} />
      <Handle id="out" type="source" position={Position.Right} isConnectable={false} />
    </>
  );
}

function Step({ data: { box, marks, isChosen, choose } }: NodeProps<Drawn<"step">>): ReactNode {
  const { kind, id, runs, modifiers } = box.step;
  const [Icon, Head] = [kind ? ICONS[kind] : CircleHelp, choose ? ("button" as const) : ("div" as const)];
  const what = [kind === "tool" ? "" : (kind ?? "unknown"), runs].filter(Boolean).join(" ");
  return (
    <div className={`step ${marks[0]?.tone ?? ""} ${isChosen ? "chosen" : ""}`}>
      <Head className="head" {...(choose && { type: "button", "aria-pressed": isChosen, onClick: choose })}>
        <Icon size={18} />
        <strong className="clip">
          <Exact text={id ?? what} />
        </strong>
        <span className="marks">
          <small className="clip">
            <Exact text={[id ? what : kind === "tool" ? kind : "", ...modifiers].filter(Boolean).join(" · ")} />
          </small>
          {marks.slice(0, 2).map(({ tone, text }) => (
            <Badge key={text} tone={tone}>
              {text}
            </Badge>
          ))}
        </span>
      </Head>
      <Handles />
    </div>
  );
}

function GraphNode({ data: { box, marks, isChosen, choose } }: NodeProps<Drawn<"node">>): ReactNode {
  const [{ name, isStart, isEnd }, Head] = [box.node, choose ? ("button" as const) : ("div" as const)];
  return (
    <div className={`node ${marks[0]?.tone ?? ""} ${isChosen ? "chosen" : ""}`}>
      <Head
        className="head"
        title={name}
        {...(choose && { type: "button", "aria-pressed": isChosen, onClick: choose })}
      >
        <span className="name">
          <strong className="clip">
            <Exact text={name} />
          </strong>
          {isStart && <span className="role">start</span>}
          {isEnd && <span className="role">end</span>}
        </span>
      </Head>
      <Handles />
      {choose && (
        <Handle id="plug" type="source" position={Position.Bottom} className="plug" title="Drag to another node" />
      )}
    </div>
  );
}

/** What lies on an edge: its condition and its steps, or in the editor at least a dot to press. */
function EdgeLabel({ data: { box, isChosen, choose } }: NodeProps<Drawn<"edge">>): ReactNode {
  const [{ from, to, condition }, Head] = [box.edge, choose ? ("button" as const) : ("div" as const)];
  const [label, look] = [
    `The edge from ${from} to ${to}`,
    box.hasSteps ? "long" : condition === undefined ? "dot" : "",
  ];
  return (
    <div className={`edge ${look} ${isChosen ? "chosen" : ""}`}>
      <Head
        className="head"
        title={condition ?? label}
        {...(choose && { type: "button", "aria-label": label, "aria-pressed": isChosen, onClick: choose })}
      >
        <code>
          <Exact text={condition?.replace(/\s*\n\s*/g, " ") ?? (box.hasSteps ? "always" : "")} />
        </code>
      </Head>
      <Handles />
    </div>
  );
}

function Terminal({ data: { box, isChosen, choose } }: NodeProps<Drawn<"terminal">>): ReactNode {
  return (
    <div className={`terminal ${isChosen ? "chosen" : ""}`}>
      {choose ? (
        <button type="button" className="head" onClick={choose}>
          {box.label}
        </button>
      ) : (
        box.label
      )}
      <Handles />
    </div>
  );
}

function Lane({ data: { box } }: NodeProps<Drawn<"lane">>): ReactNode {
  return (
    <small className="lane clip">
      <Exact text={box.label} />
    </small>
  );
}

function Slot({ data: { box, isChosen, choose } }: NodeProps<Drawn<"slot">>): ReactNode {
  return (
    <button
      type="button"
      className={`slot ${isChosen ? "chosen" : ""}`}
      aria-label={`Add a step at ${box.id.replace("before ", "")}`}
      onClick={choose}
    >
      <Plus size={14} />
    </button>
  );
}

/** It goes round the right of whatever lies between its ends, and comes in from above. */
function Untrusted({ sourceX, sourceY, targetX, targetY, markerEnd, data }: EdgeProps): ReactNode {
  const [x, y] = [Number(data?.clearOf) + 36 + Math.min(40, Math.abs(targetY - sourceY) / 12), targetY - 14];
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

export const NODE_TYPES = { step: Step, terminal: Terminal, lane: Lane, slot: Slot, node: GraphNode, edge: EdgeLabel };
export const EDGE_TYPES = { untrusted: Untrusted, wire: Wire };
