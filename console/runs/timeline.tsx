import { memo, type ReactNode, useCallback, useState } from "react";
import { nestingOf, stepOf } from "../../src/core/position.ts";
import { Badge, Status } from "../parts/badge.tsx";
import { Exact, Value } from "../parts/exact.tsx";
import { counted, dollars, elapsed } from "../parts/format.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Notice } from "../parts/states.tsx";
import { Windowed } from "../parts/windowed.tsx";
import { CallRow, type Folding, Questions } from "./call-row.tsx";
import "./runs.css";
import type { Row, RowOf } from "./story.ts";

/** Rows come and go as they are scrolled past, so which of them are open is kept here. */
export function useFolding(): (key: string) => Folding {
  const [open, setOpen] = useState<ReadonlySet<string>>(new Set());
  const toggle = useCallback((key: string) => setOpen((old) => old.symmetricDifference(new Set([key]))), []);
  return (key) => ({ isOpen: open.has(key), toggle });
}

export function Timeline({ rows }: { rows: readonly Row[] }): ReactNode {
  const folding = useFolding();
  const began = rows[0]?.time ?? 0;
  return (
    <div className="card flush">
      <Windowed label="Timeline" count={rows.length} estimate={44} keyOf={(i) => rows[i]?.key ?? ""}>
        {(i) => {
          const row = rows[i] as Row;
          const step = stepAt(rows[i]);
          return <Line row={row} began={began} step={step === stepAt(rows[i - 1]) ? "" : step} {...folding(row.key)} />;
        }}
      </Windowed>
    </div>
  );
}

function stepAt(row: Row | undefined): string {
  return row?.key.startsWith("step ") || row?.key.startsWith("plan/") ? stepOf(row.key.replace(/^plan\//, "")) : "";
}

const Line = memo(
  ({ row, began, step, ...folding }: { row: Row; began: number; step: string } & Folding): ReactNode => (
    <div className="line">
      <small className="figure wide-only">{elapsed(row.time - began)}</small>
      <div
        className={nestingOf(row.key) > 0 ? "nested" : undefined}
        style={{ marginInlineStart: `${Math.min(nestingOf(row.key), 6)}rem` }}
      >
        {step && (
          <p className="eyebrow">
            <Exact text={step.replace(/(^|\/)step /g, "$1").replaceAll("/", " › ")} />
          </p>
        )}
        <Content row={row} {...folding} />
      </div>
    </div>
  ),
);

export function Content({ row, ...folding }: { row: Row } & Folding): ReactNode {
  switch (row.kind) {
    case "start":
      return <Start {...row.started} />;
    case "model":
      return <Reply row={row} />;
    case "call":
      return <CallRow row={row} {...folding} />;
    case "wait":
      return <Questions asked={row.asked} />;
    case "note":
      return (
        <Notice tone={row.isWarning ? "ask" : "plain"}>
          <strong>
            <Exact text={row.title} />
          </strong>
          {row.isWarning ? <Exact lines text={`: ${row.text}`} /> : <Value value={row.text} />}
        </Notice>
      );
    case "end":
      return (
        <p>
          <Status status={row.ended.status} /> {row.ended.by && <Exact text={`by ${row.ended.by}`} />}
        </p>
      );
  }
}

function Start({ principal, via, prompt, inputs, untrusted, attachments = [] }: RowOf<"start">["started"]): ReactNode {
  return (
    <div className="stack tight">
      <small>
        Started by <Exact text={principal + (via ? `, with ${via}` : "")} />{" "}
        {(untrusted.prompt || untrusted.inputs.length > 0) && <Badge tone="bad">untrusted</Badge>}
      </small>
      {prompt && <Value value={prompt} />}
      {Object.keys(inputs).length > 0 && <Value value={inputs} />}
      {attachments.length > 0 && <Exact text={`Attached: ${attachments.map(({ name }) => name).join(", ")}`} />}
    </div>
  );
}

function Reply({ row: { model, text, result, time, isReused, isCut } }: { row: RowOf<"model"> }): ReactNode {
  const { tokens = 0, cost_usd = 0 } = result?.spent ?? {};
  const figures = result
    ? [counted(tokens, "token"), dollars(cost_usd), elapsed(result.time - time)]
    : [isCut ? "cut off" : "writing…"];
  return (
    <div className="stack tight">
      <small>{(isReused ? ["A reused reply"] : [model, ...figures]).join(" · ")}</small>
      {text && <Markdown text={text} />}
      {result && "failure" in result.outcome && (
        <Notice tone="ask">
          <Exact lines text={result.outcome.failure.message} />
        </Notice>
      )}
    </div>
  );
}
