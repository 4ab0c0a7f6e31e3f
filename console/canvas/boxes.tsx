/** How each kind of box is drawn. */
import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { CircleHelp, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Badge, type Tone } from "../parts/badge.tsx";
import { Exact } from "../parts/exact.tsx";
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

interface HeadProps extends Pick<Drawn["data"], "isChosen" | "choose"> {
  title?: string;
  label?: string;
  children: ReactNode;
}

/** The part of a box that is pressed to choose it, where it can be chosen. */
function Head({ isChosen, choose, title, label, children }: HeadProps): ReactNode {
  const Tag = choose ? "button" : "div";
  const pressable = choose && {
    type: "button" as const,
    "aria-label": label,
    "aria-pressed": isChosen,
    onClick: choose,
  };
  return (
    <Tag className="head" title={title} {...pressable}>
      {children}
    </Tag>
  );
}

function Step({ data: { box, marks, isChosen, choose } }: NodeProps<Drawn<"step">>): ReactNode {
  const { kind, id, runs, modifiers } = box.step;
  const Icon = kind ? ICONS[kind] : CircleHelp;
  const what = [kind === "tool" ? "" : (kind ?? "unknown"), runs].filter(Boolean).join(" ");
  return (
    <div className={`step ${marks[0]?.tone ?? ""} ${isChosen ? "chosen" : ""}`}>
      <Head isChosen={isChosen} choose={choose}>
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
  const { name, isStart, isEnd } = box.node;
  return (
    <div className={`node ${marks[0]?.tone ?? ""} ${isChosen ? "chosen" : ""}`}>
      <Head isChosen={isChosen} choose={choose} title={name}>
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
  const { from, to, condition } = box.edge;
  const label = `The edge from ${from} to ${to}`;
  const look = box.hasSteps ? "long" : condition === undefined ? "dot" : "";
  return (
    <div className={`edge ${look} ${isChosen ? "chosen" : ""}`}>
      <Head isChosen={isChosen} choose={choose} title={condition ?? label} label={label}>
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

export const NODE_TYPES = { step: Step, terminal: Terminal, lane: Lane, slot: Slot, node: GraphNode, edge: EdgeLabel };
