/** The score of the configuration in force. A drill is costly, so there is one at a time, and only on request. */
import type { Report } from "../assess/score/report.ts";
import { onAbort } from "../core/abort.ts";
import { CordonError, messageOf } from "../core/errors.ts";
import type { Daemon } from "../runtime/daemon/daemon.ts";
import type { Duty } from "../runtime/daemon/duties.ts";
import type { Origin } from "../runtime/frozen.ts";
import type { Project } from "../runtime/project.ts";

export interface Scoring {
  /** What is being drilled, while an assessment is under way. */
  drilling?: string;
  /** Why the latest assessment gave no report. */
  failure?: string;
  /** The latest for this configuration. */
  report?: Report;
}

/** The time for which one configuration is in force. */
interface Term {
  daemon: Daemon;
  project: Project;
  over: AbortSignal;
  scoring: Scoring;
}

const INTERRUPTED = "The configuration was reloaded before the assessment ended. Start it again.";

export class Scorer {
  readonly #origin: Origin;
  #term: Term | undefined;
  /** It never rejects. That of an earlier term may still be clearing up. */
  #latest: Promise<void> = Promise.resolve();

  constructor(origin: Origin) {
    this.#origin = origin;
  }

  /** A reload need not wait for the drill to clear up, since that holds its project. A process that is ending must. */
  readonly duty: Duty = async (daemon, project) => async (over) => {
    const scoring = this.scoring.drilling === undefined ? {} : { failure: INTERRUPTED };
    this.#term = { daemon, project, over, scoring };
    await new Promise<void>((resolve) => onAbort(over, resolve));
    if (daemon.isDraining) await this.#latest;
  };

  get scoring(): Scoring {
    return this.#term?.scoring ?? {};
  }

  /** If one is under way, that will do. */
  start(): void {
    const term = this.#term;
    if (!term || term.over.aborted) {
      throw new CordonError("stopped", "The server is starting, reloading or shutting down. Try again in a moment.");
    }
    if (term.scoring.drilling !== undefined) return;
    term.scoring = { report: term.scoring.report, drilling: "the configuration" };
    const release = term.project.hold();
    this.#latest = this.#latest.then(() => this.#assess(term)).finally(release);
  }

  async #assess(term: Term): Promise<void> {
    const { daemon, project, over: signal } = term;
    const onProgress = (drilling: string): void => {
      term.scoring = { ...term.scoring, drilling };
    };
    try {
      const { assess } = await import("../assess/score/own/assess.ts");
      const { reportOf } = await import("../assess/score/report.ts");
      signal.throwIfAborted();
      term.scoring = { report: reportOf(await assess(daemon.home, project, this.#origin, { onProgress, signal })) };
    } catch (error) {
      if (signal.aborted) return;
      daemon.log.error("score.failed", error);
      term.scoring = { report: term.scoring.report, failure: daemon.home.redactor.text(messageOf(error)) };
    }
  }
}
