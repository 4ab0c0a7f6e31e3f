import type { Json, JsonObject } from "./json.ts";

/** What a provider attached to a part, such as a signature. It goes back to the provider untouched. */
export type ProviderData = Record<string, JsonObject>;

export interface TextPart {
  type: "text";
  text: string;
  providerOptions?: ProviderData;
}

export interface FilePart {
  type: "file";
  filename: string;
  mediaType: string;
  /** In base64. */
  data: string;
}

export interface ReasoningPart {
  type: "reasoning";
  text: string;
  providerOptions?: ProviderData;
}

export interface ToolCallPart {
  type: "tool-call";
  toolCallId: string;
  /** The name that the model knows the tool by: `mail__send`. */
  toolName: string;
  input: JsonObject;
  /** Why the arguments could not be read. `input` is then empty. */
  malformed?: string;
  providerOptions?: ProviderData;
}

export interface ToolResultPart {
  type: "tool-result";
  toolCallId: string;
  toolName: string;
  output: { type: "text"; value: string } | { type: "error-text"; value: string };
}

export type ReplyPart = TextPart | ReasoningPart | ToolCallPart;

export type Message =
  | { role: "system"; content: string }
  | { role: "user"; content: (TextPart | FilePart)[] }
  | { role: "assistant"; content: ReplyPart[] }
  | { role: "tool"; content: ToolResultPart[] };

/** Why a model stopped writing, where that was not its own choice. */
export type CutOff = "length" | "content-filter";

export interface ModelFailure {
  message: string;
  /** When another attempt may be made. Absent when there is no point in one. */
  retryAt?: number;
  /** The request does not fit the model's context window. */
  isTooLong?: true;
}

export type ModelOutcome = { content: ReplyPart[]; cutOff?: CutOff; embedding?: string } | { failure: ModelFailure };

/** A tool's failure is a result like any other: its caller reads it and decides what to do. */
export type ToolOutcome = { status: "ok" | "held"; value: Json } | { status: "failed" | "refused"; message: string };

export function textOf(content: readonly ReplyPart[]): string {
  return content.map((part) => (part.type === "text" ? part.text : "")).join("");
}
