import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3Prompt } from "@ai-sdk/provider";
import { modelName } from "../config/models.ts";
import { referencesTo } from "../config/references.ts";
import type { ModelConfig } from "../config/schema.ts";
import { modelSecrets } from "../config/secret-refs.ts";
import { withTimeout } from "../core/abort.ts";
import { showDuration } from "../core/duration.ts";
import { NoReply } from "../core/errors.ts";
import type { ReplyPart } from "../core/messages.ts";
import * as gate from "../gate/model.ts";
import { endpointOf } from "../net/hosts.ts";
import type { Fetch, Net } from "../net/net.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { quantised } from "./embedding.ts";
import { diagnose } from "./failure.ts";
import { pricingFor } from "./prices.ts";
import type { Connection, Provider } from "./providers/provider.ts";
import { collectStream, type Generated, toReply } from "./reply.ts";

const MAX_RESPONSE_BYTES = 64 * 2 ** 20;

interface Client {
  credentials: string;
  connection: Connection;
  model?: LanguageModelV3;
}

/** A model behind an HTTP API. One call to `complete` is one request: retries pass the gate again. */
export class RemoteModel implements gate.Model {
  readonly name: string;
  readonly credentials: string[] | undefined;
  readonly maxOutputTokens: number;
  readonly #config: ModelConfig;
  readonly #provider: Provider;
  readonly #net: Net;
  readonly #secrets: Secrets;
  readonly #thinkingBudget: number;
  #pricing: Promise<gate.Pricing | undefined> | undefined;
  #client: Client | undefined;

  constructor(config: ModelConfig, provider: Provider, net: Net, secrets: Secrets) {
    this.name = modelName(config);
    this.credentials = referencesTo(modelSecrets(config));
    this.#thinkingBudget = provider.thinkingBudget?.(config.options, config.model ?? "") ?? 0;
    this.maxOutputTokens = config.max_output_tokens + this.#thinkingBudget;
    this.#config = config;
    this.#provider = provider;
    this.#net = net;
    this.#secrets = secrets;
  }

  pricing(): Promise<gate.Pricing | undefined> {
    this.#pricing ??= pricingFor(this.#config, this.#provider.priceId);
    return this.#pricing;
  }

