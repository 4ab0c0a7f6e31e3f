/** What a checkpoint and a receipt say. */
import { CordonError } from "../../core/errors.ts";
import type { Recorded, RunEnded, RunStarted, ToolRequested } from "../../core/events.ts";
import type { Store } from "../../store/store.ts";
import { frozenOf } from "../frozen.ts";
import { CHECKPOINT, Issuer, RECEIPT } from "./issuer.ts";
import { type AuditRecord, runRecords } from "./trail.ts";

export function issuerOf({ audit }: Store): Issuer {
  return new Issuer(audit.signingSeed);
}

export async function checkpointOf(store: Store): Promise<string> {
  return issuerOf(store).sign(CHECKPOINT, await store.audit.mark());
}

/** It is made from the verified journal alone. It is for outsiders, so it names no credential. */
export async function receiptOf(store: Store, run: string, withContent: boolean): Promise<string> {
  const { events, hash } = await store.audit.journal(run);
  const started = events[0] as Recorded<RunStarted>;
  const ended = events.find(({ type }) => type === "run.ended");
  if (!ended) throw new CordonError("conflict", `${run} has not ended. It has a receipt once it has.`);
  const { name, principal, via, prompt, inputs, follows } = started;
  const { status, output, error, by } = ended as RunEnded;
  const records = runRecords(run, events, true).filter(({ reused }) => !reused);
  const ofType = (type: string): AuditRecord[] => records.filter((record) => record.type === type);

  return issuerOf(store).sign(RECEIPT, {
    id: `urn:cordon:${run}`,
    run,
    name,
    principal,
    via,
    follows,
    status,
    code: error?.code,
    cancelled_by: by,
    dry_run: frozenOf(started).isDryRun || undefined,
    started_at: new Date(started.time).toISOString(),
    ended_at: new Date(ended.time).toISOString(),
    models: [...new Set(ofType("model.intent").map(({ model }) => model))],
    tool_calls: ofType("tool.requested").length,
    refused: ofType("tool.result").filter((result) => result.status === "refused").length,
    acts: actsIn(records, withContent),
    decisions: ofType("wait.closed")
      .filter(({ kind }) => kind === "approval" || kind === "uncertain")
      .map(({ at, tool, decision, by, approvers, time }) => ({ at, tool, decision, by, approvers, time })),
    journal: { events: events.length, hash },
    ...(withContent && { prompt, inputs, output }),
  });
}

/** Each act that was sent, or may have been, with the last that is known of it. */
function actsIn(records: readonly AuditRecord[], withContent: boolean): object[] {
  const [acts, args] = [new Map<unknown, object>(), new Map<unknown, unknown>()];
  for (const { type, at, tool, path, effect, policy, approvers, time, status, decision, content } of records) {
    if (type === "tool.requested" && withContent) args.set(at, (content as ToolRequested).args);
    if (effect === "act") {
      acts.set(at, { at, tool, path, policy, approvers, time, status: "uncertain", args: args.get(at) });
    }
    const outcome = type === "tool.unsent" ? "unsent" : (status ?? (decision?.endsWith("applied") && decision));
    const act = acts.get(at);
    if (act && outcome) acts.set(at, { ...act, status: outcome });
  }
  return [...acts.values()];
}
