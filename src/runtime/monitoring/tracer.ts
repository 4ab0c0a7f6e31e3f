/** Follows the home's chain, and sends the trace of each run that has ended. It keeps nothing but its place, in the store. */
import type { TracesConfig } from "../../config/monitoring.ts";
import type { RunStarted } from "../../core/events.ts";
import { digestOf } from "../../core/json.ts";
import type { Daemon } from "../daemon/daemon.ts";
import type { Project } from "../project.ts";
import { rest } from "../rest.ts";
import { encode } from "./otlp.ts";
import { backOff, CLAIM_MS, Declined, post } from "./receiver.ts";
import { type Span, spansOf } from "./spans.ts";

const POLL_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;
/** Runs that ended longer ago, while the collector was down or tracing was off, are passed over. */
const BACKLOG_MS = 24 * 60 * 60_000;
const EVENTS_A_LOOK = 500;
/** With content, a span may be some 32 KiB, and collectors limit a request to a few MiB. */
const SPANS_A_REQUEST = { plain: 1000, content: 100 };
/** The collector will never take that request. After any other failure, a wrong key included, the traces are kept. */
const HOPELESS = [400, 413];

export class Tracer {
  readonly #daemon: Daemon;
  readonly #project: Project;
  readonly #config: TracesConfig;
  readonly #reader: string;
  readonly #batch: number;

  constructor(daemon: Daemon, project: Project, config: TracesConfig) {
    this.#daemon = daemon;
    this.#project = project;
    this.#config = config;
    this.#reader = `traces ${digestOf([project.loaded.path])}`;
    this.#batch = SPANS_A_REQUEST[config.content ? "content" : "plain"];
  }

  async run(stop: AbortSignal): Promise<void> {
    for (let failures = 0; !stop.aborted; ) {
      try {
        if (!(await this.#advance(stop))) await rest(POLL_MS, stop);
        failures = 0;
      } catch (error) {
        if (!stop.aborted) this.#daemon.log.error("traces.failed", error);
        await rest(backOff(++failures, error, LONGEST_PAUSE_MS), stop);
      }
    }
  }

  /** Resolves to whether more is waiting. */
  async #advance(stop: AbortSignal): Promise<boolean> {
    const { store } = this.#daemon.home;
    const from = await store.outbox.place(this.#reader);
    const events = await store.homeEvents(from, EVENTS_A_LOOK);
    const isFull = events.length === EVENTS_A_LOOK;
    if (!isFull && !events.some(({ type }) => type === "run.ended")) return false;
    if (!(await store.outbox.claimPlace(this.#reader, from, Date.now() + CLAIM_MS))) return false;
    let done = from;
    try {
      let [spans, seen]: [Span[], number] = [[], from];
      for (const event of events) {
        if (spans.length >= this.#batch) break;
        if (event.type === "run.ended" && event.time > Date.now() - BACKLOG_MS) {
          spans = spans.concat(await this.#spansOf(event.run));
        }
        seen = event.seq;
      }
      for (let first = 0; first < spans.length; first += this.#batch) {
        await this.#send(spans.slice(first, first + this.#batch), stop);
      }
      done = seen;
      return isFull || done !== events.at(-1)?.seq;
    } finally {
      await store.outbox.releasePlace(this.#reader, from, done);
    }
  }

  /** A run that has been erased, or is damaged, has none. Nor has one that another configuration started. */
  async #spansOf(run: string): Promise<Span[]> {
    const { home, launcher, log } = this.#daemon;
    const events = await home.store.runs.verifiedEvents(run).catch((error: Error) => {
      if (error.cause) throw error;
      log.error("traces.dropped", error, { run });
    });
    return events && launcher.isOwn(events[0] as RunStarted) ? spansOf(run, events, this.#config.content) : [];
  }

  async #send(spans: readonly Span[], stop: AbortSignal): Promise<void> {
    const { url, headers: refs, content: isPrivate } = this.#config;
    await post(this.#project, { url, refs, isPrivate, ...encode(spans, this.#config) }, stop).catch(
      (error: unknown) => {
        if (!(error instanceof Declined && HOPELESS.includes(error.status))) throw error;
        this.#daemon.log.error("traces.dropped", error, { spans: spans.length });
      },
    );
  }
}
