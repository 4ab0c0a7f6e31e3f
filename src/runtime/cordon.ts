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
import type { CustomTool } from "../tools/custom.ts";
import type { Report } from "../workflow/check/report.ts";
import { requireSmall } from "./answers.ts";
import { changesOf, tidyPaths, undoRun } from "./changes.ts";
import { settingOf } from "./cluster/setting.ts";
import { decide } from "./decisions.ts";
import { DEFAULT_CONFIG } from "./defaults.ts";
import { anothersRun, type Frozen, type Origin } from "./frozen.ts";
import { type GcOptions, type GcReport, gc } from "./gc.ts";
import { Home } from "./home.ts";
import { Launcher } from "./launcher.ts";
import type {
  ApproveOptions,
  DecisionOptions,
  DenyOptions,
  EventsOptions,
  FollowOptions,
  ListOptions,
  ResolveOptions,
} from "./options.ts";
import { requireKnownOptions } from "./options.ts";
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

export type { FollowOptions };

/**
 * Runs agents and workflows. Make one with `Cordon.open`.
 *
 * A method that carries a run on resolves when that run ends or waits. A run that fails is a result, with its `error`.
 * A request that cannot be carried out rejects with a `CordonError`.
 */
export class Cordon {
  readonly #home: Home;
  readonly #project: Project;
  readonly #origin: Origin;
  readonly #launcher: Launcher;
  readonly #worker: Worker;

  /** @internal */
  constructor(home: Home, project: Project, origin: Origin) {
    if (!(home instanceof Home)) throw new CordonError("usage", "Make a Cordon with `await Cordon.open(options)`.");
    this.#home = home;
    this.#project = project;
    this.#origin = origin;
    this.#launcher = new Launcher(home, project, origin);
    this.#worker = new Worker(home, this.#launcher, new Slots(project.config.server.running || USUALLY_RUNNING));
  }

  /** Loads and checks the configuration, and opens the home, which is made if it is new. Call `close` when done. */
  static async open(options: OpenOptions = {}): Promise<Cordon> {
    requireKnownOptions("Cordon.open", options, ["config", "tools", "home", "onEvent"]);
    const { config = DEFAULT_CONFIG, tools, home: directory, onEvent } = options;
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

  /** Runs an agent or a workflow, until it ends or waits. Set `untrusted` if the prompt holds a stranger's text. */
  async run(name: string, options: RunOptions = {}): Promise<Run> {
    return (await this.#launcher.begin(name, options)).settled;
  }

  /** Like `run`, but resolves as soon as the run is on disk. It goes on in the background; see `events` and `get`. */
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

  /** Any run of the home, as it stands now. Rejects with the code `not_found` if there is none with this id. */
  get(id: string): Promise<Run> {
    return this.#home.store.runs.get(id);
  }

  /** The home's runs, newest first. */
  async list(options: ListOptions = {}): Promise<Run[]> {
    requireKnownOptions("list", options, ["status", "name", "principal", "conversation", "limit", "before"]);
    return this.#home.store.runs.list(options);
  }

  /** A run's events, past and then live, for as long as a process is driving it: until it ends or waits. */
  events(id: string, { after, signal }: EventsOptions = {}): AsyncIterableIterator<RunEvent> {
    return this.#home.events(id, { after, signal });
  }

  /** Lets a call go ahead, and carries its run on. `id` is that of an approval in the run's `waiting`. */
  async approve(id: string, options: ApproveOptions & DecisionOptions = {}): Promise<Run> {
    requireKnownOptions("approve", options, ["remember", "paths", "principal"]);
    const { remember = false, paths } = options;
    return this.#decide(id, { kind: "approved", remember, paths: tidyPaths(paths) }, options);
  }

  /** Refuses a call, and carries its run on. `id` is that of an approval in the run's `waiting`. */
  deny(id: string, options: DenyOptions & DecisionOptions = {}): Promise<Run> {
    return this.#decide(id, { kind: "denied", note: options.note }, options);
  }

  /**
   * Answers a question in a run's `waiting`, and carries the run on. One with a `schema` takes a value that matches it,
   * or that value as a person would type it. An answer that does not fit is rejected, and the question stays open.
   */
  answer(id: string, answer: unknown, options: DecisionOptions = {}): Promise<Run> {
    return this.#decide(id, { kind: "answered", value: toJson(answer) }, options);
  }

  /** Sends a workflow's run a signal, and carries it on. One that comes early is kept until a step waits for it. */
  async signal(id: string, name: string, payload: unknown = null, { principal }: DecisionOptions = {}): Promise<Run> {
    await this.#project.learnSecrets();
    await sendSignal(this.#home, id, { name, payload, by: principal });
    return this.#launcher.carryOn(id);
  }

  /** Says whether an `uncertain` act in a run's `waiting` took effect, and carries the run on. */
  async resolve(id: string, options: ResolveOptions & DecisionOptions): Promise<Run> {
    const { applied, result } = options;
    if (typeof applied !== "boolean") {
      throw new CordonError("usage", "Say whether the act was `applied`: true or false.");
    }
    requireSmall("A result", result);
    return this.#decide(id, applied ? { kind: "applied", result: toJson(result) } : { kind: "not-applied" }, options);
  }

  /** Carries on a run that was cut off or stopped. Calls that have a recorded result are not made again. */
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
  async undo(id: string, options: { paths?: readonly string[] } & DecisionOptions = {}): Promise<string[]> {
    requireKnownOptions("undo", options, ["paths", "principal"]);
    const undone = await undoRun(this.#home, id, tidyPaths(options.paths), options.principal);
    return notable(undone).map(({ path }) => path);
  }

  /** Lists the files that came with a run's prompt or from its tools, and its large results. */
  artifacts(id: string): Promise<Artifact[]> {
    return this.#home.store.runs.artifacts(id);
  }

  /** The content of one of a run's `artifacts`, by its id or the start of that. */
  artifact(id: string, artifact: string): Promise<Buffer> {
    return this.#home.store.runs.artifact(id, artifact);
  }

  /** Erases the runs that are past their retention, or the one that is named. */
  async gc(options: GcOptions = {}): Promise<GcReport> {
    requireKnownOptions("gc", options, ["run", "olderThan", "dryRun", "principal"]);
    return gc(this.#home, options, async () => ({ config: this.#origin.config, ms: this.#project.config.retention }));
  }

  /** Ends a run, and aborts its calls. An act that was cut off stays in `waiting`, as `uncertain`. */
  cancel(id: string, { principal }: DecisionOptions = {}): Promise<Run> {
    return this.#home.cancel(id, principal);
  }

  /** Carries on this configuration's runs as they fall due, until `close` or the signal; with `once`, one pass. */
  work(options: WorkOptions = {}): Promise<void> {
    return this.#worker.work(options);
  }

  /** Stops MCP servers and closes the store. Runs in progress are put down where they are, and can be resumed. */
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
