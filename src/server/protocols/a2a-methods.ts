import { type StreamResponse, type Task, TaskState } from "@a2a-js/sdk";
import * as errors from "@a2a-js/sdk/errors";
import type { A2ARequestHandler } from "@a2a-js/sdk/server";
import { canonical } from "../../core/json.ts";
import { hasEnded, type Run } from "../../core/run.ts";
import { listTasks } from "./a2a-list.ts";
import { deliver } from "./a2a-message.ts";
import { stateOf, taskOf } from "./a2a-task.ts";
import type { Peer } from "./peer.ts";

/** What each method of A2A does. The SDK's own handler would keep a second store of tasks. */
export function methodsFor(
  peer: Peer,
  name: string | undefined,
  refuse: (error: unknown) => Promise<never>,
): A2ARequestHandler {
  const guarded =
    <Params, Result>(method: (params: Params) => Promise<Result>) =>
    (params: Params): Promise<Result> =>
      method(params).catch(refuse);
  const noPush = (): Promise<never> => Promise.reject(new errors.PushNotificationNotSupportedError());
  const noCard = (): Promise<never> => Promise.reject(new errors.UnsupportedOperationError("There is no other card."));
  return {
    sendMessage: guarded(async (request) => {
      const id = await deliver(peer, name, request);
      let last: Run | undefined;
      for await (last of peer.follow(id, request.configuration?.returnImmediately ? 0 : Infinity)) {
        if (stateOf(peer, last) !== TaskState.TASK_STATE_WORKING) break;
      }
      return taskOf(peer, last as Run);
    }),
    async *sendMessageStream(request) {
      yield* updates(peer, await deliver(peer, name, request));
    },
    async *resubscribe({ id }) {
      if (hasEnded((await peer.get(id)).status)) throw new errors.UnsupportedOperationError("That task has ended.");
      yield* updates(peer, id);
    },
    getTask: guarded(async ({ id }) => taskOf(peer, await peer.get(id))),
    listTasks: guarded((request) => listTasks(peer, request)),
    cancelTask: guarded(async ({ id }) => {
      const run = await peer.cancel(id);
      if (run.status !== "cancelled") throw new errors.TaskNotCancelableError("That task has ended.");
      return taskOf(peer, run);
    }),
    getAgentCard: noCard,
    getAuthenticatedExtendedAgentCard: noCard,
    createTaskPushNotificationConfig: noPush,
    getTaskPushNotificationConfig: noPush,
    listTaskPushNotificationConfigs: noPush,
    deleteTaskPushNotificationConfig: noPush,
  };
}

/** The task, and then each change, until it ends or asks. An approval is given elsewhere, so the stream stays open. */
async function* updates(peer: Peer, id: string): AsyncGenerator<StreamResponse, void, undefined> {
  let before: Task | undefined;
  for await (const run of peer.follow(id)) {
    const task = taskOf(peer, run);
    const about = { taskId: task.id, contextId: task.contextId, metadata: undefined };
    if (!before) yield { payload: { $case: "task", value: task } };
    else if (canonical(task.status) !== canonical(before.status)) {
      for (const artifact of task.artifacts) {
        yield { payload: { $case: "artifactUpdate", value: { ...about, artifact, append: false, lastChunk: true } } };
      }
      yield { payload: { $case: "statusUpdate", value: { ...about, status: task.status } } };
    }
    if (task.status?.state === TaskState.TASK_STATE_INPUT_REQUIRED) return;
    before = task;
  }
}
