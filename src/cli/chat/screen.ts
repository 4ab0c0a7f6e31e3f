import wrapAnsi from "wrap-ansi";
import { widthOf } from "../views/wrap.ts";

const ERASE_LINE_ABOVE = "\x1b[1A\x1b[2K";

/** A terminal with lines that stay, and below them a few that are drawn again as things change. */
export class Screen {
  readonly #stream: NodeJS.WriteStream;
  #liveCount = 0;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  get width(): number {
    return widthOf(this.#stream);
  }

  /** As much of a line as fits. */
  fit(line: string): string {
    const [first = "", more] = wrapAnsi(line, this.width - 1, { hard: true, trim: false, wordWrap: false }).split("\n");
    return more === undefined ? first : `${first}…`;
  }

  /** Each live line must fit the width. Only the last ones are shown, since what has scrolled away cannot be erased. */
  draw(staying: readonly string[], live: readonly string[] = []): void {
    const canRedraw = this.#stream.isTTY && process.env.TERM !== "dumb";
    const shown = canRedraw ? live.slice(-Math.max(1, (this.#stream.rows || 24) - 2)) : [];
    const erased = this.#liveCount > 0 ? `\r\x1b[2K${ERASE_LINE_ABOVE.repeat(this.#liveCount)}` : "";
    this.#stream.write(erased + [...staying, ...shown].map((line) => `${line}\n`).join(""));
    this.#liveCount = shown.length;
  }
}
