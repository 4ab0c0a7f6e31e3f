import { resolve } from "node:path";
import { loadConfig } from "../config/load.ts";
import type { ConfigInput } from "../config/schema.ts";
import { USUALLY_RUNNING } from "../config/server.ts";
import type { Artifact } from "../core/artifact.ts";
import { notable } from "../core/change.ts";
import { CordonError } from "../core/errors.ts";
import type { RunEvent, RunStarted } from "../core/events.ts";
import { toJson } from "../core/json.ts";
import type { Decision, Run } from "../core/run.ts";
import { Slots } from "../core/slots.ts";
import type { RunFilter } from "../store/runs.ts";
import type { CustomTool } from "../tools/custom.ts";
import type { Report } from "../workflow/check/report.ts";
import { changesOf, tidyPaths, undoRun } from "./changes.ts";
import { settingOf } from "./cluster/setting.ts";
import { decide } from "./decisions.ts";
import { DEFAULT_CONFIG } from "./defaults.ts";
import { anothersRun, type Frozen, type Origin } from "./frozen.ts";
import { type GcOptions, type GcReport, gc } from "./gc.ts";
import { Home } from "./home.ts";
import { Launcher } from "./launcher.ts";
import { Project } from "./project.ts";
import type { CompensationPlan } from "./recovery/compensate.ts";
import type { Replay } from "./recovery/replay.ts";
import type { RetryOptions, RetryPlan } from "./recovery/retry.ts";
import { checkOptions, type RunOptions } from "./request.ts";
import { sendSignal } from "./signals.ts";
import { warn } from "./warn.ts";
import { Worker, type WorkOptions } from "./worker.ts";

export interface OpenOptions {
  /** The path of a cordon.yaml, or the same as an object. Left out, there are the built-in agents. */
  config?: string | ConfigInput;
  /** Tools of your own. An agent still has to list them. */
  tools?: Readonly<Record<string, CustomTool>>;
  /** Where state is kept; `$CORDON_HOME` or the XDG state directory by default. */
  home?: string;
  /** Hears every event of every run that this object drives. */
  onEvent?(event: RunEvent): void;
}

export interface DecisionOptions {
  /** Who decides, for the record. The user who runs this process by default. */
  principal?: string;
}

export interface FollowOptions<Plan> extends Pick<RunOptions, "signal"> {
  /** Is shown the plan before anything starts. If it gives false, nothing does, and the result is the run as it was. */
  review?(plan: Plan): unknown;
}

/** Runs agents and workflows. A method that carries a run on resolves when that run ends or waits. */
export class Cordon {
  readonly #home: Home;
  readonly #project: Project;
  readonly #origin: Origin;
  readonly #launcher: Launcher;
  readonly #worker: Worker;

  /** @internal */
  constructor(home: Home, project: Project, origin: Origin) {
    this.#home = home;
    this.#project = project;
    this.#origin = origin;
    this.#launcher = new Launcher(home, project, origin);
    this.#worker = new Worker(home, this.#launcher, new Slots(project.config.server.running || USUALLY_RUNNING));
  }

  static async open({ config = DEFAULT_CONFIG, tools, home: directory, onEvent }: OpenOptions = {}): Promise<Cordon> {
    const [cwd, env] = [process.cwd(), process.env];
    const loaded = await loadConfig(config, { cwd, env });
    const home = await Home.open(env, { directory: directory && resolve(directory), setting: settingOf(loaded) });
    try {
      const project = await Project.open(loaded, { cwd, env, tools, ...home.services() });
      if (onEvent) home.feed.listen(onEvent);
      return new Cordon(home, project.checked(), { owner: "library", config: loaded.path, program: process.argv[1] });
    } catch (error) {
      await home.close();
      throw error;
    }
  }

