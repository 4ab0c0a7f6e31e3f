import { Brain, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { asText } from "../../src/core/json.ts";
import { has, LABELS } from "../../src/core/labels.ts";
import type { Place, Version } from "../../src/core/memory.ts";
import { shorten } from "../../src/core/printable.ts";
import type { Proposal, Ruling } from "../../src/store/memory/curator.ts";
import { api, useChange, useRead } from "../api.ts";
import { LabelBadges } from "../parts/badge.tsx";
import { Confirmed } from "../parts/dialog.tsx";
import { Exact, Value } from "../parts/exact.tsx";
import { shortId, When } from "../parts/format.tsx";
import { Empty, Loaded, Refusal } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { Section } from "./section.tsx";

const AT_ONCE = 50;

export function Memory(): ReactNode {
  return (
    <>
      <Section
        title="Waiting for review"
        about="Runs that had read untrusted text made these changes. No later run sees one until you accept it."
      >
        <Loaded query={useRead("GET /v1/quarantine", {})}>
          {(proposals) => (
            <>
              {proposals.length === 0 && <Empty Icon={ShieldCheck} title="Nothing waits for review" />}
              {proposals.slice(0, AT_ONCE).map((proposal) => (
                <Review key={proposal.id} proposal={proposal} />
              ))}
              {proposals.length > AT_ONCE && <small>{proposals.length - AT_ONCE} more wait behind these.</small>}
            </>
          )}
        </Loaded>
      </Section>
      <Section title="Remembered" about="The latest hundred entries.">
        <Loaded query={useRead("GET /v1/memories", {})}>
          {(entries) =>
            entries.length === 0 ? (
              <Empty Icon={Brain} title="No agent has remembered anything" />
            ) : (
              <Table
                rows={entries}
                keyOf={({ id }) => id}
                columns={{
                  key: ({ key }) => <Exact text={key} />,
                  value: ({ versions: [present] }) => (
                    <>
                      <Exact text={present.value === undefined ? "(deleted)" : shorten(asText(present.value), 200)} />{" "}
                      <Labels {...present} />
                    </>
                  ),
                  whose: ({ address }) => <Exact text={whose(address)} />,
                  actions: ({ id }) => (
                    <Confirmed
                      verb="Forget"
                      title="Forget this entry?"
                      act={() => api.call("POST /v1/memories/forget", { ids: [id] })}
                    >
                      It is erased with all its versions. The journals of the runs that wrote it still hold the text.
                    </Confirmed>
                  ),
                }}
              />
            )
          }
        </Loaded>
      </Section>
    </>
  );
}

function Review({ proposal: { id, key, place, change, present } }: { proposal: Proposal }): ReactNode {
  const rule = useChange((ruling: Ruling) => api.call("POST /v1/quarantine", { ids: [id], ruling }));
  const { origin, value, time, labels } = change;
  return (
    <article className="inset stack tight">
      <h3>
        <Exact text={key} /> <Labels {...change} />
      </h3>
      <small>
        For <Exact text={whose(place)} /> · by {origin.caller} in{" "}
        <Link href={`/runs/${origin.run}`}>{shortId(origin.run)}</Link> · <When time={time} /> · after reading{" "}
        <Exact text={[...new Set(labels.untrusted.map(({ what }) => what))].join(", ")} />
      </small>
      {value === undefined ? <p>It would be deleted.</p> : <Value value={value} />}
      {present?.value !== undefined && (
        <>
          <small>It is now:</small>
          <Value value={present.value} />
        </>
      )}
      <Refusal error={rule.error} />
      <div className="row end">
        <Confirmed verb="Trust" title="Count this as your own words?" act={() => rule.mutateAsync("trust")}>
          It loses its untrusted label, so a run that reads it is no longer taken to be steered.
        </Confirmed>
        <button type="button" title="It keeps its labels" onClick={() => rule.mutate("accept")}>
          Accept
        </button>
        <button type="button" onClick={() => rule.mutate("reject")}>
          Reject
        </button>
      </div>
    </article>
  );
}

function Labels({ labels }: Version): ReactNode {
  return <LabelBadges labels={LABELS.filter((label) => has(labels, label))} />;
}

function whose({ principal, scope, of }: Place): string {
  return scope === "principal" ? principal : `${principal}, in the ${scope} ${of}`;
}
