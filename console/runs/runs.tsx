import { Activity } from "lucide-react";
import { memo, type ReactNode } from "react";
import { Link, useSearchParams } from "wouter";
import type { Run } from "../../src/core/run.ts";
import { useMe, useRead } from "../api.ts";
import { Status } from "../parts/badge.tsx";
import { Exact } from "../parts/exact.tsx";
import { counted, dollars, shortId, When } from "../parts/format.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Windowed } from "../parts/windowed.tsx";
import { Charts } from "./charts.tsx";
import "./runs.css";
import { type Filter, useRuns } from "./use-runs.ts";

const STATUSES: Run["status"][] = ["running", "waiting", "succeeded", "failed", "cancelled"];

export default function Runs(): ReactNode {
  const [query, setQuery] = useSearchParams();
  const me = useMe();
  const catalog = useRead("GET /v1/catalog", {});
  const [status, name, principal] = ["status", "name", "principal"].map((key) => query.get(key)?.trim() || undefined);
  const control = (key: string) => ({
    value: query.get(key) ?? "",
    onChange({ target }: { target: { value: string } }): void {
      setQuery({ ...Object.fromEntries(query), [key]: target.value }, { replace: true });
    },
  });
  return (
    <div className="page stack">
      <header className="row">
        <h1 className="grow">Runs</h1>
        <search className="row filters">
          <select aria-label="Status" {...control("status")}>
            <option value="">Any status</option>
            {STATUSES.map((each) => (
              <option key={each}>{each}</option>
            ))}
          </select>
          <input type="search" aria-label="Agent or workflow" placeholder="Name" list="names" {...control("name")} />
          <datalist id="names">
            {catalog.data?.map((entry) => (
              <option key={entry.name} value={entry.name} />
            ))}
          </datalist>
          {me.role !== "user" && (
            <input type="search" aria-label="Principal" placeholder="Principal" {...control("principal")} />
          )}
        </search>
      </header>
      <Charts name={name} principal={principal} />
      <List key={query.toString()} filter={{ status: status as Filter["status"], name, principal }} />
    </div>
  );
}

function List({ filter }: { filter: Filter }): ReactNode {
  const { head, runs, more } = useRuns(filter);
  const isFiltered = Object.values(filter).some(Boolean);
  return (
    <Loaded query={head}>
      {() =>
        runs.length === 0 ? (
          <Empty Icon={Activity} title={isFiltered ? "No run matches" : "There are no runs yet"}>
            {isFiltered ? "A name or a principal must be given in full." : "Runs appear here as they start."}
          </Empty>
        ) : (
          <div className="card flush">
            <Windowed label="Runs" count={runs.length} estimate={46} keyOf={(i) => runs[i]?.id ?? ""} onNearEnd={more}>
              {(i) => <Line run={runs[i] as Run} />}
            </Windowed>
          </div>
        )
      }
    </Loaded>
  );
}

const Line = memo(({ run }: { run: Run }): ReactNode => {
  const { id, name, principal, status, usage, started_at, error, waiting, stalled } = run;
  const gist = error?.message ?? (stalled && `Stalled. ${stalled}`) ?? waiting[0]?.tool ?? shortId(id);
  return (
    <Link className="run-line" href={`/runs/${id}`}>
      <span>
        <Status status={status} />
      </span>
      <span className="clip">
        <strong>{name}</strong>{" "}
        <small>
          <Exact lines text={gist.slice(0, 200)} />
        </small>
      </span>
      <small className="clip">
        <Exact text={principal} />
      </small>
      <small className="figure wide-only">{counted(usage.tool_calls, "call")}</small>
      <small className="figure wide-only">{dollars(usage.cost_usd)}</small>
      <small className="figure">
        <When time={started_at} />
      </small>
    </Link>
  );
});
