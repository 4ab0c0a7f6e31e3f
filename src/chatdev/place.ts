/** A part of a ChatDev file. Whatever is said about it is said with its line. */
import type { z } from "zod";
import { type Document, parseWith, refuse } from "../config/document.ts";
import { isObject, type Path } from "../core/json.ts";
import { quoted } from "../core/printable.ts";

export interface Note {
  /** `file:line:column` */
  where: string;
  message: string;
}

const NOTHING_LIKE_IT = "It has no counterpart here.";
const RETRIES = "Cordon has its own pauses, and its own list of failures that are worth another attempt.";
const MCP_START = "A server has the variables that `env` lists, and is ready when it answers.";
const ADVICE = new Map(
  Object.entries({
    "input output": "To seed an inbox, send it a message from a start node, by an edge with `wake: false`.",
    dynamic: "ChatDev ignores it too, unless it is on an edge.",
    env: "ChatDev never passes it on either. Put variables in `sandbox.env`.",
    embedding: "A folder is searched by its words.",
    index_path: "The index is made when it is needed.",
    max_items: "`memory.max_entries` bounds all stores together.",
    similarity_threshold: "The best `top_k` are taken, however close they are.",
    "inherit_env startup_timeout wait_for_log": MCP_START,
    "min_wait_seconds max_wait_seconds retry_on_status_codes retry_on_error_substrings": RETRIES,
    "retry_on_exception_types non_retry_exception_types": RETRIES,
  }).flatMap(([keys, advice]) => keys.split(" ").map((key) => [key, advice] as const)),
);

export class Place {
  readonly #document: Document;
  readonly #notes: Note[];
  readonly #path: Path;

  constructor(document: Document, notes: Note[], path: Path = []) {
    this.#document = document;
    this.#notes = notes;
    this.#path = path;
  }

  get value(): unknown {
    const step = (value: unknown, key: Path[number]): unknown =>
      key === 0 && !Array.isArray(value) ? value : (value as Record<string, unknown> | undefined)?.[key];
    return this.#path.reduce(step, this.#document.value);
  }

  at(...path: Path): Place {
    return new Place(this.#document, this.#notes, [...this.#path, ...path]);
  }

  note(message: string): void {
    this.#notes.push({ where: this.#document.where(this.#path, "key"), message });
  }

  atMost(given: number, most: number): number {
    if (given > most) this.note(`${given} is lowered to ${most}, which is the most that Cordon takes here.`);
    return Math.min(given, most);
  }

  fail(message: string): never {
    throw refuse(this.#document, [{ path: this.#path, message }]);
  }

  /** Validates it, and notes each key that the schema has no use for. */
  read<S extends z.ZodType>(schema: S): z.output<S> {
    const where: Document["where"] = (path, part) => this.#document.where([...this.#path, ...path], part);
    const read = parseWith(schema, { value: this.value ?? {}, where });
    this.#noteUnread(this.value, read);
    return read;
  }

  #noteUnread(given: unknown, read: unknown): void {
    if (Array.isArray(read)) for (const [i, item] of [given].flat().entries()) this.at(i).#noteUnread(item, read[i]);
    if (!isObject(given) || !isObject(read)) return;
    for (const [key, value] of Object.entries(given)) {
      if (Object.hasOwn(read, key)) this.at(key).#noteUnread(value, read[key]);
      else if (typeof value !== "object" || Object.keys(value ?? {}).length > 0)
        this.at(key).note(`${quoted(key)} is left out. ${ADVICE.get(key) ?? NOTHING_LIKE_IT}`);
    }
  }
}
