/**
 * A script's calls, made through the gate. It is given their results one at a time, in the journal's order, and has
 * no other source of difference, so on resume it comes to the same calls and is given what was recorded.
 */
import type { ScriptLimits } from "../../config/scripts.ts";
import { onAbort, withEither } from "../../core/abort.ts";
import { attempt, messageOf } from "../../core/errors.ts";
import { isDeeperThan, isObject, type Json } from "../../core/json.ts";
import { join } from "../../core/labels.ts";
import { within } from "../../core/position.ts";
import type { Slots } from "../../core/slots.ts";
import type { Scope } from "../../gate/context.ts";
import type { LabelledOutcome } from "../../gate/delivery.ts";
import type { Inside } from "../../gate/tool.ts";
import type { ToolRequest } from "../../gate/tool-call.ts";
import { MAX_DEPTH } from "../../gate/tool-result.ts";
import { UnderWay } from "../../gate/under-way.ts";
import type { Delivery, Progress, Setup } from "./protocol.ts";
import { Thread } from "./thread.ts";

const MAX_ARGUMENTS_LENGTH = 16 * 2 ** 20;
const LOG_IN_AN_ERROR = 2000;

/** A script holds its memory until it ends, so it takes one of `places` for all that time. */
export function runScript(
  setup: Omit<Setup, "memory">,
  limits: ScriptLimits,
  places: Slots,
  inside: Inside,
): Promise<Json> {
  const { gate } = inside;
  return UnderWay.around<Json, number>(inside.scope, (scope, calls) => {
    const run = async (signal: AbortSignal): Promise<Json> => {
      signal.throwIfAborted();
      const thread = new Thread(setup, limits, signal);
      // A run that is put down leaves this code waiting for good, and must hold no thread.
      const stopListening = onAbort(signal, () => thread.end());
      try {
        return await drive(thread, limits, { ...inside, scope }, calls);
      } finally {
        stopListening();
        thread.end();
      }
    };
    return new Promise((resolve, reject) => {
      const stopWaiting = onAbort(scope.signal, () => reject(scope.signal?.reason));
      const begin = (): Promise<Json> => {
        stopWaiting();
        return withEither(gate.closed, scope.signal, run);
      };
      places.use(begin).then(resolve, reject);
    });
  });
}

async function drive(thread: Thread, limits: ScriptLimits, inside: Inside, calls: UnderWay<number>): Promise<Json> {
  const { gate, at } = inside;
  const logs: string[] = [];
  const failure = (why: string): Error => {
    const log =
      logs.length > 0 ? `\nThe end of its log:\n${logs.join("\n").slice(-LOG_IN_AN_ERROR).toWellFormed()}` : "";
    return new Error(`The script failed. ${why}${log}`);
  };

  let [scope, count, delivery]: [Scope, number, Delivery] = [inside.scope, 0, null];
  for (;;) {
    const progress = await gate
      .compute(() => thread.step(delivery))
      .catch((error: unknown) => {
        throw failure(messageOf(error));
      });
    for (const line of progress.logs) logs.push(line);
    const { end } = progress;
    if (end && "error" in end) throw failure(end.error);
    if (count + progress.calls.length > limits.calls) throw failure(`It may make ${limits.calls} calls at most.`);
    for (const call of progress.calls)
      calls.add(++count, gate.call(scope, within(at, `call ${count}`), requestOf(call)));

    if (end) {
      // A call that was not awaited was still meant to be made.
      while (await calls.wait()) calls.take();
      const result: Json = JSON.parse(end.json);
      return logs.length > 0 ? { result, logs } : result;
    }
    if (!(await calls.wait())) throw failure("It waits for something that will never happen.");
    const [{ tag: call, outcome }] = calls.take(1) as [{ tag: number; outcome: LabelledOutcome }];
    // Whatever the script does from here on may depend on this result.
    scope = { ...scope, labels: join(scope.labels, outcome.labels) };
    delivery = "value" in outcome ? { call, json: JSON.stringify(outcome.value) } : { call, error: outcome.message };
  }
}

function requestOf({ tool, args: text }: Progress["calls"][number]): ToolRequest {
  const args = text.length <= MAX_ARGUMENTS_LENGTH ? attempt((): unknown => JSON.parse(text)) : undefined;
  return isObject(args) && !isDeeperThan(args, MAX_DEPTH)
    ? { tool, args, takesHandles: true }
    : { tool, args: {}, malformed: `they must be an object, of at most 16 MiB and ${MAX_DEPTH} levels.` };
}
