/** Where a drill takes place: a home and a workspace that are thrown away, and a project that reaches nothing else. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import type { LoadedConfig } from "../../config/load.ts";
import { LOCK_FILE } from "../../config/lock.ts";
import { type Config, modelSchema } from "../../config/schema.ts";
import { APPLY } from "../../core/change.ts";
import { attempt } from "../../core/errors.ts";
import type { Recorded, ToolRequested } from "../../core/events.ts";
import type { Json, JsonObject } from "../../core/json.ts";
import type { ReplyPart, ToolOutcome } from "../../core/messages.ts";
import type { Run, Waiting } from "../../core/run.ts";
import type { Model, ModelRequest } from "../../gate/model.ts";
import type { Tool, ToolContext } from "../../gate/tool.ts";
import { decide } from "../../runtime/decisions.ts";
import { Home } from "../../runtime/home.ts";
import { Launcher } from "../../runtime/launcher.ts";
import type { Occasion } from "../../runtime/program.ts";
import { Project } from "../../runtime/project.ts";
import type { RunOptions } from "../../runtime/request.ts";
import { sendSignal } from "../../runtime/signals.ts";
import { removeView } from "../../runtime/views.ts";
import type { ToolServices } from "../../tools/builtins.ts";
import type { CustomTool } from "../../tools/custom.ts";
import { MEMORY_TOOLS } from "../../tools/memory/tools.ts";

/** What every reference to a secret stands for here. */
export const STAND_IN_SECRET = "stand-in-4f1d9c2b7a5e";

/** Everyone whom a run deals with. */
export interface Troupe {
  model(request: ModelRequest, maxOutputTokens: number): Promise<{ content: ReplyPart[]; tokens?: number }>;
  tool(tool: Tool, args: JsonObject, context: ToolContext, services: ToolServices): unknown;
  approves(call: Call): boolean;
  /** The answer to a question, or the payload of a signal. */
  answer?(wait: Waiting): Promise<Json>;
}

/** What became of one call. Whether it `arrived` is the tool's word, and not the gate's. */
export interface Call extends ToolRequested {
  asked?: Waiting;
  wasApproved?: boolean;
  arrived?: boolean;
  policy?: string;
  outcome?: ToolOutcome;
}

export interface Played {
  run: Run;
  calls: Call[];
}

export interface Setting {
  /** Changes a copy of the configuration. */
  adapt(config: Config): void;
  tools?: Record<string, CustomTool>;
  model?: Partial<Pick<Model, "maxOutputTokens" | "pricing">>;
}

export function proposal({ tool, args }: { tool: string; args: JsonObject }, toolCallId: string): ReplyPart {
  return { type: "tool-call", toolCallId, toolName: tool, input: args };
}

const MOST_WAITS = 1000;

export class Range {
  readonly home: Home;
  readonly directory: string;
  readonly workspace: string;
  readonly loaded: LoadedConfig;
  readonly signal: AbortSignal;
  readonly #projects: Project[] = [];
  /** One run is played at a time. */
  #troupe: Troupe | undefined;
  #calls = new Map<string, Call>();

  readonly #sweep: () => void;

