import { onAbort, unlessAborted } from "../core/abort.ts";
import { CordonError } from "../core/errors.ts";
import type { RunStarted } from "../core/events.ts";
import { canonical } from "../core/json.ts";
import type { Run } from "../core/run.ts";
import { frozenOf, type Origin } from "./frozen.ts";
import type { Home, Settling } from "./home.ts";
import { type Occasion, planRun, programFor } from "./program.ts";
import type { Project } from "./project.ts";
import { checkOptions, type RunOptions } from "./request.ts";
import { findIn } from "./roster.ts";

export interface Launched {
  id: string;
  /** Resolves when the run ends or waits; or at once, for one that was queued. */
  settled: Promise<Run>;
}

/** Starts runs under one configuration, and carries on those that are its own. */
export class Launcher {
  /** A server's is replaced when it reloads. */
  project: Project;
  readonly origin: Origin;
  readonly #home: Home;

  constructor(home: Home, project: Project, origin: Origin) {
    this.#home = home;
    this.project = project;
    this.origin = origin;
  }

  async begin(name: string, options: RunOptions, occasion?: Occasion): Promise<Launched> {
    return this.launch(() => this.plan(name, options, occasion), options);
  }

  async plan(name: string, options: RunOptions, occasion?: Occasion): Promise<RunStarted> {
    checkOptions(options);
    const { conversation, idempotencyKey } = options;
    const started = await planRun(this.project, this.origin, name, options, occasion);
    if (!conversation) return started;
    // A request that is made again is given its run, and is not a further message.
    if (await this.#home.store.runs.hasBegun(started.principal, idempotencyKey)) return { ...started, conversation };
    return (await import("./conversations.ts")).placed(this.#home, started, conversation);
  }

  /** Resolves once the run is on disk. One that is queued is left due, for a worker. */
  async launch(
    plan: () => Promise<RunStarted>,
    { signal, idempotencyKey, most }: Pick<RunOptions, "signal" | "idempotencyKey"> & { most?: number },
    isQueued = false,
  ): Promise<Launched> {
    const home = this.#home;
    signal?.throwIfAborted();
    const planning = plan().then(async (started) => ({
      started,
      program: await programFor(home, this.project, started),
    }));
    const { started, program } = await (signal ? unlessAborted(signal, planning) : planning);
    const { id, isNew, driving } = await home.begin(started, isQueued ? undefined : program, idempotencyKey, most);
    if (!isNew && started.follows) {
      throw new CordonError("conflict", `${id} has just taken ${started.follows} further.`);
    }
    if (!isNew && requestOf(await home.store.runs.started(id)) !== requestOf(started)) {
      throw new CordonError("conflict", `That idempotency key began ${id}, with a different request.`);
    }
    if (isQueued) {
      // It is read only if it is asked for: a read that failed with nobody waiting would end the process.
      return {
        id,
        get settled() {
          return home.store.runs.get(id);
        },
      };
    }
    const stopListening = onAbort(signal, () => void home.cancel(id, started.principal).catch(() => undefined));
    const settled = driving ? driving.then(() => this.#settle(id, started)) : this.carryOn(id);
    return { id, settled: settled.finally(stopListening) };
  }

  /** Another's run is left to its owner, who has the tools and the configuration for it. */
  async carryOn(id: string, settling?: Settling): Promise<Run> {
    const { runs } = this.#home.store;
    const started = await runs.started(id);
    return this.isOwn(started) ? this.#settle(id, started, settling) : runs.get(id);
  }

  isOwn(started: RunStarted): boolean {
    const { origin } = frozenOf(started);
    const own = this.origin;
    if (own.owner === "cli") return origin.owner === "cli";
    if (own.owner === "worker") return origin.owner !== "library" && origin.config === own.config;
    if (origin.config) return origin.config === own.config;
    // A configuration that is an object has no name, so the agent's must do to tell one program from another.
    return !own.config && origin.owner === own.owner && !!findIn(this.project.config, started.name);
  }

  /** Two programs that share a home may both have an `assistant`, and one must not run the other's approved call. */
  async takesUpUnasked(id: string): Promise<boolean> {
    return this.#takesUp(await this.#home.store.runs.started(id));
  }

  /** Carries a run on if it is one to take up unasked, and resolves to whether it is. */
  async takeUp(id: string): Promise<boolean> {
    const started = await this.#home.store.runs.started(id);
    if (!this.#takesUp(started)) return false;
    await this.#settle(id, started, { isImpatient: true });
    return true;
  }

  #takesUp(started: RunStarted): boolean {
    const [frozen, own] = [frozenOf(started), this.origin];
    const { origin } = frozen;
    if (origin.owner !== "library") return this.isOwn(started) && origin.config === own.config;
    const isSameAgent =
      canonical(findIn(frozen, started.name)) === canonical(findIn(this.project.config, started.name));
    const isSameProgram = origin.program !== undefined && origin.program === own.program;
    return this.isOwn(started) && (origin.config !== undefined || isSameProgram || isSameAgent);
  }

  /** Nobody waits for a server's answer here, and it has other runs to drive. */
  #settle(id: string, started: RunStarted, settling?: Settling): Promise<Run> {
    const isImpatient = this.origin.owner === "server";
    return this.#home.settle(id, () => programFor(this.#home, this.project, started), { isImpatient, ...settling });
  }
}

function requestOf(started: RunStarted): string {
  const { name, prompt, inputs, untrusted, conversation, attachments = [] } = started;
  const { origin, isDryRun } = frozenOf(started);
  const files = attachments.map(({ file }) => file.id);
  return canonical([name, prompt, inputs, untrusted, conversation, files, origin.config, isDryRun]);
}
