import { messageOf } from "../../core/errors.ts";
import { printable } from "../../core/printable.ts";
import type { Redactor } from "../../secrets/redactor.ts";

type Fields = Record<string, string | number | boolean | undefined>;

/** A line of JSON for each thing that happens. It says who and what, and holds none of a run's content. */
export class Log {
  readonly #write: (line: string) => void;
  readonly #redactor: Redactor;

  constructor(write: (line: string) => void, redactor: Redactor) {
    this.#write = write;
    this.#redactor = redactor;
  }

  info(event: string, fields: Fields = {}): void {
    this.#line("info", event, fields);
  }

  error(event: string, error: unknown, fields: Fields = {}): void {
    this.#line("error", event, { ...fields, error: this.#redactor.text(messageOf(error)) });
  }

  #line(level: string, event: string, fields: Fields): void {
    this.#write(`${printable(JSON.stringify({ time: new Date().toISOString(), level, event, ...fields }))}\n`);
  }
}
