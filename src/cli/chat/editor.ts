/** Reading a message: with editing, history, and more than one line. */
import { createInterface, type Key } from "node:readline";
import type { Terminal } from "../terminal.ts";

/** Has a terminal mark what is pasted, so that its line ends do not send it. */
const BRACKETED_PASTE = { on: "\x1b[?2004h", off: "\x1b[?2004l" };
/** Stands for a line end in the history, whose entries are edited as one line. */
const LINE_END = "␤";

export interface Editor {
  /** Resolves to nothing at the end of input. */
  read(): Promise<string | undefined>;
}

/** Without a terminal, each line is a message. */
export function lineReader({ leaving }: Terminal): Editor {
  const lines = createInterface({ input: process.stdin, crlfDelay: Infinity, signal: leaving })[Symbol.asyncIterator]();
  return { read: async () => (await lines.next()).value };
}

export class LineEditor implements Editor {
  readonly #terminal: Terminal;
  readonly #words: readonly string[];
  /** Latest first. */
  readonly #history: string[];
  /** What was typed ahead, beyond the message that was asked for. */
  readonly #ready: string[] = [];
  #unfinished = "";

  constructor(terminal: Terminal, history: readonly string[], words: readonly string[]) {
    this.#terminal = terminal;
    this.#history = history.map((message) => message.replaceAll("\n", LINE_END));
    this.#words = words;
  }

  async read(): Promise<string | undefined> {
    if (this.#ready.length === 0 && !this.#terminal.leaving.aborted) await this.#edit();
    const message = this.#ready.shift();
    if (message?.trim() && message !== this.#history[0]) this.#history.unshift(message);
    return message?.replaceAll(LINE_END, "\n");
  }

  async #edit(): Promise<void> {
    const { paint, leaving } = this.#terminal;
    const [input, output] = [process.stdin, process.stderr];
    const lines: string[] = [];
    let [isPasting, goesOn, wasWarned] = [false, false, false];
    const prompt = (): void => {
      editor.setPrompt(lines.length === 0 ? paint("cyan", paint("bold", "> ")) : paint("dim", "… "));
      editor.prompt();
    };
    const onKey = (_text: string, { name, meta, ctrl }: Key = {}): void => {
      if (name === "paste-start" || name === "paste-end") isPasting = name === "paste-start";
      wasWarned &&= !!ctrl && name === "c";
      goesOn = !!meta && (name === "return" || name === "enter");
      if (goesOn) editor.write("\n");
    };

    input.on("keypress", onKey);
    const editor = createInterface({
      input,
      output,
      terminal: true,
      signal: leaving,
      history: [...this.#history],
      historySize: 1000,
      completer: (line: string) => [
        line.startsWith("/") ? this.#words.filter((word) => word.startsWith(line)) : [],
        line,
      ],
    });
    output.write(BRACKETED_PASTE.on);
    prompt();
    editor.write(this.#unfinished);

    await new Promise((done) => {
      editor.once("close", done);
      editor.on("line", (line) => {
        const isContinued = !isPasting && line.endsWith("\\");
        lines.push(isContinued ? line.slice(0, -1) : line);
        if (isPasting || goesOn || isContinued) return prompt();
        this.#ready.push(lines.splice(0).join(LINE_END));
        setImmediate(done);
      });
      // After Ctrl-Z, readline comes back paused, and the shell has had the terminal.
      editor.on("SIGCONT", () => {
        editor.resume();
        output.write(BRACKETED_PASTE.on);
      });
      editor.on("SIGINT", () => {
        const isEmpty = editor.line === "" && lines.splice(0).length === 0;
        if (isEmpty && wasWarned) return done(undefined);
        lines.length = 0;
        editor.write(null, { ctrl: true, name: "e" });
        editor.write(null, { ctrl: true, name: "u" });
        output.write(isEmpty ? `${paint("dim", "Press Ctrl-C again, or Ctrl-D, to leave.")}\n` : "\n");
        wasWarned = isEmpty;
        prompt();
      });
    });
    this.#unfinished = editor.line;
    editor.close();
    input.off("keypress", onKey);
    output.write(BRACKETED_PASTE.off + (this.#ready.length === 0 ? "\n" : ""));
  }
}
