/** Whether a tool call is made: every check, from top to bottom. `dispatch.ts` makes those that get through. */
import { type Declaration, declare, stricterDeclaration } from "../core/declaration.ts";
import { messageOf } from "../core/errors.ts";
import type { ToolResult } from "../core/events.ts";
import { newHandle } from "../core/handle.ts";
import type { JsonObject } from "../core/json.ts";
import { has, join, LABELS, type Labels, NO_LABELS } from "../core/labels.ts";
import { type Marks, UNMARKED } from "../core/marks.ts";
import { didYouMean } from "../core/suggest.ts";
import { type Answer, seekApproval } from "./approval.ts";
import { limitReached } from "./budget.ts";
import { isSteered, type LabelledCall, labelsOf } from "./call.ts";
import { runComposite } from "./composite.ts";
import type { GateContext, Scope } from "./context.ts";
import { Dispatch } from "./dispatch.ts";
import type { Gate } from "./gate.ts";
import type { Position } from "./history.ts";
import { trustedInputs } from "./provenance.ts";
import { chargesOf } from "./quota.ts";
import type { Classification, CompositeTool } from "./tool.ts";
import { held, refused } from "./tool-result.ts";
import { decide, hasLapsed, type RunFacts, stricterVerdict, type Verdict } from "./verdict.ts";

/** How a refusal begins when the arguments do not match the tool's schema. */
export const INVALID = "Invalid arguments";

export interface ToolRequest {
  tool: string;
  args: JsonObject;
  /** Labels on the arguments, beyond the scope's. */
  marks?: Marks;
  /** A model wrote the arguments, so the handles in them count. A workflow's values are never expanded. */
  takesHandles?: boolean;
  /** Set when the caller's arguments could not even be read. */
  malformed?: string;
}

export class ToolCall {
  readonly #gate: GateContext;
  readonly #scope: Scope;
  readonly #at: string;
  readonly #request: ToolRequest;
  readonly #call: LabelledCall;
  readonly #classification: Classification;
  readonly #dispatch: Dispatch;
  /** The labels of the handles in the arguments. */
  readonly #brought: Labels;

