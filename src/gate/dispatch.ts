/** Making a call that has been let through: its intent on disk, the sending, and what follows when no reply comes. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { withEither, withTimeout } from "../core/abort.ts";
import { showDuration } from "../core/duration.ts";
import { CordonError, codeOf, findCause, messageOf, NoReply } from "../core/errors.ts";
import type { ToolIntent, ToolRequested, ToolResult } from "../core/events.ts";
import { digestOf } from "../core/json.ts";
import { within } from "../core/position.ts";
import { Slots } from "../core/slots.ts";
import { NO_REPLY_RECORDED, uncertainty, type Warrant } from "./approval.ts";
import { type LabelledCall, labelsOf } from "./call.ts";
import { settleActsInside } from "./composite.ts";
import type { CutOff, GateContext, Scope } from "./context.ts";
import type { Position } from "./history.ts";
import { completeOnce } from "./model-call.ts";
import { type Claim, chargesOf } from "./quota.ts";
import type { Tool, ToolContext } from "./tool.ts";
import { failed, refused, succeeded } from "./tool-result.ts";

/** How long after its intent an act may still be sent. After this, "not applied" stays true. */
const SEND_WINDOW_MS = 20_000;

/** How often one driver sends an idempotent act that gets no reply, before it asks a person. */
const MAX_SENDS = 3;

export class Dispatch {
  readonly #gate: GateContext;
  readonly #scope: Scope;
  readonly #at: string;
  readonly #call: LabelledCall;
  #sends = 0;
  #modelCalls = 0;

  constructor(gate: GateContext, scope: Scope, at: string, call: LabelledCall) {
    this.#gate = gate;
    this.#scope = scope;
    this.#at = at;
    this.#call = call;
  }

