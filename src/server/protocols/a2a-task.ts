/** A task is a run, and a context a conversation. Nothing else is stored. */
import { Task, TaskState } from "@a2a-js/sdk";
import { digestOf, type Json } from "../../core/json.ts";
import type { Run, RunStatus } from "../../core/run.ts";
import type { Peer } from "./peer.ts";

export const ENDED = {
  succeeded: TaskState.TASK_STATE_COMPLETED,
  failed: TaskState.TASK_STATE_FAILED,
  cancelled: TaskState.TASK_STATE_CANCELED,
} satisfies Partial<Record<RunStatus, TaskState>>;

/** A run that is in no conversation is a context by itself. */
export function contextOf({ conversation, id }: Run): string {
  return conversation ?? id;
}

export function stateOf(peer: Peer, run: Run): TaskState {
  const { status, waiting } = run;
  if (status === "running") return TaskState.TASK_STATE_WORKING;
  if (status !== "waiting") return ENDED[status];
  if (peer.questions(run).length > 0) return TaskState.TASK_STATE_INPUT_REQUIRED;
  const isForAPerson = waiting.some(({ kind }) => kind !== "timer" && kind !== "signal");
  return isForAPerson ? TaskState.TASK_STATE_AUTH_REQUIRED : TaskState.TASK_STATE_WORKING;
}

export function taskOf(peer: Peer, run: Run, withArtifacts = true): Task {
  const { id, status, output, name, erased_at } = run;
  const [contextId, state] = [contextOf(run), stateOf(peer, run)];
  const isAnswer = status === "succeeded" && !erased_at;
  const [question] = state === TaskState.TASK_STATE_INPUT_REQUIRED ? peer.questions(run) : [];
  const text = question?.reason ?? peer.describe(run);
  const message = {
    messageId: question?.id ?? digestOf([id, text]),
    taskId: id,
    contextId,
    role: "ROLE_AGENT",
    parts: [{ text }],
    metadata: question && { question: question.id, schema: question.schema },
  };
  return Task.fromJSON({
    id,
    contextId,
    status: { state, message: isAnswer ? undefined : message },
    artifacts: isAnswer && withArtifacts && output !== null ? [{ artifactId: "output", parts: [partOf(output)] }] : [],
    metadata: { skill: name },
  });
}

function partOf(value: Json): object {
  return typeof value === "string" ? { text: value } : { data: value, mediaType: "application/json" };
}
