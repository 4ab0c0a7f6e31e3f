import { type ReactNode, useState } from "react";
import { APPLY, type Proposal } from "../../src/core/change.ts";
import { counts } from "../../src/core/quorum.ts";
import type { InputOf } from "../../src/server/routes.ts";
import { api, useChange, useMe, useRead } from "../api.ts";
import { counted } from "../parts/format.tsx";
import { Loaded } from "../parts/states.tsx";
import { Call } from "./call.tsx";
import { Changes, choicesIn } from "./changes.tsx";
import { Decision } from "./decision.tsx";
import { Reasons } from "./reasons.tsx";
import type { Deciding } from "./wait.tsx";

export function Approval({ run, wait, may_decide, onDecided }: Deciding): ReactNode {
  const { id } = wait;
  const isProposal = wait.tool === APPLY;
  const me = useMe();
  const briefing = useRead("GET /v1/approvals/:id/briefing", { id }, { isCostly: true });
  const diff = useRead("GET /v1/approvals/:id/diff", { id }, { enabled: isProposal, isCostly: true });
  const choices = isProposal ? choicesIn((wait.args as Proposal).changes) : [];
  const [note, setNote] = useState("");
  const [left, setLeft] = useState<ReadonlySet<string>>(new Set());
  const paths = choices.filter((path) => !left.has(path));
  const decide = useChange(
    (decision: InputOf<"POST /v1/approvals/:id">) => api.call("POST /v1/approvals/:id", { ...decision, id }),
    onDecided,
  );
  const approve = (remember: boolean): void =>
    decide.mutate({ id, decision: "approve", remember, paths: left.size > 0 ? paths : undefined });
  const hasVote =
    !wait.approved_by?.includes(me.principal) &&
    (wait.quorum?.some((each) => counts(each, me.principal, run.principal)) ?? true);
  const cannotApprove = !hasVote || (isProposal && (!diff.data || paths.length === 0));
  const isSuspect = wait.destinations?.some(({ seen_in }) => seen_in);
  return (
    <>
      {isProposal ? (
        <Loaded query={diff}>
          {(data) => <Changes diff={data} choice={may_decide ? { left, setLeft } : undefined} />}
        </Loaded>
      ) : (
        <Call wait={wait} excerpts={briefing.data?.excerpts} />
      )}
      <Reasons wait={wait} briefing={briefing.data ?? {}} />
      {/* The briefing moves things about when it comes, so nothing can be pressed before it has. */}
      {!briefing.isPending && (
        <Decision mayDecide={may_decide} change={decide}>
          <input
            className="grow"
            aria-label="A note for the agent, if you deny"
            placeholder="A note for the agent, if you deny"
            maxLength={4000}
            value={note}
            onChange={({ target }) => setNote(target.value)}
          />
          <button
            type="button"
            data-key="d"
            className={isSuspect ? "primary" : undefined}
            onClick={() => decide.mutate({ id, decision: "deny", note: note.trim() || undefined })}
          >
            Deny
          </button>
          {wait.can_remember && (
            <button
              type="button"
              title="Allows later calls to these same destinations too"
              onClick={() => approve(true)}
            >
              Allow for this run
            </button>
          )}
          <button
            type="button"
            data-key="a"
            className={isSuspect ? undefined : "primary"}
            disabled={cannotApprove}
            onClick={() => approve(false)}
          >
            {isProposal ? `Apply ${counted(paths.length, "change")}` : "Approve"}
          </button>
        </Decision>
      )}
    </>
  );
}