  /** An act that may have been sent is never sent again on Cordon's own judgement. */
  async settleEarlierAttempt(): Promise<ToolResult | undefined> {
    const { intent, requested, waits } = this.#position();
    if (intent?.type !== "tool.intent") return undefined;
    if (intent.effect !== "act") {
      await settleActsInside(this.#gate.journal, this.#at);
      const interrupted = this.#scope.tools.get(this.#call.tool)?.tool?.interrupted;
      return interrupted ? failed(this.#at, interrupted, this.#call.declaration, this.#gate.redactor) : undefined;
    }
    const cut = this.#cutOff();
    if (!intent.once && this.#call.declaration.idempotent && !waits.uncertain && !cut) return undefined;
    const why = cut?.message ?? NO_REPLY_RECORDED;
    const decision = await this.#gate.journal.wait(this.#at, "uncertain", () =>
      uncertainty(requested as ToolRequested, why, intent.once),
    );
    if (decision.kind !== "applied") return undefined;
    const declaration = { ...this.#call.declaration, trusted: [] };
    return succeeded(this.#at, decision.result ?? { applied: true }, declaration, this.#gate.redactor);
  }

  async prepare(tool: Tool): Promise<ToolResult | undefined> {
    const { journal, redactor } = this.#gate;
    const { principal } = journal.history.started;
    try {
      if (tool.prepare) await this.#timed(tool, false, (signal) => tool.prepare?.(signal, principal) as Promise<void>);
      return undefined;
    } catch (error) {
      journal.abortOnOutage(error);
      journal.signal.throwIfAborted();
      if (this.#cutOff()) return refused(this.#at, messageOf(this.#cutOff()));
      if (error instanceof CordonError && error.code === "unauthenticated") {
        return refused(this.#at, `${tool.name} was not called. ${error.message}`);
      }
      // The details may be a server's own words, so they go to the operator and not to the model.
      journal.warn(redactor.text(messageOf(error)));
      return refused(this.#at, `${tool.name} is not available at the moment. It was not called.`);
    }
  }

  /** Gives no result when the call is composite, became uncertain, or was not sent, as when its quota ran out. */
  async send(tool: Tool, warrant: Warrant, claims: readonly Claim[] = []): Promise<ToolResult | undefined> {
    const { journal, grants, quotas, redactor, driver } = this.#gate;
    const [at, { args, declaration }] = [this.#at, this.#call];
    const { effect, idempotent } = declaration;
    const reserved = effect === "act" ? { acts: 1 } : {};
    const [charges, credentials] = [chargesOf(claims), tool.credentials?.(args)];
    const once: ToolIntent["once"] =
      effect === "act" && !idempotent ? { sender: driver, sendBy: Date.now() + SEND_WINDOW_MS } : undefined;
    const stages = (tool.usesView && effect !== "read") || undefined;

    const recordIntent = (): void => {
      journal.assertOpen();
      journal.reserve(grants.limits, reserved);
      journal.note({ type: "tool.intent", at, effect, ...warrant, credentials, reserved, charges, stages, once });
    };
    // What a person has approved needs no room, and is charged all the same.
    if (!charges || this.#position().waits.approval?.closed?.decision.kind === "approved") recordIntent();
    else if (!(await quotas.take(at, claims, recordIntent))) return undefined;
    await journal.flush();
    if (journal.signal.aborted || this.#cutOff() || (once && Date.now() > once.sendBy)) {
      journal.note({ type: "tool.unsent", at, wasCharged: charges && true });
      journal.signal.throwIfAborted();
      return undefined;
    }

    if ("compose" in tool) return undefined;

    let isAtWork = true;
    // The tool gets a copy, so that nothing it does can alter what was recorded.
    const send = (signal: AbortSignal): Promise<unknown> =>
      tool.run(structuredClone(args), this.#toolContext(signal)).finally(() => {
        isAtWork = false;
      });
    let value: unknown;
    try {
      value = await this.#timed(tool, effect === "act", send);
    } catch (error) {
      journal.abortOnOutage(error);
      const isGivenUp = journal.signal.aborted || this.#scope.urgent?.aborted;
      const noReply = effect === "act" && (isGivenUp ? error : findCause(error, NoReply));
      // An idempotent act is sent again from here: a retry by the model would be a new call, with a new key.
      if (noReply && (once || (++this.#sends >= MAX_SENDS && !journal.signal.aborted))) {
        await nextTurn();
        const sender = once && isAtWork ? { sender: driver, sendBy: Date.now() + SEND_WINDOW_MS } : undefined;
        const why = redactor.text(messageOf(noReply));
        journal.open(at, uncertainty(this.#position().requested as ToolRequested, why, sender));
      }
      journal.signal.throwIfAborted();
      return noReply ? undefined : failed(at, error, declaration, redactor);
    }
    return succeeded(at, value, declaration, redactor);
  }

  #timed<T>({ name, timeoutMs }: Tool, isAct: boolean, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { journal } = this.#gate;
    if (timeoutMs === undefined) return work(journal.signal);
    const timedOut = (): Error => new NoReply(`${name} gave no reply within ${showDuration(timeoutMs)}.`);
    const cut = isAct ? this.#scope.urgent : this.#scope.signal;
    return withEither(journal.signal, cut, (signal) => withTimeout(signal, timeoutMs, timedOut, work));
  }

  #cutOff(): CutOff | undefined {
    return this.#scope.signal?.reason;
  }

  #toolContext(signal: AbortSignal): ToolContext {
    const { journal, grants } = this.#gate;
    const { tool, args, caller } = this.#call;
    const { path } = this.#scope;
    const { principal, conversation } = journal.history.started;
    // The tool has a place among the calls in flight already, and lends it.
    const lent = { ...this.#gate, slots: new Slots(1), textListener: () => undefined };
    const decision = this.#position().waits.approval?.closed?.decision;
    return {
      paths: decision?.kind === "approved" ? decision.paths : undefined,
      run: journal.run,
      at: this.#at,
      conversation,
      principal,
      caller,
      labels: labelsOf(this.#call),
      isDryRun: grants.isDryRun,
      idempotencyKey: digestOf([journal.run, this.#at]),
      signal,
      warn: (message) => journal.warn(this.#gate.redactor.text(message)),
      complete: (call) =>
        completeOnce(lent, within(this.#at, `model ${this.#nextModelCall()}`), { ...call, path }, signal).catch(
          (error: unknown) => {
            // A limit ends the run, whatever the tool makes of the error.
            if (codeOf(error) === "limit") journal.abort(error);
            throw error;
          },
        ),
      wait: async ({ kind, reason }) =>
        grants.onAsk === "deny"
          ? { kind: "withdrawn" }
          : journal.wait(
              this.#at,
              kind,
              () => ({ tool, args, reason, labels: labelsOf(this.#call) }),
              this.#scope.signal,
            ),
    };
  }

  /** A tool that is run again may ask for something else, so it starts after the calls of its earlier attempts. */
  #nextModelCall(): number {
    do this.#modelCalls++;
    while (this.#gate.journal.history.positions.has(within(this.#at, `model ${this.#modelCalls}`)));
    return this.#modelCalls;
  }

  #position(): Position {
    return this.#gate.journal.history.positions.get(this.#at) as Position;
  }
}
