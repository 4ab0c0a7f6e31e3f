import type { Recorded, RunEvent } from "../core/events.ts";
import type { Redactor } from "../secrets/redactor.ts";
import { warn } from "./warn.ts";

export type Listener = (event: RunEvent) => void;
type Observer = (run: string, event: Readonly<Recorded>) => void;

const ALL_RUNS = "*";

/** Passes events from the runs that this process drives to whoever is listening in it. */
export class Feed {
  readonly #listeners = new Map<string, Set<Listener>>();
  readonly #observers = new Set<Observer>();
  /** By run and position: the text so far of each reply that is being streamed. */
  readonly #drafts = new Map<string, Map<string, string>>();
  readonly #redactor: Redactor;

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  /** Returns the way to stop listening. */
  listen(listener: Listener, run: string = ALL_RUNS): () => void {
    const listeners = this.#listeners.get(run) ?? new Set();
    this.#listeners.set(run, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(run);
    };
  }

  /** For Cordon's own observers, which change nothing. They are given no text, so no reply is streamed for them. */
  observe(observer: Observer): () => void {
    this.#observers.add(observer);
    return () => void this.#observers.delete(observer);
  }

  committed(run: string, event: Recorded): void {
    for (const observer of this.#observers) this.#unfailing(() => observer(run, event));
    if (event.type === "model.result") this.#drafts.get(run)?.delete(event.at);
    if (this.isHeard(run)) this.#publish({ ...event, run });
  }

  written(run: string, at: string, text: string): void {
    const drafts = this.#drafts.get(run) ?? new Map<string, string>();
    this.#drafts.set(run, drafts.set(at, (drafts.get(at) ?? "") + text));
    this.#publish({ type: "text", run, at, text });
  }

  /** For a listener who comes in the middle of a reply. */
  textSoFar(run: string): RunEvent[] {
    return [...(this.#drafts.get(run) ?? [])].map(([at, text]) => ({ type: "text", run, at, text }));
  }

  /** This process no longer drives the run. */
  putDown(run: string): void {
    this.#drafts.delete(run);
  }

  isHeard(run: string): boolean {
    return this.#listeners.has(run) || this.#listeners.has(ALL_RUNS);
  }

  #publish(event: RunEvent): void {
    for (const run of [event.run, ALL_RUNS]) {
      // A copy, so that a listener cannot alter the arguments of a call that has been judged.
      for (const listener of this.#listeners.get(run) ?? []) this.#unfailing(() => listener(structuredClone(event)));
    }
  }

  #unfailing(tell: () => void): void {
    try {
      tell();
    } catch (error) {
      warn(error, this.#redactor);
    }
  }
}
