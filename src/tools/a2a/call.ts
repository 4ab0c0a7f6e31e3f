/** One call to an A2A agent: send, follow the task, and cancel it if the call is given up. Import this on first use. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Message, SendMessageRequest, type Task, TaskState } from "@a2a-js/sdk";
import type { Transport } from "@a2a-js/sdk/client";
import { A2A_ERROR_CODE, isJsonRpcError } from "@a2a-js/sdk/errors";
import type { RemoteAgentConfig } from "../../config/a2a.ts";
import { onAbort } from "../../core/abort.ts";
import { declare } from "../../core/declaration.ts";
import { showDuration } from "../../core/duration.ts";
import { CordonError, findCause, messageOf, NoReply } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { canonical } from "../../core/json.ts";
import { quoted, shorten } from "../../core/printable.ts";
import type { ToolContext } from "../../gate/tool.ts";
import type { WithFiles } from "../../gate/with-files.ts";
import type { Outside } from "../../net/outside.ts";
import { isDefinite, linkTo } from "./link.ts";
import { type Errand, FAREWELL_MS } from "./remote-agent.ts";
import { isOver, resultOf } from "./result.ts";

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [25, 2000];
/** Failures in a row to ask after a task. */
const MAX_MISSES = 8;

export async function callAgent(
  name: string,
  config: RemoteAgentConfig,
  outside: Pick<Outside, "net" | "secrets">,
  errand: Errand,
  { signal, idempotencyKey }: ToolContext,
): Promise<WithFiles> {
  const [givenUp, cutOff] = [new AbortController(), new AbortController()];
  const late = (): void => givenUp.abort(new Error(`It did not finish within ${showDuration(config.timeout)}.`));
  const timers = [setTimeout(late, config.timeout)];
  const stopListening = onAbort(signal, () => givenUp.abort(signal.reason));
  onAbort(givenUp.signal, () => timers.push(setTimeout(() => cutOff.abort(givenUp.signal.reason), FAREWELL_MS)));
  // Any other call is simply made again after an interruption, and must not be given the task that was cancelled.
  const messageId = declare(config).effect === "act" ? idempotencyKey : newId("msg");
  try {
    const call = new Call(name, await linkTo(config, outside), config.tenant ?? "", givenUp.signal, cutOff.signal);
    return resultOf(await call.make(errand, messageId));
  } catch (error) {
    // A person will read this, and much of it may be the agent's own words.
    throw error instanceof NoReply ? new NoReply(shorten(outside.secrets.redactor.text(error.message), 1000)) : error;
  } finally {
    stopListening();
    for (const timer of timers) clearTimeout(timer);
  }
}

class Call {
  readonly #name: string;
  readonly #link: Transport;
  readonly #tenant: string;
  readonly #givenUp: AbortSignal;
  /** Aborts a little later. */
  readonly #cutOff: AbortSignal;

  constructor(name: string, link: Transport, tenant: string, givenUp: AbortSignal, cutOff: AbortSignal) {
    this.#name = name;
    this.#link = link;
    this.#tenant = tenant;
    this.#givenUp = givenUp;
    this.#cutOff = cutOff;
  }

  async make({ message, data, task: id }: Errand, messageId: string): Promise<Task | Message> {
    // Nothing has been sent yet, so a failure here makes no act uncertain.
    const unsent = (error: unknown): never => {
      throw new Error(`${this.#name} could not be asked about that task: ${messageOf(error)}`);
    };
    const earlier = id === undefined ? undefined : await this.#get(id).catch(unsent);
    const parts = [...(message ? [{ text: message }] : []), ...(data ? [{ data }] : [])];
    if (earlier && parts.length === 0) return this.#follow(earlier, (task) => isOver(task) || asks(task));

    const reply = await this.#send({ messageId, role: "ROLE_USER", parts, ...(earlier && goingOnFrom(earlier)) });
    if ("messageId" in reply) return reply;
    // An agent may acknowledge an answer while its task still shows the question.
    const isNews = ({ status }: Task): boolean => canonical(status) !== canonical(earlier?.status);
    const needsApproval = ({ status }: Task): boolean => status?.state === TaskState.TASK_STATE_AUTH_REQUIRED;
    return this.#follow(reply, (task) => isOver(task) || ((asks(task) || needsApproval(task)) && isNews(task)));
  }

  /** It outlasts the call for a moment, since a task can be cancelled only once its id is known. */
  async #send(message: object): Promise<Task | Message> {
    const configuration = { returnImmediately: true, historyLength: 0 };
    const request = SendMessageRequest.fromJSON({ tenant: this.#tenant, message, configuration });
    this.#givenUp.throwIfAborted();
    return this.#link.sendMessage(request, { signal: this.#cutOff }).catch((error: unknown) => {
      throw isDefinite(error) ? error : new NoReply(messageOf(error));
    });
  }

  /** The agent has taken the task on, so from here no failure says that it was not done. */
  async #follow(first: Task, isReady: (task: Task) => boolean): Promise<Task> {
    const { id } = first;
    try {
      let [task, misses] = [first, 0];
      for (let pause = FIRST_PAUSE_MS; !isReady(task); pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
        await sleep(pause, undefined, { signal: this.#givenUp });
        try {
          [task, misses] = [await this.#get(id), 0];
        } catch (error) {
          const isTooLarge = error instanceof NoReply && findCause(error, CordonError);
          const isForgotten = isJsonRpcError(error) && error.envelopeCode === A2A_ERROR_CODE.TASK_NOT_FOUND;
          if (isTooLarge || isForgotten || ++misses >= MAX_MISSES) throw error;
        }
      }
      return task;
    } catch (error) {
      const request = { tenant: this.#tenant, id, metadata: undefined };
      const signal = this.#givenUp.aborted ? this.#cutOff : AbortSignal.timeout(FAREWELL_MS);
      await this.#link.cancelTask(request, { signal }).catch(() => undefined);
      const why = messageOf(this.#givenUp.reason ?? error);
      throw new NoReply(
        `${this.#name} was asked to cancel its task ${quoted(id)}, and may have done some of it. ${why}`,
      );
    }
  }

  #get(id: string): Promise<Task> {
    return this.#link.getTask({ tenant: this.#tenant, id, historyLength: 0 }, { signal: this.#givenUp });
  }
}

function asks({ status }: Task): boolean {
  return status?.state === TaskState.TASK_STATE_INPUT_REQUIRED;
}

/** A model cannot name a context, which could be another principal's: it reaches one only by a task's id. */
function goingOnFrom(task: Task): object {
  return { contextId: task.contextId, ...(isOver(task) ? { referenceTaskIds: [task.id] } : { taskId: task.id }) };
}
