/** In a cluster, another process may drive the run that a command waits for. Its events then come from the store. */
import type { RunEvent } from "../core/events.ts";
import type { Listener } from "../runtime/feed.ts";
import type { Runs } from "../store/runs.ts";

const LOOK_EVERY_MS = 200;

/** Passes on each event of one run once and in order, whoever recorded it. */
export class Relay {
  readonly #runs: Runs;
  readonly #show: Listener;
  readonly #timer = setInterval(() => this.#looking ?? this.catchUp(), LOOK_EVERY_MS).unref();
  #run: string | undefined;
  #seq: number;
  #looking: Promise<void> | undefined;

  /** Without `run`, it is the one that this process starts. */
  constructor(runs: Runs, show: Listener, run?: string, after = 0) {
    this.#runs = runs;
    this.#show = show;
    this.#run = run;
    this.#seq = after;
  }

  readonly hear = (event: RunEvent): void => {
    if (event.type === "run.started" && event.run !== this.#run) [this.#run, this.#seq] = [event.run, 0];
    if (event.type !== "text") {
      if (event.run !== this.#run || event.seq !== this.#seq + 1) return;
      this.#seq = event.seq;
    }
    this.#show(event);
  };

  /** A store that fails is reported by whatever waits for the run. */
  async catchUp(): Promise<void> {
    const run = this.#run;
    if (!run) return;
    this.#looking = this.#runs.events(run, this.#seq).then(
      (events) => {
        for (const event of events) this.hear({ ...event, run });
      },
      () => undefined,
    );
    await this.#looking;
    this.#looking = undefined;
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
