import { newId } from "../../core/ids.ts";
import { asText } from "../../core/json.ts";
import { has, LABELS } from "../../core/labels.ts";
import { printable } from "../../core/printable.ts";
import { hasEnded, type Run, type Usage } from "../../core/run.ts";
import type { AttachedFile } from "../../runtime/attachments.ts";
import { historyAt, labelsAt, runsUpTo } from "../../runtime/conversation-state.ts";
import type { Cordon } from "../../runtime/cordon.ts";
import type { Frozen } from "../../runtime/frozen.ts";
import type { Home } from "../../runtime/home.ts";
import type { Project } from "../../runtime/project.ts";
import type { RunOptions } from "../../runtime/request.ts";
import { askInPlace } from "../ask.ts";
import { isForAPerson } from "../attend.ts";
import { Relay } from "../relay.ts";
import type { Session } from "../session.ts";
import type { Style } from "../terminal.ts";
import { counted, showCost } from "../views/usage.ts";
import { folded } from "../views/wrap.ts";
import { Activity } from "./activity.ts";
import { Screen } from "./screen.ts";

export interface Setting {
  session: Session;
  home: Home;
  cordon: Cordon;
  project: Project;
  agent: string;
}

/** One conversation, as the person at the terminal holds it. All that must last is in the journal. */
export class Talk {
  readonly setting: Setting;
  model: string | undefined;
  /** These two go with the next message. */
  attachments: AttachedFile[] = [];
  preface = "";
  last: Run | undefined;
  readonly #screen = new Screen(process.stderr);
  readonly #activity: Activity;
  readonly #showsReplies = Boolean(process.stdout.isTTY && process.stderr.isTTY);
  #id = newId("chat");
  #interrupt: (() => void) | undefined;
  #relay: Relay | undefined;

  constructor(setting: Setting, model: string | undefined) {
    this.setting = setting;
    this.model = model;
    this.#activity = new Activity(this.#screen, setting.session.terminal.paint, this.#showsReplies);
    setting.home.feed.listen((event) => (this.#relay ? this.#relay.hear(event) : this.#activity.show(event)));
  }

  /** Its last run needs something that was not given here, so no message can follow yet. */
  get isHeldUp(): boolean {
    return !!this.last && (!hasEnded(this.last.status) || this.last.waiting.length > 0);
  }

  /** Goes on with the conversation that ends in this run, and with the run itself if it has not ended. */
  async takeUp(run: Run): Promise<void> {
    const { home, cordon, session } = this.setting;
    const history = await historyAt(home, run.id);
    [this.#id, this.last, this.#activity.handles.earlier] = [run.conversation as string, run, history.handles];
    for await (const { id, output } of runsUpTo(home, run.id)) {
      const { prompt } = await home.store.runs.started(id);
      if (!prompt) continue;
      session.terminal.note(`\n${session.terminal.paint("cyan", ">")} ${printable(prompt).replaceAll("\n", "\n  ")}`);
      if (output !== null) this.#activity.say(asText(output));
      break;
    }
    if (!this.isHeldUp) return;
    const events = await home.store.runs.events(run.id);
    for (const event of events) this.#activity.recall({ ...event, run: run.id });
    await this.#attend(() => cordon.resume(run.id), run.id, events.at(-1)?.seq);
  }

  startAfresh(): void {
    [this.#id, this.last, this.preface] = [newId("chat"), undefined, ""];
  }

  async send(message: string): Promise<void> {
    const { cordon, agent } = this.setting;
    const before = this.last;
    const request = { prompt: this.preface + message, attachments: this.attachments };
    await this.#attend((options) => cordon.run(agent, { ...options, ...request }));
    if (this.last !== before) [this.attachments, this.preface] = [[], ""];
  }

  chore(chore: Frozen["chore"]): Promise<void> {
    return this.#attend((options) => this.setting.cordon.chore(this.setting.agent, chore, options));
  }

  /** Returns false when there was nothing to interrupt. */
  interrupt(): boolean {
    this.#interrupt?.();
    return this.#interrupt !== undefined;
  }

  async usage(): Promise<Usage> {
    const total: Usage = { turns: 0, tool_calls: 0, tokens: 0, cost_usd: 0 };
    for await (const { usage } of runsUpTo(this.setting.home, this.last?.id)) {
      for (const key of Object.keys(total) as (keyof Usage)[]) total[key] += usage[key];
    }
    return total;
  }

  /** Words of Cordon's own, wrapped to the screen. */
  note(text: string, style?: Style): void {
    this.setting.session.terminal.note(folded(text, this.#screen.width), style);
  }

  /** For a run that exists already, `heard` is the last of its events that has been taken in. */
  async #attend(begin: (options: RunOptions) => Promise<Run>, id?: string, heard?: number): Promise<void> {
    const { session, cordon, home } = this.setting;
    if (home.store.isCluster)
      this.#relay = new Relay(home.store.runs, (event) => this.#activity.show(event), id, heard);
    const stop = new AbortController();
    const quietly = <T>(work: Promise<T>): Promise<T> =>
      work.finally(() => this.#relay?.catchUp()).finally(() => this.#activity.rest());
    this.#interrupt = () => {
      if (this.last && !hasEnded(this.last.status)) cordon.cancel(this.last.id).catch(() => undefined);
      stop.abort();
    };
    try {
      let run = await quietly(begin({ conversation: this.#id, model: this.model, signal: stop.signal }));
      for (this.last = run; session.terminal.isInteractive; this.last = run) {
        const wait = run.waiting.find(isForAPerson);
        const next = wait && (await quietly(askInPlace(session, cordon, run, wait)));
        const mustCancel = !next && stop.signal.aborted && !hasEnded(run.status);
        if (!next && !mustCancel) break;
        run = next ?? (await quietly(cordon.cancel(run.id)));
      }
      await this.#report(run);
    } catch (error) {
      if (error !== stop.signal.reason) throw error;
    } finally {
      this.#interrupt = undefined;
      this.#relay?.close();
    }
  }

  async #report({ id, status, output, error, usage, stalled }: Run): Promise<void> {
    const { session, home } = this.setting;
    const answer = output === null ? "" : asText(output);
    if (answer && !this.#showsReplies) session.terminal.result(answer);
    else if (typeof output === "string" && answer !== this.#activity.lastReply) this.#activity.say(answer);
    if (error) this.note(`\n${printable(error.message)}`, "red");
    if (stalled && !(await home.canCarryOn(id))) this.note(`\n${stalled}`, "yellow");
    if (status === "cancelled") this.note("\nInterrupted. The conversation is kept.", "yellow");
    if (usage.turns === 0) return;

    const [labels, total] = [await labelsAt(home, id), await this.usage()];
    const cost = `${showCost(usage.cost_usd)}, ${showCost(total.cost_usd)} so far`;
    const read = LABELS.filter((label) => has(labels, label)).join(", ");
    this.note(`\n${[counted(usage.tokens, "token"), cost, read].filter(Boolean).join(" · ")}`, "dim");
  }
}
