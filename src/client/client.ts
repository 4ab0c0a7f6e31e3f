import { EventSourceParserStream } from "eventsource-parser/stream";
import { onAbort } from "../core/abort.ts";
import { CordonError } from "../core/errors.ts";
import type { RunEvent } from "../core/events.ts";
import type { Run } from "../core/run.ts";
import type {
  ApproveOptions,
  DenyOptions,
  EventsOptions,
  FollowOptions,
  ListOptions,
  ResolveOptions,
} from "../runtime/options.ts";
import type { CompensationPlan } from "../runtime/recovery/compensate.ts";
import type { RetryOptions, RetryPlan } from "../runtime/recovery/retry.ts";
import type { RunOptions } from "../runtime/request.ts";
import type { InputOf, OutputOf, RouteKey } from "../server/routes.ts";
import { Replies } from "./replies.ts";
import { type CallOptions, type Connection, send } from "./transport.ts";

export interface ClientOptions extends Connection {
  /** Hears the events of each run that this object waits for. */
  onEvent?(event: RunEvent): void;
}

/** Proxies commonly close a connection that has been silent for a minute. */
const WAIT_SECONDS = 45;
const RETRIES = 8;
const MAX_PAGE = 1000;

/**
 * A Cordon server, with the library's methods for runs. It acts as the principal of its token.
 *
 * A method that carries a run on resolves when that run ends or waits. A run that fails is a result, with its `error`.
 * A request that is refused, or gets no reply, rejects with a `CordonError`. None that changes something is repeated.
 */
export class Client {
  readonly #options: ClientOptions;
  /** @internal By run, the last event that `onEvent` has heard. Whoever has those before it already can say so here. */
  readonly heard: Map<string, number> = new Map();

  /** Nothing is sent until the first call. */
  constructor(options: ClientOptions) {
    this.#options = options;
  }

