const TICK_MS = 1000;
const ERASE_LINE = "\r\x1b[2K";

/** The last line of a terminal, which says what is under way and for how long. Anything else is sent nothing. */
export class StatusLine {
  readonly #stream: NodeJS.WriteStream;
  readonly #isLineTaken: () => boolean;
  #timer: NodeJS.Timeout | undefined;
  #isDrawn = false;

  constructor(stream: NodeJS.WriteStream, isLineTaken: () => boolean) {
    this.#stream = stream;
    this.#isLineTaken = isLineTaken;
  }

  /** It is drawn at once, since the work may keep timers from firing. With nothing to say, the line goes. */
  show(doing: string | undefined): void {
    clearInterval(this.#timer);
    this.erase();
    if (!doing || !this.#stream.isTTY || (process.env.TERM ?? "dumb") === "dumb") return;
    const since = performance.now();
    this.#draw(`${doing}…`);
    const tick = (): void => this.#draw(`${doing}… ${Math.round((performance.now() - since) / 1000)}s`);
    this.#timer = setInterval(tick, TICK_MS).unref();
  }

  /** Makes way for other text. The next tick brings it back. */
  erase(): void {
    if (this.#isDrawn) this.#stream.write(ERASE_LINE);
    this.#isDrawn = false;
  }

  #draw(text: string): void {
    if (this.#isLineTaken()) return;
    // A line that wrapped could not be erased, so wrapping is turned off for it.
    this.#stream.write(`${ERASE_LINE}\x1b[?7l${text}\x1b[?7h`);
    this.#isDrawn = true;
  }
}