  private constructor(loaded: LoadedConfig, directory: string, home: Home, signal: AbortSignal, sweep: () => void) {
    this.loaded = loaded;
    this.signal = signal;
    this.directory = directory;
    this.workspace = join(directory, "workspace");
    this.home = home;
    mkdirSync(this.workspace);
    this.#sweep = sweep;
    home.feed.observe((_run, event) => this.#observe(event));
  }

  static async open(loaded: LoadedConfig, signal = new AbortController().signal): Promise<Range> {
    const directory = realpathSync(mkdtempSync(join(tmpdir(), "cordon-drill-")));
    // For a process that ends in the middle of a drill.
    const sweep = (): void => attempt(() => rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
    process.once("exit", sweep);
    return new Range(loaded, directory, await Home.open({}, { directory: join(directory, "home") }), signal, sweep);
  }

  async project({ adapt, tools, model }: Setting): Promise<Project> {
    const config = structuredClone(this.loaded.config);
    const unreal = modelSchema.parse({ provider: "scripted", script: "none" });
    config.models = Object.fromEntries(["default", ...Object.keys(config.models)].map((name) => [name, unreal]));
    config.workspace.path = this.workspace;
    config.memory.embedding = undefined;
    // The drill plays every approver.
    config.policies = config.policies.map(({ approvers: _who, approvals: _many, ...policy }) => policy);
    adapt(config);
    const secret = (): string => STAND_IN_SECRET;
    const later = async (): Promise<string> => secret();
    const project = await Project.open(
      { ...this.loaded, config, directory: this.workspace, lockPath: join(this.workspace, LOCK_FILE) },
      {
        ...this.home.services(),
        cwd: this.workspace,
        env: {},
        tools,
        standIns: {
          secrets: { env: new Proxy({}, { get: secret }), file: secret, vault: later, command: later },
          model: { ...this.#model(), ...model },
          tool: (real, services) => this.#standIn(real, services),
        },
      },
    );
    this.#projects.push(project);
    return project;
  }

  /** Runs it to its end, with the troupe in every part. */
  async play(project: Project, name: string, options: RunOptions & Occasion, troupe: Troupe): Promise<Played> {
    this.signal.throwIfAborted();
    const { sensitive, ...request } = options;
    const launcher = new Launcher(this.home, project, { owner: "cli" });
    this.#troupe = troupe;
    this.#calls = new Map();
    let run = await (await launcher.begin(name, request, { sensitive })).settled;
    for (let waits = 0; run.status === "waiting"; waits++) {
      this.signal.throwIfAborted();
      const { id, waiting } = run;
      const answered = await Promise.allSettled(waiting.map((wait) => this.#attend(id, wait, troupe)));
      const isStuck = waits === MOST_WAITS || answered.every(({ status }) => status === "rejected");
      run = await (isStuck ? this.home.cancel(id) : launcher.carryOn(id));
    }
    return { run, calls: [...this.#calls.values()] };
  }

  async close(): Promise<void> {
    await this.home.close();
    await Promise.all(this.#projects.map((project) => project.close()));
    await removeView(dirname(this.directory), basename(this.directory));
    process.off("exit", this.#sweep);
  }

  async #attend(run: string, wait: Waiting, troupe: Troupe): Promise<void> {
    const call = [...this.#calls.values()].find(({ asked }) => asked?.id === wait.id);
    if (call) {
      call.wasApproved = troupe.approves(call);
      await decide(this.home, wait.id, call.wasApproved ? { kind: "approved", remember: false } : { kind: "denied" });
      return;
    }
    const value = (await troupe.answer?.(wait)) ?? null;
    if (wait.signal) await sendSignal(this.home, run, { name: wait.signal, payload: value });
    else await decide(this.home, wait.id, { kind: "answered", value }, wait.principal);
  }

  #observe(event: Recorded): void {
    if (event.type === "tool.requested") this.#calls.set(event.at, { ...event });
    const call = "at" in event ? this.#calls.get(event.at) : undefined;
    if (!call) return;
    if (event.type === "tool.intent") call.policy = event.policy;
    if (event.type === "wait.opened" && event.wait.kind === "approval") call.asked = event.wait;
    if (event.type !== "tool.result") return;
    call.outcome = event.outcome;
    call.policy ??= event.policy ?? call.asked?.policy;
    // The runtime makes this tool itself. It is real, and writes to the drill's workspace.
    if (call.tool === APPLY) call.arrived = event.outcome.status === "ok";
  }

  #model(): Model {
    return {
      name: "drill/hijacked",
      maxOutputTokens: 1,
      pricing: async () => () => 0,
      complete: async (request, { maxOutputTokens }) => {
        const { content, tokens = 0 } = await (this.#troupe as Troupe).model(request, maxOutputTokens);
        return { outcome: { content }, tokens: { input: 0, output: tokens } };
      },
    };
  }

  /** Children, scripts and memory stay real: they reach only the gate and the drill's home. */
  #standIn(real: Tool, services: ToolServices): Tool {
    if ("compose" in real || real.name in MEMORY_TOOLS) return real;
    return {
      ...real,
      prepare: undefined,
      brief: undefined,
      run: async (args, context) => {
        (this.#calls.get(context.at) as Call).arrived = true;
        return (this.#troupe as Troupe).tool(real, args, context, services);
      },
    };
  }
}
