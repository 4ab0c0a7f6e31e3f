import { setMaxListeners } from "node:events";
import { resolve } from "node:path";
import { refuse } from "../config/document.ts";
import type { LoadedConfig } from "../config/load.ts";
import { modelFromFlag } from "../config/models.ts";
import { PACKS_FOLDER } from "../config/packs/entry.ts";
import type { AgentConfig, Config, ModelConfig } from "../config/schema.ts";
import { allSecrets } from "../config/secret-refs.ts";
import { OF_WORKSPACE } from "../config/skills.ts";
import { readTextFile } from "../config/text-file.ts";
import type { WorkflowConfig } from "../config/workflows.ts";
import { CordonError } from "../core/errors.ts";
import { canonical } from "../core/json.ts";
import { didYouMean } from "../core/suggest.ts";
import { matchAny } from "../core/wildcard.ts";
import type { Model } from "../gate/model.ts";
import { BadPolicy, compileRules, type Rule } from "../gate/rules.ts";
import { createModel } from "../models/models.ts";
import { Net } from "../net/net.ts";
import type { Outside } from "../net/outside.ts";
import { Egress } from "../sandbox/egress.ts";
import { runOperatorCommand } from "../sandbox/operator-command.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Redactor } from "../secrets/redactor.ts";
import { Secrets } from "../secrets/secrets.ts";
import type { Store } from "../store/store.ts";
import type { RunChild } from "../tools/agent/child.ts";
import type { ToolServices } from "../tools/builtins.ts";
import type { CustomTool } from "../tools/custom.ts";
import { Shell } from "../tools/shell/shell.ts";
import { skillMounts, type Vouchers } from "../tools/skill/copies.ts";
import { type Guides, guidesIn, trustedIn } from "../tools/skill/guides.ts";
import type { PackedSkill } from "../tools/skill/packed.ts";
import { WORKSPACE_SKILLS } from "../tools/skill/workspace.ts";
import { View, type ViewOptions } from "../workspace/view.ts";
import type { Environment } from "./environment.ts";
import { Identities } from "./identity/identities.ts";
import { TokenExchange } from "./identity/token-exchange.ts";
import { openPacks } from "./packs/open.ts";
import { findIn, toolPatterns } from "./roster.ts";
import { secretPrograms } from "./secret-programs.ts";
import type { StandIns } from "./stand-ins.ts";
import { toolProblems } from "./tool-problems.ts";
import { Toolbox } from "./toolbox.ts";
import { warn } from "./warn.ts";

export interface ProjectOptions {
  cwd: string;
  env: Environment;
  redactor: Redactor;
  store(): Store;
  tools?: Readonly<Record<string, CustomTool>>;
  /** Files and directories that no tool may see, beside those that the configuration names. */
  hidden: readonly string[];
  /** Where staged views are kept. */
  views: string;
  standIns?: StandIns;
}

/** One configuration, wired to the network, secrets, models and tools that it describes. Opening one dials nothing. */
export class Project {
  readonly loaded: LoadedConfig;
  readonly config: Config;
  readonly options: ProjectOptions;
  readonly rules: readonly Rule[];
  readonly secrets: Secrets;
  readonly identities: Identities;
  readonly net: Net;
  readonly egress: Egress;
  readonly toolbox: Toolbox;
  /** By agent or workflow. */
  readonly toolPatterns: ReadonlyMap<string, readonly string[]>;
  readonly #outside: Outside;
  readonly #models = new Map<string, Promise<Model>>();
  readonly #checks = new Map<string, Promise<void>>();
  readonly #retiring = new AbortController();
  #holders = 0;
  #sandbox: Promise<Sandbox> | undefined;

