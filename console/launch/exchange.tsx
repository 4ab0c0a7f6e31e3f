import { Paperclip } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { isSpokenAloud, nestingOf } from "../../src/core/position.ts";
import type { Run } from "../../src/core/run.ts";
import { Exact } from "../parts/exact.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Notice, Refusal } from "../parts/states.tsx";
import { OpenWaits } from "../runs/open-waits.tsx";
import type { Row } from "../runs/story.ts";
import { Content, useFolding } from "../runs/timeline.tsx";
import { useStory } from "../runs/use-story.ts";

/** One message, and all that the agent did about it. */
export function Exchange({ run }: { run: Run }): ReactNode {
  const { rows = [], error } = useStory(run);
  const folding = useFolding();
  const shown = (row: Row): ReactNode => {
    if (row.kind === "start") {
      return (
        <div key={row.key} className="said">
          <Exact lines text={row.started.prompt} />
          {row.started.attachments?.map(({ name, file }) => (
            <small key={name + file.id} className="row">
              <Paperclip size={13} /> <Exact text={name} />
            </small>
          ))}
        </div>
      );
    }
    if (row.kind === "model") return row.text && isSpokenAloud(row.key) && <Markdown key={row.key} text={row.text} />;
    return row.kind !== "end" && nestingOf(row.key) === 0 && <Content key={row.key} row={row} {...folding(row.key)} />;
  };
  return (
    <article className="stack tight">
      {rows.map(shown)}
      <OpenWaits run={run} />
      <Refusal error={error ?? null} />
      {run.error && (
        <Notice tone="bad">
          <Exact lines text={run.error.message} />
        </Notice>
      )}
      <small className="row" role="status">
        {run.status === "running" && <span className="spinner" />}
        <Link href={`/runs/${run.id}`}>{run.erased_at ? "Erased" : (WORDS[run.status] ?? "Details")}</Link>
      </small>
    </article>
  );
}

const WORDS: Partial<Record<Run["status"], string>> = { running: "Working…", waiting: "Waiting", cancelled: "Stopped" };
