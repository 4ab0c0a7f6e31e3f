import type { RunEvent, ToolRequested } from "../../core/events.ts";
import { textOf } from "../../core/messages.ts";
import { enclosing, isSpokenAloud, nestingOf } from "../../core/position.ts";
import { printable, visible } from "../../core/printable.ts";
import { Handles } from "../../gate/handles.ts";
import type { Paint } from "../terminal.ts";
import { wrapped } from "../views/wrap.ts";
import { offersChanges, showCall, showResult } from "./call-lines.ts";
import { markdownBlocks } from "./markdown.ts";
import type { Screen } from "./screen.ts";

const FRAME_MS = 80;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

/** Shows a run as it goes: the reply as it is written, a line for each call, and what is under way. */
export class Activity {
  /** The reply is shown with what its handles stand for, which is for the person to read and not the model. */
  readonly handles = new Handles();
  /** The last reply that was shown. */
  lastReply = "";
  readonly #screen: Screen;
  readonly #paint: Paint;
  readonly #showsReplies: boolean;
  /** Those with no result yet, by position. */
  readonly #calls = new Map<string, ToolRequested>();
  /** Those that have been printed as the heading of the calls inside them. */
  readonly #headed = new Set<string>();
  /** Warnings that came before a run had done anything. Each message would bring them again. */
  readonly #notices = new Set<string>();
  #isStarting = false;
  #reply = { text: "", printed: 0 };
  #last: "line" | "block" = "block";
  #doing = "";
  #timer: NodeJS.Timeout | undefined;
  #since = 0;

  constructor(screen: Screen, paint: Paint, showsReplies: boolean) {
    this.#screen = screen;
    this.#paint = paint;
    this.#showsReplies = showsReplies;
  }

  /** Takes in an event from before this process, without showing it. */
  recall(event: RunEvent): void {
    if (event.type === "tool.requested") this.#calls.set(event.at, event);
    if (event.type === "tool.result") this.#calls.delete(event.at);
  }

  show(event: RunEvent): void {
    if (!this.#timer) [this.#timer, this.#since] = [setInterval(() => this.#draw(), FRAME_MS), Date.now()];
    if (event.type !== "warning") this.#isStarting = event.type === "run.started";
    if (event.type === "run.started") this.#calls.clear();
    else if (event.type === "warning") this.#warn(event.message);
    else if (event.type === "text" && isSpokenAloud(event.at)) this.#reply.text += event.text;
    else if (event.type === "model.intent") this.#doing = event.at.includes("compaction") ? "compacting" : "thinking";
    else if (event.type === "fact" && nestingOf(event.at) === 0 && /compaction \d+$/.test(event.at)) {
      this.#print([this.#paint("dim", "The conversation was compacted. Its labels are kept.")]);
    } else if (event.type === "model.result") {
      const { at, outcome } = event;
      this.#doing = "working";
      if (isSpokenAloud(at)) this.say("content" in outcome ? textOf(outcome.content) : this.#reply.text);
      if ("failure" in outcome && outcome.failure.retryAt) this.#warn(outcome.failure.message);
    } else if (event.type === "tool.requested") this.#head(event.at);
    else if (event.type === "tool.result") {
      const call = this.#calls.get(event.at);
      this.handles.observe(event, call?.tool ?? "");
      this.#calls.delete(event.at);
      // A warning says what became of changes that were turned down.
      const isTurnedDown = call && offersChanges(call) && event.outcome.status === "refused";
      if (call && !isTurnedDown)
        this.#print(showResult(call, event, this.#paint).map((line) => this.#screen.fit(line)));
    }
    this.recall(event);
  }

  /** Prints the whole of a reply, or what is left of the one that was being written. */
  say(text: string): void {
    this.#reply.text = text;
    this.lastReply = this.handles.expand(text).value as string;
    this.#screen.draw(this.#blocks(true).staying);
    this.#reply = { text: "", printed: 0 };
  }

  /** Leaves the screen to whoever writes next. */
  rest(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    if (this.#reply.text) this.say(this.#reply.text);
    this.#screen.draw([]);
    this.#last = "block";
  }

  #head(at: string): void {
    for (const outer of enclosing(at)) {
      const call = this.#calls.get(outer);
      if (!call || this.#headed.has(call.digest + outer)) continue;
      this.#headed.add(call.digest + outer);
      this.#print([this.#screen.fit(showCall(call, this.#paint("cyan", "▸"), this.#paint))]);
    }
  }

  #warn(message: string): void {
    if (this.#notices.has(message)) return;
    if (this.#isStarting) this.#notices.add(message);
    this.#print(wrapped(`! ${printable(message)}`, this.#screen.width).map((line) => this.#paint("yellow", line)));
  }

  #print(lines: readonly string[]): void {
    this.#screen.draw(this.#last === "block" ? ["", ...lines] : lines);
    this.#last = "line";
  }

  #draw(): void {
    const paint = this.#paint;
    const { staying, live } = this.#blocks(false);
    const frame = paint("cyan", SPINNER.charAt(Math.floor(Date.now() / FRAME_MS) % SPINNER.length));
    const calls = [...this.#calls.values()].slice(-5).map((call) => showCall(call, frame, paint));
    const seconds = Math.floor((Date.now() - this.#since) / 1000);
    const status = `${frame} ${paint("dim", visible(`${this.#doing || "working"} · ${seconds}s · Ctrl-C interrupts`))}`;
    this.#screen.draw(staying, [...live, "", ...[...calls, status].map((line) => this.#screen.fit(line))]);
  }

  /** The lines of the reply that are ready to stay, and those of the block that may yet change. */
  #blocks(isWhole: boolean): { staying: string[]; live: string[] } {
    const { text, printed } = this.#reply;
    if (!this.#showsReplies || text === "") return { staying: [], live: [] };
    const blocks = markdownBlocks(this.handles.expand(text).value as string, this.#screen.width, this.#paint);
    // The start of a line can look like a block of its own, and turn out to belong to the one before.
    const ready = isWhole ? blocks.length : Math.max(printed, blocks.length - 2);
    const spaced = (some: string[][]): string[] => some.flatMap((lines) => ["", ...lines]);
    this.#reply.printed = ready;
    if (ready > printed) this.#last = "block";
    return { staying: spaced(blocks.slice(printed, ready)), live: spaced(blocks.slice(ready)) };
  }
}
