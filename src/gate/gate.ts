import type { NewArtifact } from "../core/artifact.ts";
import { digestOf, type Json } from "../core/json.ts";
import type { ModelOutcome } from "../core/messages.ts";
import { TIMING, within } from "../core/position.ts";
import { limitReached } from "./budget.ts";
import type { GateContext, Grants, Scope } from "./context.ts";
import { delivered, type LabelledOutcome } from "./delivery.ts";
import type { Handles } from "./handles.ts";
import type { History } from "./history.ts";
import type { Inheritance } from "./inheritance.ts";
import { type NewWait, WIND_UP } from "./journal.ts";
import { completeOnce, type ModelCall } from "./model-call.ts";
import { expiryOf, runsOut, sitOut, type TimeLimit } from "./timers.ts";
import { ToolCall, type ToolRequest } from "./tool-call.ts";

type FileOf<T> = (value: T) => NewArtifact | undefined;

/**
 * All that a run's code can do. Each method takes a position, and gives back what the journal holds there if it
 * holds anything, so resuming a run is running its code again.
 *
 * A method rejects only when the whole run must end: at a limit, a cancel, a divergence or a failed write. The
 * one exception is that a scope which has been cut off gets its `CutOff`.
 */
export class Gate {
  readonly run: string;
  readonly grants: Grants;
  readonly handles: Pick<Handles, "hold" | "find" | "expand">;
  /** Aborts when the run has ended or been put down, for code that has something to let go of. */
  readonly closed: AbortSignal;
  readonly #context: GateContext;

  constructor(context: GateContext) {
    this.run = context.journal.run;
    this.grants = context.grants;
    this.handles = context.journal.history.handles;
    this.closed = context.journal.closed;
    this.#context = context;
  }

  async call(scope: Scope, at: string, request: ToolRequest): Promise<LabelledOutcome> {
    const { tool } = scope.tools.get(request.tool) ?? {};
    const digest = digestOf([request.tool, request.args]);
    const call = (): ToolCall => new ToolCall(this.#within(scope), scope, at, request);
    const body = tool && "compose" in tool ? () => call().compose(tool, this) : undefined;
    scope.signal?.throwIfAborted();
    const result = await this.#context.journal.once(at, digest, () => call().perform(digest), body);
    const outcome = delivered(result, scope, request);
    scope.hears?.(outcome.labels);
    return outcome;
  }

  /** The reply has the labels of its scope. */
  async complete(scope: Scope, at: string, call: ModelCall): Promise<ModelOutcome> {
    return completeOnce(this.#within(scope), at, { ...call, path: scope.path }, scope.signal);
  }

  /** Waits for an answer or a signal. Resolves to nothing if none came in time, or the run may not ask. */
  async wait(scope: Scope, at: string, request: NewWait): Promise<{ value: Json; untrusted?: true } | undefined> {
    const { journal, grants, redactor } = this.#context;
    const { kind, reason, schema, principal } = request;
    scope.signal?.throwIfAborted();
    const found = await this.#record(at, digestOf([kind, reason, schema, principal]), async () => {
      if (kind === "question" && grants.onAsk === "deny") return null;
      const describe = (): NewWait => ({
        ...request,
        reason: redactor.text(reason),
        expires_at: expiryOf(journal, at),
      });
      const decision = await journal.wait(at, kind, describe, scope.signal);
      if (decision.kind === "signalled")
        return { value: journal.history.signals.get(decision.signal)?.payload ?? null };
      return decision.kind === "answered" ? { value: decision.value, untrusted: decision.untrusted } : null;
    });
    if (!found) scope.signal?.throwIfAborted();
    return found ?? undefined;
  }

  /** A dry run does not pause. */
  async pause(scope: Scope, at: string, time: { for: number } | { until: number }): Promise<void> {
    const { journal, grants } = this.#context;
    const until = (): number => ("for" in time ? Date.now() + time.for : time.until);
    scope.signal?.throwIfAborted();
    const work = async (): Promise<boolean> => grants.isDryRun || sitOut(journal, at, until(), scope.signal);
    if (!(await this.#record(at, digestOf(time), work))) scope.signal?.throwIfAborted();
  }

  /** Resolves to whether the step at this position ran out of time. */
  async runsOut(at: string, limit: TimeLimit): Promise<boolean> {
    const { journal } = this.#context;
    const position = within(at, TIMING.timeout);
    const isOut = journal.history.positions.has(position) || (await runsOut(journal, at, limit));
    return isOut && this.fact(position, async () => true);
  }

  /** Records something that could come out differently another time, and with it the file that `fileOf` gives. */
  fact<T>(at: string, find: (signal: AbortSignal) => Promise<T>, fileOf?: FileOf<T>): Promise<T> {
    const { journal } = this.#context;
    return this.#record(at, "", () => journal.unlessAborted(find(journal.signal)), fileOf);
  }

  /** Runs a step of the run's own code that is taken in another thread, and that comes out the same every time. */
  compute<T>(step: () => Promise<T>): Promise<T> {
    return this.#context.journal.compute(step);
  }

  /** Says which run came before this one in its conversation. Only the runtime calls this. */
  follow(earlier: History): void {
    this.#context.journal.history.follow(earlier);
  }

  /** Only the runtime calls this, before the run's own code begins. */
  inherit(inheritance: Inheritance): void {
    const { journal } = this.#context;
    journal.inheritance = inheritance;
    for (const signal of inheritance.signals) journal.receive(signal);
  }

  /** Says that the run's own work is done. Only the runtime calls this. */
  async windUp(): Promise<void> {
    await this.fact(WIND_UP, async () => null);
  }

  get isWindingUp(): boolean {
    return this.#context.journal.isWindingUp;
  }

  warn(message: string): void {
    this.#context.journal.warn(this.#context.redactor.text(message));
  }

  async #record<T>(at: string, digest: string, find: () => Promise<T>, fileOf?: FileOf<T>): Promise<T> {
    const work = async () => {
      const value = await find();
      const file = fileOf?.(value);
      return { type: "fact", at, digest, value: value as Json, ...(file && { file }) } as const;
    };
    return (await this.#context.journal.once(at, digest, work)).value as T;
  }

  #within({ depth }: Scope): GateContext {
    const { limits } = this.#context.grants;
    if (depth > limits.depth) throw limitReached("depth", limits.depth);
    return this.#context;
  }
}