  constructor(gate: GateContext, scope: Scope, at: string, given: ToolRequest) {
    const { offer, tool } = scope.tools.get(given.tool) ?? {};
    const expanded = given.takesHandles && !tool?.isVerbatim && gate.journal.history.handles.expand(given.args);
    const request = expanded
      ? {
          ...given,
          args: expanded.value as JsonObject,
          marks: expanded.marks,
          malformed: given.malformed ?? expanded.problem,
        }
      : given;
    this.#gate = gate;
    this.#scope = scope;
    this.#at = at;
    this.#request = request;
    this.#brought = expanded ? expanded.marks.all : NO_LABELS;
    const declared = offer ? stricterDeclaration(offer.declaration, (tool ?? offer).declaration) : declare();
    this.#classification = tool?.classify?.(request.args) ?? {};
    this.#call = {
      tool: request.tool,
      args: request.args,
      declaration: this.#classified(declared),
      isAlwaysSteered: this.#classification.isAlwaysSteered,
      note: this.#classification.note,
      inputSchema: offer?.inputSchema ?? {},
      caller: scope.caller,
      delegators: scope.delegation?.callers,
      scope: scope.labels,
      marks: request.marks ?? UNMARKED,
    };
    this.#dispatch = new Dispatch(gate, scope, at, this.#call);
  }

  /** Gives no result for a composite tool that has been let through. `compose` goes on from there. */
  async perform(digest: string): Promise<ToolResult | undefined> {
    const { tool } = this.#scope.tools.get(this.#call.tool) ?? {};
    if (!this.#gate.journal.history.positions.has(this.#at)) this.#enter(digest);
    for (;;) {
      const result = (await this.#dispatch.settleEarlierAttempt()) ?? (await this.#attempt());
      if (result) return this.#finish(result);
      if (tool && "compose" in tool && this.#position().intent) return undefined;
    }
  }

  /** Counts the call against the run's limits, and records that it was asked for. */
  #enter(digest: string): void {
    const { journal, grants } = this.#gate;
    const { caller, tool, args } = this.#call;
    journal.reserve(grants.limits, { tool_calls: 1 });
    if (journal.history.breaker.repeats(this.#at, digest) >= grants.limits.repeats) {
      throw limitReached(
        "repeats",
        grants.limits.repeats,
        `: the same call to ${tool} keeps being made, with nothing new`,
      );
    }
    const [steered, tainted] = [isSteered(this.#call), has(this.#brought, "untrusted") || undefined];
    const [at, { path, tools }] = [this.#at, this.#scope];
    const unoffered = !tools.has(tool) || undefined;
    journal.note({ type: "tool.requested", at, digest, caller, path, tool, unoffered, args, steered, tainted });
  }

  /** Gives no result when the call has to be looked at again: it became uncertain, was not sent, or is composite. */
  async #attempt(): Promise<ToolResult | undefined> {
    const { grants, quotas, slots, lane } = this.#gate;
    const { tool } = this.#scope.tools.get(this.#call.tool) ?? {};
    // The lane is left while a person is asked, so that one question does not hold up the calls behind it.
    const inTurn = <T>(work: () => Promise<T>): Promise<T> =>
      tool?.usesView || tool?.isInOrder ? lane.use(work) : work();

    const isRehearsal = grants.isDryRun && this.#call.declaration.effect === "act";
    const verdict = await inTurn(async () => quotas.apply(this.#at, this.#call.args, await this.#check(), isRehearsal));
    const policy = verdict.rule?.name;
    if (verdict.action === "deny" || !tool) return { ...refused(this.#at, verdict.reason), policy };
    if (isRehearsal) {
      const dry = { verdict: verdict.action, reason: verdict.reason };
      return { ...held(this.#at), dry, wouldCharge: chargesOf(verdict.claims) };
    }
    if (verdict.action === "shadow") return { ...held(this.#at), policy };

    // A question that has been put must be answered, even if the verdict has softened since.
    const mustAsk = verdict.action === "ask" || this.#position().waits.approval;
    const { approved, reason, approvers }: Answer = mustAsk
      ? await seekApproval(this.#gate, this.#at, this.#call, verdict, this.#scope.signal)
      : { approved: true, reason: verdict.reason };
    if (!approved) return refused(this.#at, reason);

    const warrant = { allowed: reason, policy, approvers };
    // A policy can expire while the call waits for its turn.
    const send = async (): Promise<ToolResult | undefined> =>
      !mustAsk && hasLapsed(verdict, Date.now()) ? undefined : this.#dispatch.send(tool, warrant, verdict.claims);
    if (tool.timeoutMs === undefined) return send();
    return inTurn(() => slots.use(async () => (await this.#dispatch.prepare(tool)) ?? send()));
  }

  /** Offered? Valid? Allowed? Any error on the way denies. */
  async #check(): Promise<Verdict> {
    const { journal, redactor } = this.#gate;
    const call = this.#call;
    const deny = (reason: string): Verdict => ({ action: "deny", reason });

    const { offer, tool } = this.#scope.tools.get(call.tool) ?? {};
    if (this.#scope.signal?.aborted) return deny(messageOf(this.#scope.signal.reason));
    if (!offer) return deny(`There is no tool ${call.tool}.${didYouMean(call.tool, this.#scope.tools.keys())}`);
    if (tool?.identity !== offer.identity) {
      const begun = this.#position().intent ? " It had begun, and may be partly done." : "";
      return deny(`${call.tool} has been changed or withdrawn.${begun}`);
    }

    const invalid = this.#request.malformed ?? (await journal.unlessAborted(tool.validate(call.args).catch(messageOf)));
    if (invalid !== undefined) return deny(redactor.text(`${INVALID}: ${invalid}`));

    try {
      if (tool.commandLine) call.commandLine = await tool.commandLine(call.args);
      return this.#unlessRepeat(this.#judge(this.#classified(offer.declaration), this.#classified(tool.declaration)));
    } catch (error) {
      return deny(`The call could not be judged: ${messageOf(error)}`);
    }
  }

  /** A call must get past the configuration that the run began with, and the one that is in force now. */
  #judge(then: Declaration, now: Declaration): Verdict {
    const { rules } = this.#gate.grants;
    const { started, provenance } = this.#gate.journal.history;
    const run: RunFacts = {
      principal: started.principal,
      inputs: started.inputs,
      trustedInputs: trustedInputs(started),
      isTrusted: (value) => provenance.isTrusted(value),
      now: Date.now(),
    };
    const verdict = decide({ ...this.#call, declaration: now }, rules.now, run);
    if (rules.atStart === rules.now && then === now) return verdict;
    return stricterVerdict(verdict, decide({ ...this.#call, declaration: then }, rules.atStart, run));
  }

  /** No policy can allow an act a second time: neither `retry` nor a retried run repeats one unasked. */
  #unlessRepeat(verdict: Verdict): Verdict {
    const { inheritance, history } = this.#gate.journal;
    if (this.#call.declaration.effect !== "act" || !["allow", "ask"].includes(verdict.action)) return verdict;
    const earlier = inheritance.repeatedBy(this.#call, this.#at, history);
    if (!earlier) return verdict;
    const repeats = `This could repeat the ${earlier.tool} of an earlier attempt (${earlier.at}), which was sent.`;
    const reason = verdict.action === "ask" ? `${repeats} ${verdict.reason}` : repeats;
    return { ...verdict, action: "ask", reason, isOnceOnly: true };
  }

  /** A result may quote the arguments, so a caller that has kept clear of untrusted text by a handle gets another. */
  #finish(result: ToolResult): ToolResult {
    this.#gate.journal.withdraw(this.#at);
    const keepsClear = has(this.#brought, "untrusted") && !has(this.#scope.labels, "untrusted");
    const wantsSeal = this.#request.takesHandles && (this.#classification.isSealed || keepsClear);
    if (wantsSeal && result.outcome.status === "ok") Object.assign(result, { handle: newHandle(), sealed: true });
    // What is sealed may be used in another scope, so the labels of this one go with it.
    const carries = join(result.carries ?? NO_LABELS, this.#brought, result.sealed ? labelsOf(this.#call) : NO_LABELS);
    result.carries = LABELS.some((label) => has(carries, label)) ? carries : undefined;
    return result;
  }

  /** Enters a composite tool, such as a child or a script, whose own calls each pass the gate. */
  async compose(tool: CompositeTool, gate: Gate): Promise<ToolResult> {
    const inside = { gate, scope: { ...this.#scope, labels: labelsOf(this.#call) }, at: this.#at };
    const result = await runComposite(this.#gate, tool, this.#call.args, inside);
    if (this.#request.takesHandles || result.outcome.status !== "ok") return this.#finish(result);
    // A child's answer may hold handles, and a step has no use for one.
    const { value, marks } = gate.handles.expand(result.outcome.value);
    const carries = join(result.carries ?? NO_LABELS, marks.all);
    return this.#finish({ ...result, outcome: { status: "ok", value }, carries });
  }

  #classified(declaration: Declaration): Declaration {
    const { effect } = this.#classification;
    return effect ? stricterDeclaration(declaration, { ...declaration, effect }) : declaration;
  }

  #position(): Position {
    return this.#gate.journal.history.positions.get(this.#at) as Position;
  }
}
