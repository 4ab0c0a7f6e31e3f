import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../../core/abort.ts";
import type { Caller } from "../../core/caller.ts";
import { CordonError, messageOf } from "../../core/errors.ts";
import type { RunStarted } from "../../core/events.ts";
import { digestOf } from "../../core/json.ts";
import { quoted } from "../../core/printable.ts";
import type { Decision } from "../../core/run.ts";
import { Slots } from "../../core/slots.ts";
import { queueIsFull } from "../../store/routing.ts";
import { standingCredentials } from "../audit/standing.ts";
import { decide, openWait } from "../decisions.ts";
import { localUser } from "../environment.ts";
import { anothersRun, type Origin } from "../frozen.ts";
import type { Home } from "../home.ts";
import { Launcher } from "../launcher.ts";
import { type Occasion, requireReady } from "../program.ts";
import type { Project } from "../project.ts";
import type { RunOptions } from "../request.ts";
import { findIn } from "../roster.ts";
import { Worker } from "../worker.ts";
import { mayDecide, mayStart } from "./access.ts";
import type { Duty } from "./duties.ts";
import type { Log } from "./log.ts";

export interface DaemonOptions {
  home: Home;
  origin: Origin;
  /** Reads the configuration as it is now. It rejects one that is not valid, or not trusted. */
  load(): Promise<Project>;
  duties: readonly Duty[];
  log: Log;
  /** In place of every agent's own. */
  model?: string;
}

/** How long calls in flight have once the time to drain is over. */
const LAST_CALLS_MS = 10_000;
/** These are taken up once, when the server starts. */
const FIXED = ["host", "port", "socket", "running"] as const;

/** Cordon as a service: it runs on others' behalf, so many at a time, under a configuration that can be replaced. */
export class Daemon {
  readonly home: Home;
  readonly launcher: Launcher;
  readonly log: Log;
  readonly #options: DaemonOptions;
  readonly #places: number;
  readonly #slots: Slots;
  readonly #worker: Worker;
  readonly #draining = new AbortController();
  /** The runs that it has begun itself. The worker has the others. */
  readonly #underWay = new Set<Promise<unknown>>();
  /** Runs on their way into the queue. */
  #queueing = 0;
  #stopDuties: () => Promise<unknown> = async () => undefined;
  #working: Promise<void> = Promise.resolve();
  #reloading: Promise<unknown> = Promise.resolve();

  constructor(project: Project, options: DaemonOptions) {
    this.home = options.home;
    this.log = options.log;
    this.launcher = new Launcher(options.home, project, options.origin);
    this.#options = options;
    this.#places = project.config.server.running;
    this.#slots = new Slots(this.#places);
    this.#worker = new Worker(this.home, this.launcher, this.#slots);
  }

  get project(): Project {
    return this.launcher.project;
  }

  get isDraining(): boolean {
    return this.#draining.signal.aborted;
  }

  get load(): { running: number; queued: number } {
    return { running: this.#places - this.#slots.free, queued: this.#slots.waiting + this.#queueing };
  }

  /** `listen` is called once nothing else can fail, and before any run is carried on. */
  async open(listen: () => Promise<void>): Promise<void> {
    if (this.#places === 0 && !this.home.store.isCluster) {
      throw new CordonError("config", "server.running may be 0 only in a cluster, where workers drive the runs.");
    }
    const startDuties = await this.#prepare(this.project);
    if (this.#places > 0) await this.#worker.announce();
    await listen();
    await this.home.store.record({ type: "server.started", ...identityOf(this.project), by: localUser() });
    startDuties();
    if (this.#places > 0) this.#working = this.#keepWorking();
  }

  /** Resolves to a run's id once it is on disk. Whatever an `agent` sends is untrusted, by any route. */
  async start(
    caller: Caller,
    name: string,
    options: Omit<RunOptions, "principal" | "signal">,
    occasion?: Occasion,
  ): Promise<string> {
    this.requireStartable(caller, name);
    const { principal, role, via } = caller;
    const { model = this.#options.model, untrusted } = options;
    const settled = { ...options, model, principal, untrusted: role === "agent" || untrusted };
    return this.submit(async () => {
      await this.#requireJoinable(caller, options.conversation);
      const started = await this.launcher.plan(name, settled, { ...occasion, via });
      // Another run may have joined meanwhile. The store refuses this one if any joins after it was planned.
      await this.#requireJoinable(caller, started.conversation);
      return started;
    }, options.idempotencyKey);
  }

  /** A run is given all that its conversation has read, so the caller needs the grant for every run in it. */
  async #requireJoinable(caller: Caller, conversation: string | undefined): Promise<void> {
    if (!conversation) return;
    const names = await this.home.store.runs.names({ principal: caller.principal, conversation });
    if (names.every((name) => mayStart(caller, name))) return;
    const problem = "That conversation has a run of something that you have not been granted.";
    throw new CordonError("forbidden", `${problem} Begin another.`);
  }

  /** What a caller has not been granted is not there for them. */
  requireStartable(caller: Caller, name: string): void {
    if (!mayStart(caller, name)) throw new CordonError("forbidden", `You have not been granted ${quoted(name)}.`);
    if (!findIn(this.project.config, name)) {
      throw new CordonError("not_found", `There is no agent or workflow ${quoted(name)}.`);
    }
  }

  /** Starts a run, or queues it. The caller has seen to it that this is allowed. */
  async submit(plan: () => Promise<RunStarted>, idempotencyKey?: string): Promise<string> {
    if (this.isDraining) throw new CordonError("stopped", "The server is shutting down.");
    const { isCluster } = this.home.store;
    const { queue } = this.project.config.server;
    // In a cluster each principal has a queue of that length, so that nobody's burst shuts the others out.
    const options = { idempotencyKey, most: isCluster ? queue : undefined };
    if (this.#slots.free > 0) {
      return new Promise((begun, failed) => {
        const work = async (): Promise<unknown> => {
          const { id, settled } = await this.launcher.launch(plan, options);
          begun(id);
          return settled.catch((error: unknown) => this.log.error("run.stalled", error, { run: id }));
        };
        this.#inTurn(work).catch(failed);
      });
    }
    if (!isCluster && this.load.queued >= queue) throw queueIsFull();
    this.#queueing++;
    const { id } = await this.launcher.launch(plan, options, true).finally(() => this.#queueing--);
    this.wake(id);
    return id;
  }

  /** Resolves to the run's id once the decision is on disk. */
  async decide(caller: Caller, id: string, given: Decision): Promise<string> {
    const { run, wait } = await openWait(this.home, id);
    if (!mayDecide(caller, wait, run)) throw new CordonError("forbidden", `${id} is not yours to decide.`);
    const decision =
      given.kind === "answered" && caller.role === "agent" ? { ...given, untrusted: true as const } : given;
    await decide(this.home, id, decision, caller.principal);
    this.wake(run.id);
    return run.id;
  }

  /** For a run that has just become due. The worker would come to it within a moment anyway, and in a cluster some worker will. */
  wake(id: string): void {
    if (!this.home.store.isCluster) this.#worker.take(id);
  }

  /** Has a run looked at again, under the present configuration. */
  async resume(id: string): Promise<void> {
    const { runs } = this.home.store;
    if (!(await this.launcher.takesUpUnasked(id))) throw anothersRun(id);
    await runs.makeDue(id);
    this.wake(id);
  }

  /**
   * A configuration that will not do changes nothing. Runs under way go on under the stricter of the two.
   * `edit` changes its files first, while no other reload can run, and gives the way to change them back.
   */
  reload(by: string, edit?: () => Promise<() => Promise<void>>): Promise<void> {
    const reloading = this.#reloading.then(async () => {
      const revert = await edit?.();
      await this.#reload(by).catch(async (error: unknown) => {
        await revert?.();
        throw error;
      });
    });
    this.#reloading = reloading.catch(() => undefined);
    return reloading;
  }

