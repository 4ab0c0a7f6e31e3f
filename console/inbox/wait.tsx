import { CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { codeOf } from "../../src/core/errors.ts";
import { useMe, useRead } from "../api.ts";
import { Exact } from "../parts/exact.tsx";
import { shortId, When } from "../parts/format.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Approval } from "./approval.tsx";
import "./inbox.css";
import { Question } from "./question.tsx";
import { Uncertain } from "./uncertain.tsx";
import { type Pending, titleOf } from "./waits.ts";

export type Deciding = Pending & { onDecided(): void };

const KINDS = {
  approval: { Form: Approval, heading: "Approval needed" },
  question: { Form: Question, heading: "Answer needed" },
  uncertain: { Form: Uncertain, heading: "Uncertain act" },
};

/** One thing that waits for a person: in the inbox, in its run, or in a chat. */
export function Wait({ id, onDecided = () => undefined }: { id: string; onDecided?(): void }): ReactNode {
  const query = useRead("GET /v1/waits/:id", { id }, { live: true });
  const me = useMe();
  if (["not_found", "conflict"].includes(codeOf(query.error) ?? "")) {
    return (
      <Empty Icon={CircleCheck} title="This no longer waits">
        It has been decided, has expired, or is not yours to see.
      </Empty>
    );
  }
  return (
    <Loaded query={query}>
      {(pending) => {
        const { run, wait, opened_at } = pending;
        if (wait.kind === "timer" || wait.kind === "signal") return <Empty title="This waits for no person" />;
        const { Form, heading } = KINDS[wait.kind];
        const maySee = me.role !== "user" || me.principal === run.principal;
        return (
          <article className="wait stack">
            <header>
              <p className="eyebrow">{heading}</p>
              <h2>
                <Exact text={titleOf(wait)} />
              </h2>
              <small>
                {maySee ? <Link href={`/runs/${run.id}`}>{`${run.name} ${shortId(run.id)}`}</Link> : run.name} for{" "}
                <Exact text={run.principal} /> · asked <When time={opened_at} />
                {wait.expires_at && (
                  <>
                    {" "}
                    · expires <When time={wait.expires_at} />
                  </>
                )}
              </small>
            </header>
            <Form {...pending} onDecided={onDecided} />
          </article>
        );
      }}
    </Loaded>
  );
}
