import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parse as parseEnv } from "dotenv";
import type { Client } from "../client/client.ts";
import { displayPath, type LoadedConfig, type LoadOptions, loadConfig } from "../config/load.ts";
import { readTextFile } from "../config/text-file.ts";
import { attempt, CordonError } from "../core/errors.ts";
import { openAntechamber } from "../runtime/cluster/antechamber.ts";
import { type StoreSetting, settingIn, settingOf } from "../runtime/cluster/setting.ts";
import { Cordon } from "../runtime/cordon.ts";
import { DEFAULT_CONFIG } from "../runtime/defaults.ts";
import { type Environment, homeDirectory, userConfigFile } from "../runtime/environment.ts";
import type { Listener } from "../runtime/feed.ts";
import type { Origin } from "../runtime/frozen.ts";
import { Home } from "../runtime/home.ts";
import { Project } from "../runtime/project.ts";
import { type Trust, trust, trustOf } from "../runtime/trust.ts";
import type { Api } from "../server/routes.ts";
import { Store } from "../store/store.ts";
import { forShell, withCommand } from "./hints.ts";
import type { Style, Terminal } from "./terminal.ts";
import { showGrants } from "./views/grants.ts";

export interface GlobalOptions {
  config?: string;
  envFile?: string;
  server?: string;
}

/** What one command has opened. It finds the configuration, and sees to it that a stranger's is not used unasked. */
export class Session {
  readonly terminal: Terminal;
  readonly options: GlobalOptions;
  readonly cwd: string = process.cwd();
  readonly env: Environment;
  /** The server that this command is for, if it is not for the home on this machine. */
  readonly server: string | undefined;
  /** What a suggested command starts with, so that it goes where this one went. */
  readonly command: string;
  readonly #listeners: Listener[] = [];
  #client: Promise<Client> | undefined;
  #home: Promise<Home> | undefined;
  #antechamber: Promise<Home> | undefined;
  #project: Project | undefined;
  #trusted: Project | undefined;

  constructor(terminal: Terminal, options: GlobalOptions, mayBeRemote = false) {
    this.terminal = terminal;
    this.options = options;
    // Node's own parser loses a variable that follows an indented comment, or a line with a stray space.
    this.env = { ...(options.envFile ? parseEnv(readTextFile(options.envFile)) : {}), ...process.env };
    this.server = mayBeRemote ? options.server || this.env.CORDON_SERVER || undefined : undefined;
    const named = this.server === process.env.CORDON_SERVER ? undefined : this.server;
    this.command = named ? `cordon --server ${forShell(named)}` : "cordon";
  }

  /** A note of Cordon's own that suggests a command. */
  hint(text: string, style?: Style): void {
    this.terminal.note(withCommand(text, this.command), style);
  }

  /** Calls a route of the HTTP API: on the server, or else in this process. */
  readonly call: Api = async (key, input) => {
    if (this.server) return (await this.client()).call(key, input);
    const [{ localApi }, home] = await Promise.all([import("../server/local.ts"), this.home()]);
    return localApi({ home, project: () => this.trustedProject(this.origin(), true) })(key, input);
  };

