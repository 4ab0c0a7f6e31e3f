import type { ReactNode } from "react";
import { KINDS } from "../../src/config/nests.ts";
import type { Kind } from "../../src/config/steps.ts";
import type { JsonObject, Path } from "../../src/core/json.ts";
import type { Palette } from "../../src/runtime/editor/palette.ts";
import { DRAGGED_KIND } from "../canvas/canvas.tsx";
import { ICONS } from "../canvas/kinds.ts";
import { stepSchema } from "./fields.tsx";

interface KindsProps {
  palette: Palette;
  isDisabled: boolean;
  onChoose(kind: Kind): void;
}

/** The kinds of step, to press or to drag onto the canvas. */
export function Kinds({ palette, isDisabled, onChoose }: KindsProps): ReactNode {
  return (
    <fieldset className="kinds" aria-label="Add a step" disabled={isDisabled}>
      {KINDS.map((kind) => {
        const Icon = ICONS[kind];
        return (
          <button
            type="button"
            key={kind}
            title={String(stepSchema(palette, kind).description)}
            draggable
            onDragStart={({ dataTransfer }) => dataTransfer.setData(DRAGGED_KIND, kind)}
            onClick={() => onChoose(kind)}
          >
            <Icon size={15} /> {kind}
          </button>
        );
      })}
    </fieldset>
  );
}

export function blankStep(kind: Kind, { tools, agents, workflows }: Palette, text: string, at: Path): JsonObject {
  const isInNode = at.some((key, i) => key === "graph" && at[i + 1] === "nodes");
  const blanks: Record<Kind, JsonObject> = {
    tool: { tool: tools[0]?.name ?? "" },
    agent: { agent: agents[0]?.name ?? { instructions: "" }, ...(isInNode ? { messages: "inbox" } : { prompt: "" }) },
    value: { value: "" },
    ask: { ask: "" },
    wait: { wait: "1m" },
    switch: { switch: "", cases: {}, default: [] },
    foreach: { foreach: "", steps: [] },
    loop: { loop: 3, steps: [] },
    parallel: { parallel: { a: [], b: [] } },
    workflow: { workflow: workflows[0]?.name ?? "" },
    graph: { graph: { start: [], nodes: {} } },
    fail: { fail: "" },
  };
  let number = 1;
  while (text.includes(`${kind}${number}`)) number++;
  return { id: `${kind}${number}`, ...blanks[kind] };
}
