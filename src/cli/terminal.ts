import { Writable } from "node:stream";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { styleText } from "node:util";
import { messageOf } from "../core/errors.ts";
import { printable, visible } from "../core/printable.ts";
import { Redactor } from "../secrets/redactor.ts";
import { lostOutput } from "./output.ts";
import { StatusLine } from "./status-line.ts";

export type Style = "bold" | "dim" | "italic" | "underline" | "strikethrough" | "red" | "green" | "yellow" | "cyan";
export type Paint = (style: Style, text: string) => string;

/** Results go to standard output. Progress, questions and errors go to standard error. */
export class Terminal {
  readonly paintOut: Paint = painter(process.stdout);
  readonly paint: Paint = painter(process.stderr);
  /** The home and its projects are given this one, so it knows every secret that the command has read. */
  readonly redactor: Redactor = new Redactor();
  readonly #leaving = new AbortController();
  readonly #status = new StatusLine(process.stderr, () => this.#isMidLine || this.#isAsking);
  #isMidLine = false;
  #isAsking = false;

  /** A person can be asked things. Standard input comes last, because looking at it opens it. */
  get isInteractive(): boolean {
    return Boolean(process.stderr.isTTY && process.stdin.isTTY);
  }

  print(text: string): void {
    this.#endLine();
    process.stdout.write(text.endsWith("\n") ? text : `${text}\n`);
  }

  /** Someone else's text: unchanged for a pipe, and made harmless for a terminal. */
  result(text: string): void {
    this.print(process.stdout.isTTY ? printable(text) : text);
  }

  /** The same, for bytes. */
  bytes(content: Buffer): void {
    this.status(undefined);
    process.stdout.write(process.stdout.isTTY ? printable(content.toString()) : content);
  }

  /** The escapes are JSON's own, so the value is the same, and a terminal that shows it takes no orders from it. */
  json(value: unknown): void {
    this.print(printable(JSON.stringify(value, null, 2)));
  }

  note(text: string, style?: Style): void {
    this.#endLine();
    process.stderr.write(`${style ? this.paint(style, text) : text}\n`);
  }

  /** An error's text may quote anything that its code had at hand. */
  problem(error: unknown, style: Style = "red"): void {
    this.note(printable(this.redactor.text(messageOf(error))), style);
  }

  /** Says what is under way, to a person who is watching, until something else is or nothing is. */
  status(doing: string | undefined): void {
    this.#status.show(doing && visible(doing));
  }

  /** Resolves once it has been written. Even a reader that has gone is a failure here. */
  deliver(line: string): Promise<void> {
    this.#endLine();
    return new Promise((done, failed) =>
      process.stdout.write(`${printable(line)}\n`, (error) => (error ? failed(lostOutput(error)) : done())),
    );
  }

  /** Part of a line of a model's text. */
  stream(text: string): void {
    this.#status.erase();
    process.stderr.write(printable(text));
    this.#isMidLine = !text.endsWith("\n");
  }

  /** Resolves to nothing at the end of input. Ctrl-C does that too, after raising SIGINT as it would elsewhere. */
  async ask(question: string, { hidden = false } = {}): Promise<string | undefined> {
    const { createInterface } = await import("node:readline");
    this.#endLine();
    this.#isAsking = true;
    const output = hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
    const lines = createInterface({
      input: process.stdin,
      output,
      terminal: true,
      prompt: "",
      signal: this.#leaving.signal,
    });
    const answer = await new Promise<string | undefined>((resolve) => {
      lines.once("close", () => resolve(undefined));
      lines.once("SIGINT", () => {
        resolve(undefined);
        if (!process.emit("SIGINT", "SIGINT")) process.kill(process.pid, "SIGINT");
      });
      // Whatever was typed before the question was on the screen cannot be an answer to it.
      void typedAhead().then(() => {
        if (!process.stdin.isRaw) return;
        lines.write(null, { ctrl: true, name: "u" });
        if (hidden) process.stderr.write(question);
        lines.question(question, resolve);
      });
    });
    lines.close();
    this.#isAsking = false;
    if (hidden || answer === undefined) process.stderr.write("\n");
    return answer;
  }

  /** Aborts with `stopAsking`. */
  get leaving(): AbortSignal {
    return this.#leaving.signal;
  }

  /** The question on the screen, and every later one, goes unanswered. */
  stopAsking(): void {
    this.#leaving.abort();
  }

  async confirm(question: string): Promise<boolean> {
    return /^y(es)?$/i.test((await this.ask(`${question} [y/N] `))?.trim() ?? "");
  }

  async flush(): Promise<void> {
    this.#endLine();
    const busy = [process.stdout, process.stderr].filter(({ writableLength }) => writableLength > 0);
    await Promise.all(busy.map((stream) => new Promise((done) => stream.write("", done))));
    // A write that has failed says so on a later turn.
    await nextTurn();
  }

  #endLine(): void {
    this.#status.erase();
    if (this.#isMidLine) process.stderr.write("\n");
    this.#isMidLine = false;
  }
}

/** Resolves once input that was already waiting has been read. */
async function typedAhead(): Promise<void> {
  await sleep(50);
  await nextTurn();
}

/** Node decides, from whether the stream is a terminal and from NO_COLOR and FORCE_COLOR. */
function painter(stream: NodeJS.WriteStream): Paint {
  return (style, text) => styleText(style, text, { stream });
}
