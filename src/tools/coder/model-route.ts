import { Readable } from "node:stream";
import type { ModelConfig } from "../../config/schema.ts";
import { digestOf, type Json, type JsonObject } from "../../core/json.ts";
import type { ModelOutcome } from "../../core/messages.ts";
import { Slots } from "../../core/slots.ts";
import {
  type CompleteOptions,
  type Completion,
  estimateTokens,
  type Model,
  type ModelRequest,
} from "../../gate/model.ts";
import type { ToolContext } from "../../gate/tool.ts";
import type { Fetch, Outgoing } from "../../net/net.ts";
import type { Reply } from "../../net/proxy/exchange.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import { admit } from "./admit.ts";
import { redactedJson, redactedReply } from "./redaction.ts";
import type { Wire } from "./wires/wire.ts";

/** A request that fails takes no turn from the budget, but it does take room in the journal. */
const MAX_FAILURES = 50;
const REPLY_HEADERS = ["content-type", "retry-after", "retry-after-ms"];

export interface RouteSettings {
  wire: Wire;
  model: Model;
  config: ModelConfig;
  drop: readonly string[];
  redactor: Redactor;
}

/** A request that has been let in, and the provider's reply once there is all of one. */
interface Exchange {
  body: JsonObject;
  headers: Record<string, string>;
  response?: Response;
}

/** The one thing that a coder can reach. It makes each of the program's requests into a model call through the gate. */
export class ModelRoute {
  /** Aborts when the gate will take no more calls. */
  readonly failed: AbortSignal;
  readonly #failing = new AbortController();
  readonly #settings: RouteSettings;
  readonly #context: ToolContext;
  /** A request is read only in its turn, so that no more than one is ever in memory. */
  readonly #turn = new Slots(1);
  readonly #recorded = new Set<string>();
  #failures = 0;
  #isClosed = false;

  constructor(settings: RouteSettings, context: ToolContext) {
    this.failed = this.#failing.signal;
    this.#settings = settings;
    this.#context = context;
  }

  answer(request: Outgoing, gone: AbortSignal): Promise<Reply> {
    const { wire, drop, redactor } = this.#settings;
    return this.#turn.use(async () => {
      gone.throwIfAborted();
      if (this.#isClosed) throw new Error("The program has ended.");
      if (this.#failures >= MAX_FAILURES) throw new Error(`${MAX_FAILURES} requests to the model have failed.`);
      const body = redactedJson(await admit(request, wire, drop), redactor);
      const exchange: Exchange = { body, headers: wire.headers(request.headers) };
      const outcome = await this.#call(exchange).catch((error: unknown) => {
        this.#failing.abort(error);
        throw error;
      });
      if ("failure" in outcome) this.#failures++;
      return this.#reply(exchange.response ?? standIn(outcome));
    });
  }

  /** A request that has been sent is waited for, so that its cost is known. */
  close(): Promise<void> {
    this.#isClosed = true;
    return this.#turn.use(async () => undefined);
  }

  #call(exchange: Exchange): Promise<ModelOutcome> {
    const { wire, model } = this.#settings;
    const { body } = exchange;
    return this.#context.complete({
      model: {
        name: model.name,
        credentials: model.credentials,
        maxOutputTokens: Math.min(model.maxOutputTokens, wire.longestReply(body) ?? Infinity),
        pricing: () => model.pricing(),
        complete: (request, options) => this.#send(exchange, request, options),
      },
      request: {
        messages: [],
        tools: [],
        digest: digestOf(body),
        inputTokens: estimateTokens(JSON.stringify(body)),
        added: this.#unrecorded(body),
      },
    });
  }

  /** The model's own client gives the address and the key, and reads the reply. Only the body is the program's. */
  async #send(exchange: Exchange, request: ModelRequest, options: CompleteOptions): Promise<Completion> {
    const { wire, model, config } = this.#settings;
    const body = JSON.stringify({
      ...wire.bounded(exchange.body, options.maxOutputTokens, config),
      model: config.model,
    });
    const around =
      (send: Fetch): Fetch =>
      async (url, init) => {
        const headers = new Headers(init?.headers);
        for (const [name, value] of Object.entries(exchange.headers)) headers.append(name, value);
        const response = await send(url, { ...init, headers, body });
        const text = (await response.text()) || null;
        exchange.response = new Response(text, response);
        return new Response(text, response);
      };
    const completion = await model.complete(request, {
      ...options,
      relay: { stream: exchange.body.stream === true, around },
    });
    const { outcome, tokens } = completion;
    // A program could see to it that its replies cannot be counted.
    const isUncounted = "failure" in outcome && tokens.input > 0;
    return isUncounted ? { ...completion, tokens: { ...tokens, output: options.maxOutputTokens } } : completion;
  }

  /** Every request repeats the conversation. These are its fields, and the items of its lists, that are new. */
  #unrecorded(body: JsonObject): JsonObject {
    const parts = Object.entries(body).flatMap(([field, value]): [string, Json][] =>
      Array.isArray(value) ? value.map((item, i) => [`${field}.${i}`, item]) : [[field, value]],
    );
    const isNew = (part: unknown): boolean => {
      // A mark for the provider's cache moves on to the last message each time.
      const digest = digestOf(JSON.stringify(part, (key, value) => (key === "cache_control" ? undefined : value)));
      if (this.#recorded.has(digest)) return false;
      this.#recorded.add(digest);
      return true;
    };
    return Object.fromEntries(parts.filter(isNew));
  }

  async #reply(response: Response): Promise<Reply> {
    const { wire, redactor } = this.#settings;
    const passed = [...response.headers].filter(([name]) => REPLY_HEADERS.includes(name));
    return {
      statusCode: response.status,
      headers: Object.fromEntries(passed.map(([name, value]) => [name, redactor.text(value)])),
      body: Readable.from([Buffer.from(redactedReply(await response.text(), wire, redactor))]),
    };
  }
}

/** For when the provider gave no whole reply. Programs try again after a 502. */
function standIn(outcome: ModelOutcome): Response {
  const { message = "No reply came.", retryAt = undefined } = "failure" in outcome ? outcome.failure : {};
  return Response.json({ type: "error", error: { type: "api_error", message } }, { status: retryAt ? 502 : 400 });
}
