import { FileDiff, Paperclip } from "lucide-react";
import { lazy, type ReactNode, Suspense } from "react";
import { Link } from "wouter";
import { hasEnded, type Run as RunObject } from "../../src/core/run.ts";
import { showSize } from "../../src/core/size.ts";
import { useRead } from "../api.ts";
import { Changes } from "../inbox/changes.tsx";
import { Status } from "../parts/badge.tsx";
import { Exact, Value } from "../parts/exact.tsx";
import { counted, dollars, elapsed, shortId, When } from "../parts/format.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Empty, Failure, Loaded, Loading, Notice } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { useTabs } from "../parts/tabs.tsx";
import { Actions } from "./actions.tsx";
import { OpenWaits } from "./open-waits.tsx";
import { Timeline } from "./timeline.tsx";
import { type Told, useStory } from "./use-story.ts";

const Steps = lazy(() => import("./steps.tsx"));

export default function Run({ id }: { id: string }): ReactNode {
  const query = useRead("GET /v1/runs/:id", { id }, { live: ({ status }) => !hasEnded(status) });
  return <Loaded query={query}>{(run) => <Page run={run} />}</Loaded>;
}

function Page({ run }: { run: RunObject }): ReactNode {
  const { id, name, status, principal, started_at, usage, follows, erased_at } = run;
  const { rows, error } = useStory(run);
  const [tabs, tab] = useTabs(["Timeline", "Steps", "Changes", "Artifacts"]);
  const took = rows?.at(-1)?.kind === "end" ? [elapsed((rows.at(-1)?.time ?? 0) - Date.parse(started_at))] : [];
  const figures = [
    ...took,
    counted(usage.turns, "turn"),
    counted(usage.tool_calls, "call"),
    counted(usage.tokens, "token"),
  ];
  return (
    <div className="page stack">
      <header className="stack tight">
        <div className="row">
          <h1>{name}</h1>
          <span className="grow">
            <Status status={status} />
          </span>
          {!erased_at && <Actions run={run} rows={rows ?? []} />}
        </div>
        <small>
          <code>{id}</code> for <Exact text={principal} /> · <When time={started_at} /> ·{" "}
          {[...figures, dollars(usage.cost_usd)].join(" · ")}
          {follows && (
            <>
              {" "}
              · follows <Link href={`/runs/${follows}`}>{shortId(follows)}</Link>
            </>
          )}
        </small>
      </header>
      <OpenWaits run={run} />
      <Outcome {...run} />
      {erased_at ? (
        <Empty title="This run has been erased">Only its figures, and its place in the audit chain, are left.</Empty>
      ) : (
        <>
          {tabs}
          {tab === "Timeline" && <Events rows={rows} error={error} />}
          <Suspense fallback={<Loading />}>{tab === "Steps" && <Steps run={run} />}</Suspense>
          {tab === "Changes" && <StagedChanges id={id} />}
          {tab === "Artifacts" && <Artifacts run={run} />}
        </>
      )}
    </div>
  );
}

function Outcome({ output, error, held, stalled }: RunObject): ReactNode {
  return (
    <>
      {stalled && <Notice tone="ask">This run is stalled. {stalled}</Notice>}
      {error && (
        <Notice tone="bad">
          <Exact lines text={error.message} />
        </Notice>
      )}
      {output !== null && (
        <section className="card stack tight">
          <h2 className="eyebrow">Output</h2>
          {typeof output === "string" ? <Markdown text={output} /> : <Value value={output} />}
        </section>
      )}
      {held && <Notice tone="plain">This was a dry run, which held back {counted(held.length, "act")}.</Notice>}
    </>
  );
}

function Events({ rows, error }: Told): ReactNode {
  if (error) return <Failure error={error} retry={() => location.reload()} />;
  return rows ? <Timeline rows={rows} /> : <Loading />;
}

function StagedChanges({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useRead("GET /v1/runs/:id/diff", { id }, { isCostly: true })}>
      {(diff) =>
        diff.changes.length > 0 ? (
          <Changes diff={diff} />
        ) : (
          <Empty Icon={FileDiff} title="This run has changed no file" />
        )
      }
    </Loaded>
  );
}

function Artifacts({ run: { id, status } }: { run: RunObject }): ReactNode {
  return (
    <Loaded query={useRead("GET /v1/runs/:id/artifacts", { id }, { live: !hasEnded(status) })}>
      {(artifacts) =>
        artifacts.length === 0 ? (
          <Empty Icon={Paperclip} title="This run has no artifacts">
            Attachments, files from tools and large results are kept here.
          </Empty>
        ) : (
          <Table
            rows={artifacts}
            keyOf={(artifact) => artifact.id + artifact.at}
            columns={{
              artifact: (artifact) => (
                <a href={`/v1/runs/${id}/artifacts/${artifact.id}`} download={artifact.id}>
                  {shortId(artifact.id)}
                </a>
              ),
              type: ({ media_type }) => <Exact text={media_type} />,
              size: ({ size }) => showSize(size),
              from: ({ at }) => <Exact text={at} />,
            }}
          />
        )
      }
    </Loaded>
  );
}
