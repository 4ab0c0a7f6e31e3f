import { hash } from "node:crypto";
import type { JsonObject } from "../core/json.ts";
import type { Message } from "../core/messages.ts";
import type { Tools } from "../gate/context.ts";
import { estimateTokens, type ModelRequest } from "../gate/model.ts";
import { LONG_RESULT_BYTES } from "../gate/tool-result.ts";
import type { Entry, Task } from "./entry.ts";
import { render } from "./render.ts";
import { Shelf } from "./shelf.ts";

/** The most that a model reads of one result, however large its window. */
const MAX_RESULT_BYTES = 128 * 1024;
/** About what providers charge for an image or a page. */
const TOKENS_A_FILE = 1600;

/** An entry as the model reads it. */
export interface Rendered {
  entry: Entry;
  messages: readonly Message[];
  tokens: number;
}

/**
 * What a model sees. It is rebuilt from the journal's results on resume, and never stored as such. It only grows at
 * its end, so that a provider's cache holds, until it is compacted.
 */
export class Conversation {
  readonly shelf: Shelf;
  readonly task: Task;
  /** The tokens that a request may have. */
  room: number;
  entries: Rendered[] = [];
  readonly #instructions: string;
  #messages: Message[] = [];
  #digest = "";
  #tokens = 0;

  constructor(instructions: string, tools: Tools, room: number, task: Task) {
    this.shelf = new Shelf(tools, room, () => Math.floor(this.#resultLimit / 4));
    this.task = task;
    this.room = room;
    this.#instructions = instructions;
    this.replace([...(task.earlier ?? []), task]);
  }

  /** An estimate. */
  get tokens(): number {
    return this.#tokens + this.shelf.tokens;
  }

  add(entry: Entry): void {
    const messages = render(entry, this.#resultLimit, (name) => this.shelf.wireName(name));
    const before = this.#tokens;
    if ("reply" in entry) this.shelf.noticeCalls(entry);
    for (const message of messages) this.#append(message);
    this.entries.push({ entry, messages, tokens: this.#tokens - before });
  }

  replace(entries: readonly Entry[]): void {
    [this.entries, this.#messages, this.#digest, this.#tokens] = [[], [], "", 0];
    this.shelf.reset();
    if (this.#instructions) this.#append({ role: "system", content: this.#instructions });
    for (const entry of entries) this.add(entry);
  }

  /** The model's window has turned out to be smaller than this conversation. */
  shrink(): void {
    this.room = Math.floor(0.6 * Math.min(this.room, this.tokens));
    this.replace(this.entries.map(({ entry }) => entry));
  }

  request(schema?: JsonObject): ModelRequest {
    const { definitions: tools, digest } = this.shelf;
    const both = this.#digest.slice(0, 14) + digest.slice(0, 8);
    return { messages: this.#messages, tools, schema, digest: both, inputTokens: this.tokens };
  }

  /** In bytes, which makes it about a quarter of the room. */
  get #resultLimit(): number {
    return Math.max(LONG_RESULT_BYTES, Math.min(this.room, MAX_RESULT_BYTES));
  }

  /** Each message is hashed and measured once, so a turn costs no more as the conversation grows. */
  #append(message: Message): void {
    const text = JSON.stringify(message);
    const files = message.role === "user" ? message.content.filter((part) => part.type === "file") : [];
    this.#messages.push(message);
    this.#digest = hash("sha256", this.#digest + text, "base64url");
    this.#tokens += files.reduce((sum, { data }) => sum + TOKENS_A_FILE - (data.length >> 2), estimateTokens(text));
    this.shelf.noticeHandles(text);
  }
}
