import type { ReactNode } from "react";
import { api, useChange, useMe, useRead } from "../api.ts";
import { Badge } from "../parts/badge.tsx";
import { Confirmed } from "../parts/dialog.tsx";
import { Exact } from "../parts/exact.tsx";
import { counted } from "../parts/format.tsx";
import { Loaded, Notice, Refusal } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { Section } from "./section.tsx";

export function Server(): ReactNode {
  const isOperator = useMe().role === "operator";
  return (
    <>
      {isOperator && <Stop />}
      {isOperator && <Locks />}
      <Chain />
    </>
  );
}

function Stop(): ReactNode {
  const isStopped = useRead("GET /v1/stop", {}).data?.stopped;
  const release = useChange(() => api.call("PUT /v1/stop", { stopped: false }));
  const action = isStopped ? (
    <button type="button" className="primary" onClick={() => release.mutate()}>
      Release
    </button>
  ) : (
    <Confirmed verb="Stop everything" title="Halt every run?" act={() => api.call("PUT /v1/stop", { stopped: true })}>
      Calls in flight are aborted, and no run starts or goes on until you release them. Each halted run can then be
      resumed.
    </Confirmed>
  );
  return (
    <Section
      title="The stop switch"
      about={isStopped ? "Every run is halted." : "Runs start and go on as usual."}
      action={action}
    >
      <Refusal error={release.error} />
    </Section>
  );
}

const TONES = { ok: "good", warning: "ask", broken: "bad", skipped: "plain" } as const;

function Locks(): ReactNode {
  const locks = useRead("GET /v1/locks", {}, { isCostly: true });
  const reload = useChange(
    () => api.call("POST /v1/reload", {}),
    () => void locks.refetch(),
  );
  const action = (
    <button type="button" disabled={reload.isPending} onClick={() => reload.mutate()}>
      Reload the configuration
    </button>
  );
  return (
    <Section
      title="Locks"
      about="Whether each MCP server, skill and coder is still what cordon lock pinned."
      action={action}
    >
      <Refusal error={reload.error} />
      {reload.isSuccess && <Notice tone="good">The configuration was read again, and is in force.</Notice>}
      <Loaded query={locks}>
        {(findings) =>
          findings.length === 0 ? (
            <p>The configuration has no MCP server or skill to lock.</p>
          ) : (
            <Table
              rows={findings}
              keyOf={({ check, name }) => `${check} ${name}`}
              columns={{
                name: ({ name = "" }) => <Exact text={name} />,
                kind: ({ check }) => (check === "mcp" ? "MCP server" : check),
                state: ({ status }) => <Badge tone={TONES[status]}>{status}</Badge>,
                detail: ({ detail }) => <Exact lines text={detail} />,
              }}
            />
          )
        }
      </Loaded>
    </Section>
  );
}

/** It reads every event, so it is done only on request. */
function Chain(): ReactNode {
  const issuer = useRead("GET /v1/audit/issuer", {}).data?.issuer;
  const { data, error, isPending, mutate } = useChange(() => api.call("GET /v1/audit/verify", {}));
  const action = (
    <button type="button" disabled={isPending} onClick={() => mutate()}>
      {isPending ? "Verifying…" : "Verify"}
    </button>
  );
  return (
    <Section
      title="The audit chain"
      about={
        <>
          Checkpoints and receipts are signed by <code>{issuer}</code>
        </>
      }
      action={action}
    >
      <Refusal error={error} />
      {data?.ok && (
        <Notice tone="good">
          No event has been changed or removed: {counted(data.events, "event")} in {counted(data.runs, "run")} were
          verified.
        </Notice>
      )}
      {data?.faults.map(({ chain, fault }) => (
        <Notice key={chain + fault} tone="bad">
          <Exact text={`${chain}: ${fault}`} />
        </Notice>
      ))}
    </Section>
  );
}