  async complete(request: gate.ModelRequest, options: gate.CompleteOptions): Promise<gate.Completion> {
    const maxOutputTokens = options.maxOutputTokens - this.#thinkingBudget;
    // What the run has left would all go on thinking.
    if (maxOutputTokens < 1) return { outcome: { content: [], cutOff: "length" }, tokens: { input: 0, output: 0 } };
    const { timeout } = this.#config;
    const stream = options.relay?.stream ?? this.#config.stream ?? options.onText !== undefined;
    const timedOut = (): Error => new NoReply(`no whole reply within ${showDuration(timeout)}`);
    try {
      const { embed } = request;
      if (embed !== undefined)
        return await withTimeout(options.signal, timeout, timedOut, (s) => this.#embed(embed, s));
      const generated = await withTimeout(options.signal, timeout, timedOut, async (abortSignal) => {
        const model = this.#modelOf(await this.#connect(), options.relay);
        const call = { ...this.#callOptions(request), maxOutputTokens, abortSignal };
        return stream ? collectStream((await model.doStream(call)).stream, options.onText) : model.doGenerate(call);
      });
      const reply = toReply(generated, this.#provider.echo);
      const tokens = countTokens(generated, request, reply.content);
      const { unified, raw } = generated.finishReason;
      const hasFailed = unified === "error" || raw === "error";
      const outcome = hasFailed ? { failure: { message: `the reply ended in ${raw}`, retryAt: Date.now() } } : reply;
      return { outcome, tokens, warning: this.#truncationWarning(request.inputTokens, tokens.input) };
    } catch (error) {
      options.signal.throwIfAborted();
      const { failure, billable } = diagnose(error);
      return { outcome: { failure }, tokens: { input: billable ? request.inputTokens : 0, output: 0 } };
    }
  }

  async #embed(text: string, abortSignal: AbortSignal): Promise<gate.Completion> {
    const [config, { connection }] = [this.#config, await this.#connect()];
    const embedder = this.#provider.embedder?.(config.model ?? "", connection, config);
    const reply = await embedder?.doEmbed({
      values: [text],
      abortSignal,
      providerOptions: this.#provider.options(config),
    });
    const embedding = quantised(reply?.embeddings[0]);
    const tokens = { input: positive(reply?.usage?.tokens) || gate.estimateTokens(text), output: 0 };
    const failure = { message: "the reply holds no usable embedding" };
    return { outcome: embedding ? { content: [], embedding } : { failure }, tokens };
  }

  #modelOf(client: Client, relay: gate.CompleteOptions["relay"]): LanguageModelV3 {
    const [config, { connection }] = [this.#config, client];
    const over = (fetch: Fetch): LanguageModelV3 =>
      this.#provider.connect(config.model ?? "", { ...connection, fetch }, config);
    if (relay) return over(relay.around(connection.fetch));
    client.model ??= over(connection.fetch);
    return client.model;
  }

  /** Secrets are read for every request, so a rotated key takes effect at once. */
  async #connect(): Promise<Client> {
    const { key, aws, headers } = this.#config;
    const secrets = this.#secrets;
    const revealed = {
      apiKey: key ? await secrets.reveal(key) : "",
      headers: await secrets.headers(headers),
      aws: aws && {
        accessKeyId: await secrets.reveal(aws.access_key_id),
        secretAccessKey: await secrets.reveal(aws.secret_access_key),
        sessionToken: aws.session_token && (await secrets.reveal(aws.session_token)),
      },
    };
    const credentials = JSON.stringify(revealed);
    if (this.#client?.credentials !== credentials) {
      const baseURL = this.#provider.baseUrl(this.#config);
      const fetch = this.#net.fetcher({ hosts: [endpointOf(baseURL)], maxBytes: MAX_RESPONSE_BYTES });
      this.#client = { credentials, connection: { ...revealed, baseURL, fetch } };
    }
    return this.#client;
  }

  #callOptions({ messages, tools, schema }: gate.ModelRequest): LanguageModelV3CallOptions {
    const { cache, model = "", temperature } = this.#config;
    const mark = cache ? this.#provider.cacheMark?.(model) : undefined;
    // The first mark outlives the run, for the next one with the same agent. The last serves the next turn.
    const marked = (i: number): boolean => i === 0 || i === messages.length - 1;
    const prompt = mark ? messages.map((m, i) => (marked(i) ? { ...m, providerOptions: mark } : m)) : messages;
    const call: LanguageModelV3CallOptions = {
      prompt: prompt as LanguageModelV3Prompt,
      tools: tools.length > 0 ? tools.map((tool) => ({ type: "function", ...tool })) : undefined,
      toolChoice: schema && tools.length > 0 ? { type: "none" } : undefined,
      // Providers take only an object as a format. The instructions give the schema too, and the answer is checked.
      responseFormat: schema?.type === "object" ? { type: "json", name: "answer", schema } : undefined,
      temperature,
      providerOptions: this.#provider.options(this.#config),
    };
    return this.#provider.adjust?.(call, model) ?? call;
  }

  /** Some local servers drop whatever does not fit their context window, and answer 200 all the same. */
  #truncationWarning(sent: number, counted: number): string | undefined {
    if (this.#config.provider !== "openai-compatible" || sent < 3000 || counted > sent / 2) return undefined;
    return (
      `${this.name} counted less than half of the tokens that it was sent, so its server is probably cutting the ` +
      "prompt to fit a small context window. Raise that: for Ollama, set OLLAMA_CONTEXT_LENGTH or num_ctx. " +
      "Then give the model the same context_window."
    );
  }
}

/** A provider that reports nothing, or zero, is not free: an estimate is charged. */
function countTokens({ usage }: Generated, request: gate.ModelRequest, content: ReplyPart[]): gate.Tokens {
  return {
    input: positive(usage.inputTokens.total) || request.inputTokens,
    output: positive(usage.outputTokens.total) || gate.estimateTokens(JSON.stringify(content)),
    cacheRead: positive(usage.inputTokens.cacheRead),
    cacheWrite: positive(usage.inputTokens.cacheWrite),
  };
}

function positive(count = 0): number {
  return Number.isFinite(count) ? Math.max(0, Math.round(count)) : 0;
}