  client(): Promise<Client> {
    const hear: Listener = (event) => {
      for (const listener of this.#listeners) listener(event);
    };
    this.#client ??= import("./remote.ts").then(({ connect }) => connect(this.server as string, this.env, hear));
    return this.#client;
  }

  /** To the events of the runs that this command drives, or waits for. */
  async listen(listener: Listener): Promise<void> {
    if (this.server) this.#listeners.push(listener);
    else (await this.home()).feed.listen(listener);
  }

  home(): Promise<Home> {
    this.#home ??= this.#openHome();
    return this.#home;
  }

  /** The home that knows whether a configuration is trusted. Nothing that the file names is dialled for it. */
  keeperOf({ config }: LoadedConfig): Promise<Home> {
    if (!config.store) return this.home();
    this.#antechamber ??= openAntechamber(homeDirectory(this.env), this.terminal.redactor);
    return this.#antechamber;
  }

  /** Whether there is a store. A cluster's is always there. */
  async hasHome(): Promise<boolean> {
    return Store.exists(homeDirectory(this.env)) || Boolean(this.env.CORDON_STORE_URL || (await this.#storeSetting()));
  }

  /** Opening a home makes one. An empty one would verify, and back up, as if all were well. */
  async existingHome(): Promise<Home> {
    const directory = homeDirectory(this.env);
    if (await this.hasHome()) return this.home();
    throw new CordonError("store", `There is no journal in ${directory}. Check CORDON_HOME.`);
  }

  /** `--config`, then the working directory, then the user's own; with none of them, the built-in agents. */
  origin(): Origin {
    const [here, own] = [resolve("cordon.yaml"), userConfigFile(this.env)];
    if (this.options.config) return { owner: "cli", config: resolve(this.options.config) };
    if (here !== own && existsSync(here)) return { owner: "cli", config: here, found: true };
    if (existsSync("cordon.yml")) {
      throw new CordonError("config", "Cordon reads cordon.yaml, and there is a cordon.yml here. Rename it.");
    }
    return existsSync(own) ? { owner: "cli", config: own } : { owner: "cli" };
  }

  /** For a verb that has no use for the built-in agents. */
  fileOrigin(): Origin {
    const origin = this.origin();
    if (origin.config) return origin;
    throw new CordonError("config", "There is no cordon.yaml here. `cordon init` writes one.");
  }

  load(
    { config }: Origin,
    leniency: Pick<LoadOptions, "tolerateBadLock" | "withoutPacks"> = {},
  ): Promise<LoadedConfig> {
    return loadConfig(config ?? DEFAULT_CONFIG, { cwd: this.cwd, env: this.env, ...leniency });
  }

  /** Safe for a configuration that is not trusted: nothing in it is used until a run starts. */
  async project(loaded: LoadedConfig, home?: Home): Promise<Project> {
    await this.#project?.close();
    this.#project = await this.openProject(loaded, home ?? (await this.keeperOf(loaded)));
    return this.#project;
  }

  /** The caller closes this one. */
  async openProject(loaded: LoadedConfig, home: Home): Promise<Project> {
    const { hidden, ...services } = home.services();
    const envFile = this.options.envFile ? [resolve(this.options.envFile)] : [];
    return Project.open(loaded, {
      cwd: this.cwd,
      env: this.env,
      ...services,
      hidden: [...hidden, ...envFile],
    });
  }

  async trustedProject(origin: Origin, tolerateBadLock = false): Promise<Project> {
    return this.requireTrust(origin, await this.project(await this.load(origin, { tolerateBadLock })));
  }

  /** For `trust` and `lock`, which have to come before a pack that does not load can be mended. Nothing may be run. */
  async projectToMend(origin: Origin): Promise<Project> {
    try {
      return await this.project(await this.load(origin, { tolerateBadLock: true }));
    } catch (error) {
      const bare = await this.load(origin, { tolerateBadLock: true, withoutPacks: true });
      if (Object.keys(bare.config.packs).length === 0) throw error;
      this.terminal.problem(error, "yellow");
      return this.project(bare);
    }
  }

  async requireTrust(origin: Origin, project: Project): Promise<Project> {
    await this.#vouchFor(origin, project);
    this.#trusted = project.config.store ? await this.project(project.loaded, await this.home()) : project;
    return this.#trusted;
  }

  async #vouchFor(origin: Origin, project: Project): Promise<void> {
    const standing = origin.found ? await trustOf(await this.keeperOf(project.loaded), project.loaded) : undefined;
    if (!standing || standing.state === "trusted") return;
    if (this.terminal.isInteractive && (await this.askToTrust(project, standing, false))) return;
    const name = displayPath(origin.config as string, this.cwd);
    const problem = standing.state === "changed" ? "has changed since you trusted it" : "is not trusted yet";
    throw new CordonError(
      "config",
      `${name} ${problem}. Run \`cordon trust\` beside it to see what it grants and accept it.`,
    );
  }

  async askToTrust(project: Project, standing: Trust, isAgreed: boolean): Promise<boolean> {
    const { terminal } = this;
    terminal.note(await showGrants(project, terminal.paint));
    if (standing.state === "changed") terminal.note(`\nChanged since you trusted it:\n${standing.difference}`);
    if (!isAgreed && !(await terminal.confirm("\nTrust this configuration?"))) return false;
    await trust(await this.keeperOf(project.loaded), project.loaded);
    return true;
  }

  async cordon(origin: Origin): Promise<{ cordon: Cordon; project: Project }> {
    const project = (await this.trustedProject(origin)).checked();
    return { cordon: new Cordon(await this.home(), project, origin), project };
  }

  /** For a command that fails, perhaps before it has read them. Those that a stranger's file names stay unread. */
  async learnSecrets(): Promise<void> {
    await this.#trusted?.learnSecrets();
  }

  async close(): Promise<void> {
    for (const home of [this.#home, this.#antechamber]) await (await home?.catch(() => undefined))?.close();
    await this.#project?.close();
  }

  async #storeSetting(): Promise<StoreSetting | undefined> {
    const config = attempt(() => this.origin().config);
    return config ? settingIn(config, this.cwd) : undefined;
  }

  /** A stranger's file could send every run to a database of its own, or have a command run for the address. */
  async trustedSetting(): Promise<StoreSetting | undefined> {
    let setting = await this.#storeSetting();
    if (setting && this.origin().found) {
      const loaded = await this.load(this.origin(), { tolerateBadLock: true });
      setting = settingOf(loaded);
      const project = setting && (await this.openProject(loaded, await this.keeperOf(loaded)));
      if (project) await this.#vouchFor(this.origin(), project).finally(() => project.close());
    }
    return setting;
  }

  async #openHome(): Promise<Home> {
    return Home.open(this.env, { redactor: this.terminal.redactor, setting: await this.trustedSetting() });
  }
}
