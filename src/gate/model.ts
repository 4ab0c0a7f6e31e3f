import type { JsonObject } from "../core/json.ts";
import type { Message, ModelOutcome } from "../core/messages.ts";
import type { Fetch } from "../net/net.ts";

export interface ModelRequest {
  messages: readonly Message[];
  tools: readonly { name: string; description: string; inputSchema: JsonObject }[];
  /** Asks for a reply that is JSON of this shape, with no tool call. */
  schema?: JsonObject;
  /** Asks for the embedding of this text, in place of a reply. */
  embed?: string;
  /** Stands for all of the above. Its maker can keep it up to date message by message. */
  digest: string;
  /** An estimate. */
  inputTokens: number;
  /** For a request that a coder wrote, and that the journal could not otherwise tell: its new parts. */
  added?: JsonObject;
}

export interface Tokens {
  /** Cached ones included. */
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export interface Completion {
  outcome: ModelOutcome;
  tokens: Tokens;
  warning?: string;
}

export interface CompleteOptions {
  maxOutputTokens: number;
  signal: AbortSignal;
  /** Present when someone wants the text as it is written. */
  onText?(text: string): void;
  /** For a request that is in the provider's own format already. `around` puts it in the place of the client's. */
  relay?: { stream: boolean; around(send: Fetch): Fetch };
}

/** US dollars for these tokens. */
export type Pricing = (tokens: Tokens) => number;

export interface Model {
  /** `provider/model`. */
  name: string;
  /** References to those that it is called with, for the journal. */
  credentials?: string[];
  maxOutputTokens: number;
  pricing(): Promise<Pricing | undefined>;
  /** A provider's failure is an outcome. It rejects only when `signal` aborts. */
  complete(request: ModelRequest, options: CompleteOptions): Promise<Completion>;
}

/** Within a quarter or so for prose and code. The provider's own count replaces it as soon as there is one. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 4);
}