  async run(name: string, options: RunOptions = {}): Promise<Run> {
    return (await this.#launcher.begin(name, options)).settled;
  }

  /** Resolves as soon as the run is on disk, and goes on driving it. */
  async start(name: string, options: RunOptions = {}): Promise<Run> {
    const { id, settled } = await this.#launcher.begin(name, options);
    // It can only be the store that failed. The run is then left to be resumed.
    settled.catch((error: unknown) => warn(error, this.#home.redactor));
    return this.get(id);
  }

  /** @internal A run that only compacts a conversation, or offers its changes again. */
  async chore(name: string, chore: Frozen["chore"], options: RunOptions): Promise<Run> {
    return (await this.#launcher.begin(name, options, { chore })).settled;
  }

  /** What `cordon check` finds in one agent or workflow, or in all. Nothing is run. */
  async check(name?: string, options: Pick<RunOptions, "untrusted"> = {}): Promise<Report> {
    checkOptions(options);
    return (await import("./check.ts")).checkProject(this.#project, name, options.untrusted);
  }

  get(id: string): Promise<Run> {
    return this.#home.store.runs.get(id);
  }

  /** Newest first. */
  list(filter: RunFilter = {}): Promise<Run[]> {
    return this.#home.store.runs.list(filter);
  }

  /** A run's events from the first, or from `after` a `seq`, then live, until it ends or waits. */
  events(id: string, { after = 0 }: { after?: number } = {}): AsyncIterableIterator<RunEvent> {
    return this.#home.events(id, { after });
  }

  /**
   * With `remember`, later calls in this run to the same tool with the same destinations go ahead too.
   * With `paths`, only those of a run's changes are applied.
   */
  approve(id: string, options: DecisionOptions & { remember?: boolean; paths?: readonly string[] } = {}): Promise<Run> {
    const { remember = false, paths } = options;
    return this.#decide(id, { kind: "approved", remember, paths: tidyPaths(paths) }, options);
  }

  /** The agent reads the note. */
  deny(id: string, options: DecisionOptions & { note?: string } = {}): Promise<Run> {
    return this.#decide(id, { kind: "denied", note: options.note }, options);
  }

  /** A question with a schema takes a value that matches it, or that value as a person would type it. */
  answer(id: string, answer: unknown, options: DecisionOptions = {}): Promise<Run> {
    return this.#decide(id, { kind: "answered", value: toJson(answer) }, options);
  }

  /** A signal that comes before a step waits for it is kept until one does. */
  async signal(id: string, name: string, payload: unknown = null, { principal }: DecisionOptions = {}): Promise<Run> {
    await this.#project.learnSecrets();
    await sendSignal(this.#home, id, { name, payload, by: principal });
    return this.#launcher.carryOn(id);
  }

  /** Settles an uncertain act. One that was not applied is sent again; one that was gives `result` to the agent. */
  async resolve(id: string, options: DecisionOptions & { applied: boolean; result?: unknown }): Promise<Run> {
    const { applied, result } = options;
    if (typeof applied !== "boolean")
      throw new CordonError("usage", "Say whether the act was `applied`: true or false.");
    return this.#decide(id, applied ? { kind: "applied", result: toJson(result) } : { kind: "not-applied" }, options);
  }

  resume(id: string): Promise<Run> {
    return this.#launcher.carryOn(id, { force: true });
  }

  /** Runs a run's code again over its journal, with no outside call, and says whether it comes out the same. */
  async replay(id: string): Promise<Replay> {
    return (await import("./recovery/replay.ts")).replay(this.#home, id);
  }

  /** Starts a run that follows an ended one, under the present configuration, and reuses the steps that it finished. */
  async retry(id: string, options: RetryOptions & FollowOptions<RetryPlan> = {}): Promise<Run> {
    const { planRetry } = await import("./recovery/retry.ts");
    return this.#follow(id, options, () => planRetry(this.#home, this.#project, this.#origin, id, options));
  }

  /** Starts a run that follows an ended one, and runs the `undo` of each step that it finished, latest first. */
  async compensate(id: string, options: FollowOptions<CompensationPlan> = {}): Promise<Run> {
    const { planCompensation } = await import("./recovery/compensate.ts");
    return this.#follow(id, options, () => planCompensation(this.#home, this.#project, this.#origin, id));
  }

  /** A run's changes to the workspace, as a patch for `git apply`. */
  async diff(id: string): Promise<Buffer> {
    const [{ changes, blobs }, { toPatch }] = await Promise.all([
      changesOf(this.#home, id),
      import("../workspace/patch.ts"),
    ]);
    return toPatch(changes, blobs);
  }

  /** Puts back what a run applied, or only `paths` of it. Resolves to the paths put back. */
  async undo(id: string, { paths }: { paths?: readonly string[] } = {}): Promise<string[]> {
    return notable(await undoRun(this.#home, id, tidyPaths(paths))).map(({ path }) => path);
  }

  /** The files that a run's tools returned, and its large results. */
  artifacts(id: string): Promise<Artifact[]> {
    return this.#home.store.runs.artifacts(id);
  }

  /** The content of one of them. */
  artifact(id: string, artifact: string): Promise<Buffer> {
    return this.#home.store.runs.artifact(id, artifact);
  }

  /** Erases the runs that are past their retention, or the one that is named. */
  gc(options: GcOptions = {}): Promise<GcReport> {
    return gc(this.#home, options, async () => ({ config: this.#origin.config, ms: this.#project.config.retention }));
  }

  cancel(id: string, { principal }: DecisionOptions = {}): Promise<Run> {
    return this.#home.cancel(id, principal);
  }

  /** Carries on this configuration's runs as they fall due, until `close` or the signal; with `once`, one pass. */
  work(options: WorkOptions = {}): Promise<void> {
    return this.#worker.work(options);
  }

  /** Runs in progress are put down where they are, and can be resumed. */
  async close(): Promise<void> {
    this.#worker.stop();
    await this.#home.close();
    await this.#project.close();
  }

  async #follow<Plan>(
    id: string,
    { review, signal }: FollowOptions<Plan>,
    prepare: () => Promise<{ started: RunStarted; plan: Plan }>,
  ): Promise<Run> {
    if (!this.#launcher.isOwn(await this.#home.store.runs.started(id))) throw anothersRun(id);
    const { started, plan } = await prepare();
    if ((await review?.(plan)) === false) return this.get(id);
    return (await this.#launcher.launch(async () => started, { signal })).settled;
  }

  async #decide(id: string, decision: Decision, { principal }: DecisionOptions): Promise<Run> {
    await this.#project.learnSecrets();
    return this.#launcher.carryOn(await decide(this.#home, id, decision, principal));
  }
}
