import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import type { SketchedList } from "../../src/config/sketch.ts";
import { APPLY } from "../../src/core/change.ts";
import { hasEnded, type Run } from "../../src/core/run.ts";
import { api, useChange, useMe, useRead } from "../api.ts";
import { Confirmed, Dialog } from "../parts/dialog.tsx";
import { Exact } from "../parts/exact.tsx";
import { counted } from "../parts/format.tsx";
import { Loaded, Notice, Refusal } from "../parts/states.tsx";
import type { Row } from "./story.ts";

export function Actions({ run, rows }: { run: Run; rows: readonly Row[] }): ReactNode {
  const { id, status, conversation, principal } = run;
  const me = useMe();
  const [opened, setOpened] = useState<"retry" | "compensate">();
  const [undone, setUndone] = useState<number>();
  const resume = useChange(() => api.call("POST /v1/runs/:id/resume", { id }));
  const done = rows.flatMap((row) => (row.kind === "call" && row.result?.outcome.status === "ok" ? [row] : []));
  const mayFollow = hasEnded(status) && !conversation;
  const hasActed = mayFollow && done.some(({ intent, key }) => intent?.effect === "act" && !key.includes("/undo/"));
  const { outline } = useRead("GET /v1/runs/:id/steps", { id }, { enabled: hasActed, isCostly: true }).data ?? {};
  const isStopped = useRead("GET /v1/stop", {}, { live: true }).data?.stopped;
  if (me.role !== "operator" && me.principal !== principal) return null;
  const isHalted = rows.some((row) => row.key === "stop" && row.kind === "wait" && !row.asked.at(-1)?.closed);
  const close = (): void => setOpened(undefined);
  return (
    <>
      {isHalted && (
        <button
          type="button"
          disabled={isStopped || resume.isPending}
          title={isStopped ? "The stop switch is on. An operator must release it first." : undefined}
          onClick={() => resume.mutate()}
        >
          Resume
        </button>
      )}
      {mayFollow && (
        <button type="button" onClick={() => setOpened("retry")}>
          Retry…
        </button>
      )}
      {hasActed && outline && hasUndo(outline) && (
        <button type="button" onClick={() => setOpened("compensate")}>
          Undo its steps…
        </button>
      )}
      {me.role === "operator" && undone === undefined && done.some(({ requested }) => requested.tool === APPLY) && (
        <Confirmed
          verb="Undo its changes"
          title="Put the files back?"
          act={() => api.call("POST /v1/runs/:id/undo", { id }).then(({ length }) => setUndone(length))}
        >
          Each file that this run changed goes back to what it was. Nothing is touched if one has been edited since.
        </Confirmed>
      )}
      {undone !== undefined && <Notice tone="good">Put back {counted(undone, "path")}.</Notice>}
      {!hasEnded(status) && (
        <Confirmed verb="Cancel the run" title="Cancel this run?" act={() => api.cancel(id)}>
          Its calls are aborted and its children ended. What it has done already stays done.
        </Confirmed>
      )}
      <Refusal error={resume.error} />
      {opened === "retry" && <Retry run={run} onClose={close} />}
      {opened === "compensate" && <Compensate run={run} onClose={close} />}
    </>
  );
}

type Following = { run: Run; onClose(): void };

function Retry({ run: { id }, onClose }: Following): ReactNode {
  const [from, setFrom] = useState<string>();
  const [, navigate] = useLocation();
  const { outline } = useRead("GET /v1/runs/:id/steps", { id }).data ?? {};
  const ids = outline?.steps[0]?.key.startsWith("step ") ? [...new Set(idsIn(outline))] : [];
  const plan = useQuery({
    queryKey: ["retry", id, from],
    queryFn: () => api.call("POST /v1/runs/:id/retry/plan", { id, from }),
    meta: { isCostly: true },
  });
  const retry = useChange(
    () => api.call("POST /v1/runs/:id/retry", { id, from }),
    (next) => navigate(`/runs/${next.id}`),
  );
  return (
    <Dialog title="Retry this run" verb="Retry" change={retry} isReady={plan.isSuccess} onClose={onClose}>
      {ids.length > 0 && (
        <label className="field">
          From the step
          <select value={from ?? ""} onChange={({ target }) => setFrom(target.value || undefined)}>
            <option value="">The first that did not finish</option>
            {ids.map((each) => (
              <option key={each}>{each}</option>
            ))}
          </select>
        </label>
      )}
      <Refusal error={plan.error} />
      {plan.data && (
        <>
          <p>A new run reuses {counted(plan.data.reuse.length, "finished step")}, and runs the rest.</p>
          <Acts acts={plan.data.acts}>These were sent already. A person is asked before any is repeated:</Acts>
        </>
      )}
    </Dialog>
  );
}

function Compensate({ run: { id }, onClose }: Following): ReactNode {
  const [, navigate] = useLocation();
  const plan = useQuery({
    queryKey: ["compensate", id],
    queryFn: () => api.call("POST /v1/runs/:id/compensate/plan", { id }),
    meta: { isCostly: true },
  });
  const undo = useChange(
    () => api.call("POST /v1/runs/:id/compensate", { id }),
    (next) => navigate(`/runs/${next.id}`),
  );
  return (
    <Dialog title="Undo this run's steps" verb="Undo" change={undo} isReady={plan.isSuccess} onClose={onClose}>
      <Loaded query={plan}>
        {({ undo, left }) => (
          <>
            <p>A new run takes the undo of each of these, in this order:</p>
            <ol>
              {undo.map(({ of, steps }) => (
                <li key={of}>
                  <Exact text={`${of}: ${steps.join(", ")}`} />
                </li>
              ))}
            </ol>
            <Acts acts={left}>No undo covers these:</Acts>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function Acts({ acts, children }: { acts: readonly { at: string; tool: string }[]; children: ReactNode }): ReactNode {
  if (acts.length === 0) return null;
  return (
    <Notice tone="ask">
      {children}
      <ul>
        {acts.map(({ at, tool }) => (
          <li key={at}>
            <Exact text={`${tool} (${at})`} />
          </li>
        ))}
      </ul>
    </Notice>
  );
}

function idsIn({ steps }: SketchedList): string[] {
  return steps.flatMap(({ id, nests }) => [...(id ? [id] : []), ...nests.flatMap(idsIn)]);
}

/** That of a child workflow is not in the outline, so it may have one. */
function hasUndo({ path, steps }: SketchedList): boolean {
  return path.at(-1) === "undo" || steps.some(({ kind, nests }) => kind === "workflow" || nests.some(hasUndo));
}