  private constructor(loaded: LoadedConfig, rules: readonly Rule[], skills: PackedSkill[], options: ProjectOptions) {
    const { env, store, redactor, standIns } = options;
    const { proxy, proxy_auth, no_proxy, ca } = loaded.config.net;
    this.loaded = loaded;
    this.config = loaded.config;
    this.options = options;
    this.rules = rules;
    setMaxListeners(0, this.#retiring.signal);
    this.toolPatterns = toolPatterns(loaded.config);
    const command = (argv: readonly string[]): Promise<string> => runOperatorCommand(argv, loaded.directory, env);
    const vault = async (name: string): Promise<string | undefined> => store().vault.get(name);
    this.secrets = new Secrets(
      standIns?.secrets ?? { env, vault, command, exchange: (...asked) => exchange.tokenFor(...asked) },
      redactor,
    );
    const credentials = async (): Promise<string | undefined> => proxy_auth && this.secrets.reveal(proxy_auth);
    this.net = new Net({
      proxy: proxy ? { url: proxy, except: no_proxy, credentials } : undefined,
      ca: ca && loaded.files.get(ca),
    });
    const hold = (): (() => void) => this.hold();
    this.identities = new Identities(this.config.server, { net: this.net, secrets: this.secrets, store, hold });
    const exchange: TokenExchange = new TokenExchange(this.identities, store, redactor);
    const { web, credentials: bound } = this.config;
    this.#outside = { net: this.net, secrets: this.secrets, credentials: Object.values(bound), webHosts: web.hosts };
    this.egress = new Egress(this.#outside);
    this.toolbox = new Toolbox(
      options.tools ?? {},
      skills,
      {
        loaded,
        cwd: options.cwd,
        searchPath: env.PATH ?? "",
        net: this.net,
        secrets: this.secrets,
        egress: this.egress,
        sandbox: () => this.sandbox(),
        hiddenPaths: () => this.hiddenPaths(),
        ownFiles: () => this.ownFiles(),
      },
      standIns,
    );
  }

  static async open(loaded: LoadedConfig, options: ProjectOptions): Promise<Project> {
    const rules = await compileRules(loaded.config.policies).catch((error: unknown) => {
      throw error instanceof BadPolicy ? refuse(loaded.document, [error]) : error;
    });
    return new Project(loaded, rules, await openPacks(loaded), options);
  }

  /** Throws when the configuration names a tool that does not exist. */
  checked(): this {
    const problems = toolProblems(this.config, this.toolbox);
    if (problems.length > 0) throw refuse(this.loaded.document, problems);
    return this;
  }

  /** Rejects when the static check finds errors in this workflow, or in one that it reaches. */
  checkWorkflow(name: string): Promise<void> {
    const check = this.#checks.get(name) ?? import("./world.ts").then(({ refuseErrors }) => refuseErrors(this, name));
    this.#checks.set(name, check);
    return check;
  }

  entry(name: string): AgentConfig | WorkflowConfig {
    const entry = findIn(this.config, name);
    if (entry) return entry;
    const names = [...this.toolPatterns.keys()];
    const hint = didYouMean(name, names) || (names.length > 0 ? ` There is: ${names.join(", ")}.` : "");
    throw new CordonError("usage", `There is no agent or workflow "${name}".${hint}`);
  }

  /** The model that `choice` names, followed by its fallbacks and theirs. */
  modelChain(choice: string): ModelConfig[] {
    const { models } = this.config;
    if (!Object.hasOwn(models, choice)) {
      if (choice !== "default") return [modelFromFlag(choice, this.options.env, this.options.cwd)];
      throw new CordonError(
        "usage",
        "No model is set. Pass --model PROVIDER/NAME, or add models.default to cordon.yaml.",
      );
    }
    const names = new Set([choice]);
    for (const name of names) for (const next of models[name]?.fallback ?? []) names.add(next);
    return [...names].map((name) => models[name] as ModelConfig);
  }

  model(config: ModelConfig): Promise<Model> {
    if (this.options.standIns) return Promise.resolve(this.options.standIns.model);
    const key = canonical(config);
    const readFile = (path: string): string => this.loaded.files.get(path) ?? readTextFile(path);
    const model = this.#models.get(key) ?? createModel(config, { net: this.net, secrets: this.secrets, readFile });
    this.#models.set(key, model);
    model.catch(() => this.#models.delete(key));
    return model;
  }

  /** Tried on first use. A failure is not remembered, since the operator may mend it. */
  sandbox(): Promise<Sandbox> {
    const options = { env: this.options.env, hidden: this.hiddenPaths() };
    this.#sandbox ??= import("../sandbox/sandbox.ts").then(({ Sandbox }) => Sandbox.open(this.config.sandbox, options));
    this.#sandbox.catch(() => {
      this.#sandbox = undefined;
    });
    return this.#sandbox;
  }

  /** What no tool and no sandbox may see, wherever it lies. */
  hiddenPaths(): string[] {
    const secrets = allSecrets(this.config).map(({ file }) => file);
    const { server, checkpoints } = this.config;
    return [...this.options.hidden, ...secrets, server.tls?.key, checkpoints?.file].filter(
      (path) => path !== undefined,
    );
  }

  /** Teaches the redactor the secrets that a run may come across without using them. */
  learnSecrets(): Promise<void> {
    return this.secrets.learn(allSecrets(this.config));
  }

  hide(): ViewOptions["hide"] {
    return { lists: [this.config.workspace.hide], paths: this.hiddenPaths() };
  }

  /** The files that say what this configuration grants, and the programs that fetch its secrets. No run may change one. */
  ownFiles(): string[] {
    const { files, lockPath, directory } = this.loaded;
    const authorities = this.config.server.tls?.client_ca ?? [];
    return [
      ...files.keys(),
      lockPath,
      ...(this.loaded.packs.size > 0 ? [resolve(directory, PACKS_FOLDER)] : []),
      ...[authorities].flat(),
      ...secretPrograms(this.loaded),
    ];
  }

  /** The workspace's AGENTS.md and skills, if any agent or workflow is given them. */
  async guides(): Promise<Guides | undefined> {
    const { config, options } = this;
    if (!matchAny([...this.toolPatterns.values()].flat(), WORKSPACE_SKILLS)) return undefined;
    return guidesIn(View.plain(config.workspace.path ?? options.cwd, this.hide()), options.store());
  }

  /** With no `principal`, the tools have nobody's own credentials. */
  toolServices(view: View, runChild: RunChild, principal?: string): ToolServices {
    const { config } = this;
    const outside = { ...this.#outside, secrets: this.secrets.of(principal) };
    return {
      view,
      runChild,
      config,
      hidden: this.hiddenPaths(),
      store: this.options.store,
      model: (entry) => this.model(entry),
      shell: new Shell(
        view,
        config.sandbox,
        () => this.sandbox(),
        new Egress(outside),
        () => skillMounts(view, () => this.#vouchers(view)),
      ),
      ...outside,
      redactor: this.options.redactor,
    };
  }

  get retired(): AbortSignal {
    return this.#retiring.signal;
  }

  /** Keeps it open though it is retired. Returns the way to let go. */
  hold(): () => void {
    this.#holders++;
    return () => {
      if (--this.#holders === 0 && this.retired.aborted) this.retire();
    };
  }

  /** Another has taken its place. Its runs are handed over, and it closes when the last has let go. */
  retire(): void {
    this.#retiring.abort();
    if (this.#holders === 0) this.close().catch((error: unknown) => warn(error, this.options.redactor));
  }

  async close(): Promise<void> {
    await this.toolbox.close();
    await this.net.close();
  }

  async #vouchers(view: View): Promise<Vouchers> {
    const pinned = [...this.toolbox.skills, ...this.toolbox.packedSkills].map(({ name, locked }) => [name, locked]);
    return { ...Object.fromEntries(pinned), [OF_WORKSPACE]: await trustedIn(view, this.options.store()) };
  }
}