  /** Any route, by its method and path. Its path's parameters, its query and its body are given as one object. */
  call<K extends RouteKey>(key: K, input: InputOf<K> & object, options?: CallOptions): Promise<OutputOf<K>> {
    return send(this.#options, key, input, options) as Promise<OutputOf<K>>;
  }

  /** Like `run`, but resolves as soon as the run is on disk. With `stream`, `events` misses none of a model's text. */
  start(name: string, options: Omit<RunOptions, "principal" | "signal"> & { stream?: boolean } = {}): Promise<Run> {
    const { idempotencyKey, onAsk, dryRun, attachments, untrusted, include, ...rest } = options;
    const request = {
      name,
      ...rest,
      attachments: attachments?.map(({ name, content }) => ({ name, content: base64(content) })),
      untrusted: untrusted as boolean | string[] | undefined,
      include: include as string[] | undefined,
      on_ask: onAsk,
      dry_run: dryRun,
    };
    return this.call("POST /v1/runs", request, {
      headers: idempotencyKey ? { "idempotency-key": idempotencyKey } : {},
    });
  }

  /** Runs an agent or a workflow, until it ends or waits. Set `untrusted` if the prompt holds a stranger's text. */
  async run(name: string, { signal, ...options }: Omit<RunOptions, "principal"> = {}): Promise<Run> {
    signal?.throwIfAborted();
    return this.settled(await this.start(name, { ...options, stream: this.#options.onEvent && true }), signal);
  }

  /** A run as it stands now. Rejects with the code `not_found` if there is none, or it is not yours to see. */
  get(id: string): Promise<Run> {
    return this.call("GET /v1/runs/:id", { id });
  }

  /** The runs that you may see, newest first. */
  async list({ limit = Infinity, before, ...filter }: ListOptions = {}): Promise<Run[]> {
    const runs: Run[] = [];
    for (let cursor: string | null | undefined = before; cursor !== null && runs.length < limit; ) {
      const paging = { cursor, limit: Math.min(limit - runs.length, MAX_PAGE) };
      const page: OutputOf<"GET /v1/runs"> = await this.call("GET /v1/runs", { ...filter, ...paging });
      runs.push(...page.items);
      cursor = page.next;
    }
    return runs;
  }

  /**
   * A run's events, past and then live, until it ends or waits; with `until: "end"`, through its waits too.
   * If the connection breaks, it goes on where it was.
   */
  async *events(
    id: string,
    options: EventsOptions & { until?: "end" | "waiting" } = {},
  ): AsyncIterableIterator<RunEvent> {
    let { after = 0, until = "waiting", signal } = options;
    const replies = new Replies();
    for (let failures = 0; ; replies.reconnected()) {
      try {
        const { body } = await this.call("GET /v1/runs/:id/events", { id, after, until }, { signal });
        let isOver = false;
        const parser = new EventSourceParserStream({
          onComment(comment) {
            isOver = comment === "end";
          },
        });
        for await (const message of (body as ReadableStream).pipeThrough(new TextDecoderStream()).pipeThrough(parser)) {
          [after, failures] = [Number(message.id ?? after), 0];
          yield* replies.unheard(JSON.parse(message.data));
        }
        if (isOver) return;
        throw new CordonError("network", `The server broke off the events of ${id}.`);
      } catch (error) {
        if (signal?.aborted) return;
        await backOff(error, ++failures);
      }
    }
  }

  /** Lets a call go ahead. `id` is that of an approval in a run's `waiting`. */
  async approve(id: string, { remember, paths }: ApproveOptions = {}): Promise<Run> {
    const request = { id, remember, paths: paths?.slice(), wait: await this.#holdFor(id) };
    return this.settled(await this.call("POST /v1/approvals/:id", { ...request, decision: "approve" }));
  }

  /** Refuses a call. `id` is that of an approval in a run's `waiting`. */
  async deny(id: string, { note }: DenyOptions = {}): Promise<Run> {
    const wait = await this.#holdFor(id);
    return this.settled(await this.call("POST /v1/approvals/:id", { id, decision: "deny", note, wait }));
  }

  /** Answers a question in a run's `waiting`, with text or a value that matches its `schema`. */
  async answer(id: string, answer: unknown): Promise<Run> {
    return this.settled(await this.call("POST /v1/questions/:id", { id, answer, wait: await this.#holdFor(id) }));
  }

  /**
   * Seconds for which the reply to a decision is to be held back. Of another's run, that reply is all that the caller
   * will learn. A run that they can see is followed instead, which gives its events live and outlasts a restart.
   */
  async #holdFor(wait: string): Promise<number> {
    const seen = this.call("GET /v1/waits/:id", { id: wait }).then(({ run }) => this.get(run.id));
    return (await seen.catch(() => undefined)) ? 0 : WAIT_SECONDS;
  }

  /** Says whether an `uncertain` act in a run's `waiting` took effect. */
  async resolve(id: string, { applied, result }: ResolveOptions): Promise<Run> {
    return this.settled(await this.call("POST /v1/uncertain/:id", { id, applied, result }));
  }

  /** Sends a workflow's run a signal. One that comes early is kept until a step waits for it. */
  async signal(id: string, name: string, payload: unknown = null): Promise<Run> {
    return this.settled(await this.call("POST /v1/runs/:id/signals", { id, name, payload }));
  }

  /** Has the server look at a run again, as after `cordon stop --release`. */
  async resume(id: string): Promise<Run> {
    return this.settled(await this.call("POST /v1/runs/:id/resume", { id }));
  }

  /** Starts a run that follows an ended one, under the present configuration, and reuses the steps that it finished. */
  async retry(id: string, { review, signal, ...options }: RetryOptions & FollowOptions<RetryPlan> = {}): Promise<Run> {
    const request = { id, ...options };
    if (review && (await review(await this.call("POST /v1/runs/:id/retry/plan", request))) === false) {
      return this.get(id);
    }
    return this.settled(await this.call("POST /v1/runs/:id/retry", request), signal);
  }

  /** Starts a run that follows an ended one, and runs the `undo` of each step that it finished, latest first. */
  async compensate(id: string, { review, signal }: FollowOptions<CompensationPlan> = {}): Promise<Run> {
    if (review && (await review(await this.call("POST /v1/runs/:id/compensate/plan", { id }))) === false) {
      return this.get(id);
    }
    return this.settled(await this.call("POST /v1/runs/:id/compensate", { id }), signal);
  }

  /** Ends a run, and aborts its calls. An act that was cut off stays in `waiting`, as `uncertain`. */
  cancel(id: string): Promise<Run> {
    return this.call("POST /v1/runs/:id/cancel", { id });
  }

  /** Waits for a run to end, wait or stall. Aborting `signal` cancels it. Another's run, which you may not see, is given back. */
  async settled(given: Run, signal?: AbortSignal): Promise<Run> {
    const { id } = given;
    const { onEvent } = this.#options;
    if (given.stalled && given.status === "running") return signal?.aborted ? this.cancel(id) : given;
    const stopListening = onAbort(signal, () => void this.cancel(id).catch(() => undefined));
    try {
      for await (const event of onEvent ? this.events(id, { after: this.heard.get(id) }) : []) {
        if ("seq" in event) this.heard.set(id, event.seq);
        onEvent?.(event);
      }
      let run = given;
      for (let failures = 0; run.status === "running" && !run.stalled; ) {
        const asked = this.call("GET /v1/runs/:id", { id, wait: WAIT_SECONDS });
        const latest = await asked.catch((error: unknown) => backOff(error, ++failures));
        if (latest) [run, failures] = [latest, 0];
      }
      if (run.status !== "waiting") this.heard.delete(id);
      return run;
    } catch (error) {
      if (error instanceof CordonError && error.code === "not_found") return given;
      throw error;
    } finally {
      stopListening();
    }
  }
}

/** Waits before a read is tried again, for some 30 seconds in all, which outlasts a restart. */
async function backOff(error: unknown, failures: number): Promise<undefined> {
  const isLasting = error instanceof CordonError && !["network", "stopped", "busy"].includes(error.code);
  if (isLasting || failures > RETRIES) throw error;
  await new Promise((resolve) => setTimeout(resolve, 60 * 2 ** failures));
}

/** A browser has no Buffer. */
function base64(content: string | Uint8Array): string {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}
