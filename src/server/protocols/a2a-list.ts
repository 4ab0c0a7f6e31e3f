/** A peer's tasks, the newest first. */
import { type ListTasksRequest, type ListTasksResponse, TaskState } from "@a2a-js/sdk";
import { UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { CordonError, codeOf } from "../../core/errors.ts";
import type { Run, RunStatus } from "../../core/run.ts";
import { pageOf } from "../shapes.ts";
import { contextOf, ENDED, stateOf, taskOf } from "./a2a-task.ts";
import type { Peer } from "./peer.ts";

/** The store does not know the states of a task that has not ended, so this many of each status are looked through. */
const MAX_LIVE = 1000;

export async function listTasks(peer: Peer, request: ListTasksRequest): Promise<ListTasksResponse> {
  const { pageSize = 50, includeArtifacts = false, statusTimestampAfter, status } = request;
  if (statusTimestampAfter) throw new UnsupportedOperationError("Tasks cannot be filtered by time.");
  if (status === TaskState.UNRECOGNIZED) throw new CordonError("usage", "`status` is not a state of a task.");
  if (!Number.isInteger(pageSize) || pageSize < 1 || pageSize > 100) {
    throw new CordonError("usage", "`pageSize` must be from 1 to 100.");
  }
  const { found, totalSize } = await search(peer, request, pageSize + 1);
  const { items, next } = pageOf(found, pageSize, ({ id }) => id);
  const tasks = items.map((run) => taskOf(peer, run, includeArtifacts));
  return { tasks, nextPageToken: next ?? "", pageSize, totalSize };
}

async function search(
  peer: Peer,
  { contextId, status: state, pageToken }: ListTasksRequest,
  limit: number,
): Promise<{ found: Run[]; totalSize: number }> {
  const conversation = contextId || undefined;
  const last = pageToken ? await ownRun(peer, pageToken) : undefined;
  if (pageToken && !last) throw new CordonError("usage", "That is no page token.");
  const alone = contextId.startsWith("run_") ? await ownRun(peer, contextId) : undefined;
  const isAlone = alone && contextOf(alone) === contextId;
  const status = (Object.keys(ENDED) as (keyof typeof ENDED)[]).find((key) => ENDED[key] === state);
  if (!isAlone && (status || !state)) {
    const found = await peer.list({ conversation, status, before: last?.id, limit });
    return { found, totalSize: await peer.count({ conversation, status }) };
  }
  const live = (status: RunStatus): Promise<Run[]> => peer.list({ conversation, status, limit: MAX_LIVE });
  const runs = isAlone ? [alone] : [...(await live("running")), ...(await live("waiting"))];
  const order = ({ started_at, id }: Run): string => started_at + id;
  const all = runs
    .filter((run) => !state || stateOf(peer, run) === state)
    .sort((a, b) => (order(a) < order(b) ? 1 : -1));
  return { found: all.filter((run) => !last || order(run) < order(last)), totalSize: all.length };
}

function ownRun(peer: Peer, id: string): Promise<Run | undefined> {
  return peer.get(id).catch((error: unknown) => (codeOf(error) === "not_found" ? undefined : Promise.reject(error)));
}
