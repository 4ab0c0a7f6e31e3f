import { Zap } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Json } from "../../src/core/json.ts";
import { api, type OutputOf, useChange, useRead } from "../api.ts";
import { Badge } from "../parts/badge.tsx";
import { Dialog } from "../parts/dialog.tsx";
import { Exact } from "../parts/exact.tsx";
import { shortId, When } from "../parts/format.tsx";
import { Field } from "../parts/schema-form.tsx";
import { Empty, Loaded, Refusal } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { Section } from "./section.tsx";

type Trigger = OutputOf<"GET /v1/triggers">[number];

export function Triggers(): ReactNode {
  return (
    <Loaded query={useRead("GET /v1/triggers", {}, { live: true })}>
      {(triggers) =>
        triggers.length === 0 ? (
          <Empty Icon={Zap} title="There are no triggers">
            Add them under <code>triggers</code> in cordon.yaml, to start runs on a schedule, from a webhook or when a
            file changes.
          </Empty>
        ) : (
          triggers.map((trigger) => <TriggerSection key={trigger.name} {...trigger} />)
        )
      }
    </Loaded>
  );
}

function TriggerSection({ name: id, kind, run, waiting, failed, next_at, last }: Trigger): ReactNode {
  const [isFiring, setFiring] = useState(false);
  const [isOpen, setOpen] = useState(false);
  const [payload, setPayload] = useState<Json>();
  const fire = useChange(
    () => api.call("POST /v1/triggers/:id/fire", { id, payload }),
    () => setFiring(false),
  );
  const retry = useChange(() => api.call("POST /v1/triggers/:id/retry", { id }));
  const about = (
    <>
      {kind} · runs {run} ·{" "}
      {last ? (
        <>
          last <When time={last.received_at} />
        </>
      ) : (
        "has not fired yet"
      )}
      {next_at && (
        <>
          {" "}
          · next <When time={next_at} />
        </>
      )}{" "}
      {waiting > 0 && <Badge tone="ask">{waiting} waiting</Badge>}
    </>
  );
  const actions = (
    <>
      {failed > 0 && (
        <button type="button" onClick={() => retry.mutate()}>
          Retry {failed} failed
        </button>
      )}
      <button type="button" onClick={() => setFiring(true)}>
        Fire…
      </button>
    </>
  );
  return (
    <Section title={id} about={about} action={actions}>
      <Refusal error={retry.error} />
      {last && (
        <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
          <summary>Its latest deliveries</summary>
          {isOpen && <Deliveries id={id} />}
        </details>
      )}
      {isFiring && (
        <Dialog title={`Fire ${id}`} verb="Fire" change={fire} onClose={() => setFiring(false)}>
          <p>This starts {run} as a real delivery would, under the trigger's own principal.</p>
          <Field label="Payload" schema={{}} value={payload} onChange={setPayload} />
        </Dialog>
      )}
    </Section>
  );
}

function Deliveries({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useRead("GET /v1/triggers/:id/deliveries", { id }, { live: true })}>
      {(deliveries) => (
        <Table
          rows={deliveries}
          keyOf={(delivery) => delivery.id}
          columns={{
            received: ({ received_at }) => <When time={received_at} />,
            state: ({ state }) => (
              <Badge tone={state === "failed" ? "bad" : state === "started" ? "good" : "plain"}>{state}</Badge>
            ),
            outcome: ({ run, error = "" }) =>
              run ? <Link href={`/runs/${run}`}>{shortId(run)}</Link> : <Exact lines text={error} />,
          }}
        />
      )}
    </Loaded>
  );
}
