/** A run's journal as a trace, by OpenTelemetry's conventions for generative AI. It is a pure function, ids included. */
import { hash } from "node:crypto";
import type * as events from "../../core/events.ts";
import type { Recorded } from "../../core/events.ts";
import { enclosing, isInsideCall, stepOf } from "../../core/position.ts";
import { UNOFFERED } from "../audit/trail.ts";
import { frozenOf } from "../frozen.ts";
import { contentOf } from "./span-content.ts";

export type Attributes = Record<string, string | number | boolean | string[] | undefined>;

export interface Span {
  traceId: string;
  id: string;
  parent?: Span;
  name: string;
  /** It is a call to another process's model. */
  isRemote?: boolean;
  start: number;
  end: number;
  attributes: Attributes;
  events: { name: string; time: number; attributes: Attributes }[];
}

/** Where the conventions have another name for a provider than Cordon has. */
const PROVIDERS: Record<string, string> = { azure: "azure.ai.openai", bedrock: "aws.bedrock", google: "gcp.gemini" };

export function spansOf(run: string, journal: readonly Recorded[], withContent: boolean): Span[] {
  const trace = new Trace(run, journal[0] as Recorded<events.RunStarted>);
  for (const event of journal) {
    const span = trace.apply(event);
    if (span && withContent) Object.assign(span.attributes, contentOf(event));
    for (let open = span; open; open = open.parent) open.end = Math.max(open.end, event.time);
    if (event.type === "run.ended") break;
  }
  return [...trace.spans.values()];
}

class Trace {
  /** A call's by its position. */
  readonly spans = new Map<string, Span>();
  readonly #traceId: string;
  readonly #started: events.RunStarted;
  readonly #root: Span;
  /** By the position of a tool call: how long its caller's path is. */
  readonly #depths = new Map<string, number>();
  readonly #waits = new Map<string, Span>();
  readonly #reused = new Set<string>();

  constructor(run: string, started: Recorded<events.RunStarted>) {
    const { name, principal, conversation, time } = started;
    this.#traceId = hash("sha256", run).slice(0, 32);
    this.#started = started;
    this.#root = this.#invocation(undefined, name, "", time);
    Object.assign(this.#root.attributes, {
      "cordon.run": run,
      "user.name": principal,
      "gen_ai.conversation.id": conversation,
    });
  }

  /** Gives the span that the event belongs to, if any. */
  apply(event: Recorded): Span | undefined {
    if (event.type === "reused") this.#reused.add(event.at);
    if ("at" in event && this.#reused.has(event.at)) return undefined;
    if (event.type === "model.intent") return this.#chat(event);
    if (event.type === "tool.requested") return this.#tool(event);
    if (event.type === "wait.opened" || event.type === "wait.closed") return this.#wait(event);
    const span = "at" in event ? this.spans.get(event.at) : event.type.startsWith("run.") ? this.#root : undefined;
    if (span) Object.assign(span.attributes, attributesOf(event));
    return span;
  }

  #chat(event: Recorded<events.ModelIntent>): Span {
    const [provider = "", ...rest] = event.model.split("/");
    const operation = event.isEmbedding ? "embeddings" : "chat";
    const model = rest.join("/");
    const attributes = { "gen_ai.provider.name": PROVIDERS[provider] ?? provider, "gen_ai.request.model": model };
    const parent = this.#callerOf(event);
    if (parent.attributes["gen_ai.agent.name"]) {
      parent.attributes["gen_ai.provider.name"] ??= attributes["gen_ai.provider.name"];
    }
    const span = this.#open(event.at, parent, operation, model, event.time, { ...attributes, "cordon.at": event.at });
    return Object.assign(span, { isRemote: true });
  }

  #tool(event: Recorded<events.ToolRequested>): Span {
    const { at, path, steered, time } = event;
    const tool = event.unoffered ? UNOFFERED : event.tool;
    const attributes = {
      "gen_ai.tool.name": tool,
      "gen_ai.tool.type": "function",
      "cordon.at": at,
      "cordon.steered": steered,
    };
    const span = this.#open(at, this.#callerOf(event), "execute_tool", tool, time, attributes);
    this.#depths.set(at, path?.length ?? 1);
    return span;
  }

  #wait(event: Recorded<events.WaitOpened | events.WaitClosed>): Span {
    const isOpened = event.type === "wait.opened";
    const id = isOpened ? event.wait.id : event.id;
    const span = (isOpened ? this.spans.get(event.at) : this.#waits.get(id)) ?? this.#root;
    const about = isOpened
      ? { "cordon.kind": event.wait.kind }
      : { "cordon.decision": event.decision.kind, "user.name": event.by };
    span.events.push({ name: `cordon.${event.type}`, time: event.time, attributes: { "cordon.wait": id, ...about } });
    this.#waits.set(id, span);
    return span;
  }

  /** The journal has no event for entering an agent or a workflow, so one's span begins with its first call. */
  #callerOf({ at, path = [], time }: Recorded<events.ModelIntent | events.ToolRequested>): Span {
    const call = enclosing(at).findLast((outer) => this.#depths.has(outer) && isInsideCall(at, outer));
    const step = stepOf(call ? at.slice(call.length + 1) : at);
    let span = call ? (this.spans.get(call) as Span) : this.#root;
    for (const name of path.slice(call ? this.#depths.get(call) : 1)) span = this.#invocation(span, name, step, time);
    return span;
  }

  #invocation(parent: Span | undefined, name: string, step: string, time: number): Span {
    const kind = Object.hasOwn(frozenOf(this.#started).workflows, name) ? "workflow" : "agent";
    const key = JSON.stringify([parent?.id, name, kind === "agent" && step]);
    return this.#open(key, parent, `invoke_${kind}`, name, time, { [`gen_ai.${kind}.name`]: name });
  }

  #open(key: string, parent: Span | undefined, operation: string, of: string, time: number, given: Attributes): Span {
    const span = this.spans.get(key) ?? {
      traceId: this.#traceId,
      id: hash("sha256", this.#traceId + key).slice(0, 16),
      parent,
      name: `${operation} ${of}`,
      start: time,
      end: time,
      events: [],
      attributes: { "gen_ai.operation.name": operation, ...given },
    };
    this.spans.set(key, span);
    return span;
  }
}

/** The message of an error may quote anything, so only its kind is given. */
function attributesOf(event: Recorded): Attributes {
  switch (event.type) {
    case "run.ended":
      return { "cordon.status": event.status, "error.type": event.error?.code };
    case "tool.intent":
      return { "cordon.effect": event.effect, "cordon.policy": event.policy, "cordon.approvers": event.approvers };
    case "tool.result": {
      const { outcome, policy } = event;
      const error = "message" in outcome ? outcome.status : undefined;
      return { "cordon.status": outcome.status, "error.type": error, ...(policy && { "cordon.policy": policy }) };
    }
    case "model.result":
      return {
        "gen_ai.usage.input_tokens": event.tokens?.input,
        "gen_ai.usage.output_tokens": event.tokens?.output,
        "cordon.cost_usd": event.spent.cost_usd,
        "error.type": "failure" in event.outcome ? "model" : undefined,
      };
    default:
      return {};
  }
}