  /** Nothing new starts, and runs under way have `server.drain` to finish. The rest are left for the next server. */
  async drain(hurry: AbortSignal): Promise<void> {
    this.#draining.abort();
    this.#worker.stop();
    await this.#reloading;
    await this.#stopDuties();
    const within = (ms: number): AbortSignal => AbortSignal.any([hurry, AbortSignal.timeout(ms)]);
    await unlessAborted(
      within(this.project.config.server.drain),
      Promise.allSettled([...this.#underWay, this.#worker.idle()]),
    ).catch(() => undefined);
    if (this.load.running > 0) this.log.info("server.handing-over", this.load);
    await this.home.putDown(within(LAST_CALLS_MS));
    await this.#working;
    await this.home.store.record({ type: "server.stopped", by: localUser() });
    await this.project.close();
  }

  async #reload(by: string): Promise<void> {
    const old = this.project;
    const { store, redactor } = this.home;
    let next: Project | undefined;
    let startDuties: () => void;
    try {
      if (this.isDraining) throw new CordonError("stopped", "The server is shutting down.");
      next = await this.#options.load();
      const fixed = FIXED.find((key) => next?.config.server[key] !== old.config.server[key]);
      if (fixed) throw new CordonError("config", `A change to server.${fixed} needs a restart.`);
      if (digestOf([next.config.store]) !== digestOf([old.config.store])) {
        throw new CordonError("config", "A change to store needs a restart.");
      }
      startDuties = await this.#prepare(next);
      await store.record({ type: "config.reloaded", ...identityOf(next), by });
    } catch (error) {
      await next?.close();
      await store.record({
        type: "config.refused",
        path: old.loaded.path,
        reason: redactor.text(messageOf(error)),
        by,
      });
      this.log.error("config.refused", error, { by });
      throw new CordonError("conflict", `The old configuration is still in force. ${messageOf(error)}`, {
        cause: error,
      });
    }
    await this.#stopDuties();
    this.launcher.project = next;
    old.retire();
    startDuties();
    this.log.info("config.reloaded", { by });
  }

  async #prepare(project: Project): Promise<() => void> {
    const { origin, model } = this.#options;
    // A worker may be there only for timers, with no key at hand. In a cluster it would turn wake-ups away.
    const isExcused = origin.owner === "worker" && !(this.home.store.isCluster && project.config.models.default);
    if (!isExcused) await requireReady(project, origin, model);
    const prepared = await Promise.all(this.#options.duties.map((duty) => duty(this, project)));
    return () => {
      const stop = new AbortController();
      const all = prepared.map((run) =>
        run?.(stop.signal).catch((error: unknown) => this.log.error("duty.failed", error)),
      );
      this.#stopDuties = () => {
        stop.abort();
        return Promise.all(all);
      };
    };
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.#slots.use(() => {
      const working = work().finally(() => this.#underWay.delete(working));
      this.#underWay.add(working);
      return working;
    });
  }

  /** A store that fails for a while must not leave timers unattended for good. */
  async #keepWorking(): Promise<void> {
    while (!this.isDraining) {
      await this.#worker.work({}).catch((error: unknown) => {
        this.log.error("worker.failed", error);
        return sleep(1000);
      });
    }
  }
}

function identityOf(project: Project): { path?: string; digest: string; credentials?: string[] } {
  const { path, files } = project.loaded;
  return { path, digest: digestOf([...files]), credentials: standingCredentials(project) };
}
