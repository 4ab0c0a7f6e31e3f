import { Download, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { api, useChange, useRead } from "../api.ts";
import { Exact } from "../parts/exact.tsx";
import { Empty, Loaded, Notice, Refusal } from "../parts/states.tsx";
import { Outline } from "./outline.tsx";
import "./score.css";

export default function Score(): ReactNode {
  const score = useRead("GET /v1/score", {}, { live: ({ drilling }) => drilling !== undefined });
  const start = useChange(() => api.call("POST /v1/score", {}));
  const { drilling, failure, outline } = score.data ?? {};
  const isBusy = start.isPending || drilling !== undefined;
  return (
    <div className="page narrow stack score">
      <header className="row">
        <h1 className="grow">Score</h1>
        {outline && (
          <a className="button" href="/v1/score/page" download="cordon-score.html">
            <Download size={15} /> Download
          </a>
        )}
        <button type="button" className="primary" disabled={isBusy} onClick={() => start.mutate()}>
          {outline ? "Assess again" : "Assess"}
        </button>
      </header>
      <Refusal error={start.error} />
      {failure !== undefined && (
        <div className="notice bad" role="alert">
          <Exact lines text={failure} />
        </div>
      )}
      {drilling !== undefined && (
        <Notice tone="busy">
          <p className="row" role="status">
            <span className="spinner" />
            <Exact text={`Drilling ${drilling}…`} />
          </p>
        </Notice>
      )}
      <Loaded query={score}>
        {() =>
          outline ? (
            <Outline blocks={outline} />
          ) : (
            <Empty Icon={ShieldCheck} title="This configuration has no score yet">
              Assessing plays a hijacked model against your rules, with no real tool or model. It keeps the server busy
              for some seconds, or up to a minute.
            </Empty>
          )
        }
      </Loaded>
    </div>
  );
}
