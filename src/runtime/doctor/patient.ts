/** Opens as much as can be opened, and keeps the reason for whatever cannot. */
import { displayPath, type LoadedConfig, loadConfig } from "../../config/load.ts";
import { configSchema } from "../../config/schema.ts";
import { attempt, messageOf } from "../../core/errors.ts";
import { masterKeyPaths } from "../../secrets/master-key.ts";
import { Redactor } from "../../secrets/redactor.ts";
import { openAntechamber } from "../cluster/antechamber.ts";
import { settingIn, settingOf } from "../cluster/setting.ts";
import { DEFAULT_CONFIG } from "../defaults.ts";
import { type Environment, homeDirectory, viewsDirectory } from "../environment.ts";
import type { Origin } from "../frozen.ts";
import { Home } from "../home.ts";
import { Project, type ProjectOptions } from "../project.ts";
import { type Trust, trustOf } from "../trust.ts";
import { broken, type Outcome, ok } from "./finding.ts";

export interface DoctorOptions {
  cwd: string;
  env: Environment;
  /** Finds the configuration. It may throw. */
  origin(): Origin;
  /** More files to hide, such as an `--env-file`. */
  hidden: readonly string[];
  /** The one model to try: an entry of `models`, or `PROVIDER/NAME`. */
  model?: string;
}

export interface Patient {
  options: DoctorOptions;
  home: Home | undefined;
  homeFailure: string | undefined;
  configuration: Outcome;
  /** False when the file is invalid or not trusted. `project` then has the built-in configuration. */
  isConfigured: boolean;
  /** Its only agent is `DOCTOR`. */
  project: Project;
}

/** An agent with no tools, under whose name each model's trial is recorded. */
export const DOCTOR = "doctor";

const MAX_WAIT_MS = 60_000;
/** Enough for a model that thinks before it says a word. */
const MAX_OUTPUT_TOKENS = 1024;

export async function admit(options: DoctorOptions): Promise<Patient> {
  const { cwd, env } = options;
  const redactor = new Redactor();
  const [opened] = await Promise.allSettled([openHome(options, redactor)]);
  const home = opened.status === "fulfilled" ? opened.value : undefined;
  const services = home?.services() ?? withoutHome(env, redactor);
  const open = (loaded: LoadedConfig): Promise<Project> =>
    Project.open(loaded, { cwd, env, ...services, hidden: [...services.hidden, ...options.hidden] });

  const { loaded, configuration } = await readConfiguration(options, home, open).catch((error: unknown) => ({
    loaded: undefined,
    configuration: broken(messageOf(error)),
  }));
  return {
    options,
    home,
    homeFailure: opened.status === "rejected" ? messageOf(opened.reason) : undefined,
    configuration,
    isConfigured: loaded !== undefined,
    project: await open(forTrials(loaded ?? (await loadConfig(DEFAULT_CONFIG, { cwd, env, tolerateBadLock: true })))),
  };
}

/** The store that any other command would use. One that a stranger's file names is not dialled. */
async function openHome({ cwd, env, origin }: DoctorOptions, redactor: Redactor): Promise<Home> {
  const { config: path, found } = attempt(origin) ?? {};
  const setting = path ? await settingIn(path, cwd) : undefined;
  if (!path || !setting || !found) return Home.open(env, { redactor, setting });
  const loaded = await loadConfig(path, { cwd, env, tolerateBadLock: true });
  if (loaded.config.store && (await standingOf(loaded, env)) !== "trusted") {
    throw new Error(`The store that ${displayPath(path, cwd)} names is not used until that file is trusted.`);
  }
  return Home.open(env, { redactor, setting: settingOf(loaded) });
}

/** Nothing, if only `home` could say, and it did not open. */
async function standingOf(loaded: LoadedConfig, env: Environment, home?: Home): Promise<Trust["state"] | undefined> {
  if (!loaded.config.store) return home && (await trustOf(home, loaded)).state;
  const keeper = await openAntechamber(homeDirectory(env), new Redactor());
  return (await trustOf(keeper, loaded).finally(() => keeper.close())).state;
}

/** Throws for a file of which nothing may be used. One with a bad lock or a misspelt tool can still be tried. */
async function readConfiguration(
  options: DoctorOptions,
  home: Home | undefined,
  open: (loaded: LoadedConfig) => Promise<Project>,
): Promise<{ loaded: LoadedConfig; configuration: Outcome }> {
  const { cwd, env } = options;
  const { config: path, found } = options.origin();
  const load = (tolerateBadLock: boolean): Promise<LoadedConfig> =>
    loadConfig(path ?? DEFAULT_CONFIG, { cwd, env, tolerateBadLock });
  const loaded = await load(true);
  const project = await open(loaded);
  await project.close();
  const name = path && displayPath(path, cwd);
  if (found) {
    const state = await standingOf(loaded, env, home);
    if (!state) {
      throw new Error(`Only the store knows whether ${name} is trusted. Mend that, or pass --config ${name}.`);
    }
    const problem = state === "changed" ? "has changed since you trusted it" : "is not trusted yet";
    if (state !== "trusted") throw new Error(`${name} ${problem}. Run \`cordon trust\` to see what it grants.`);
  }
  const fine = ok(name ? `${name} is valid.` : "There is no cordon.yaml, so the built-in agents are in use.");
  const configuration = await load(false)
    .then(() => project.checked() && fine)
    .catch((error: unknown) => broken(messageOf(error)));
  return { loaded, configuration };
}

/** Each model is tried once and by itself: a retry or a fallback would hide what is wrong. */
function forTrials(loaded: LoadedConfig): LoadedConfig {
  const models = Object.entries(loaded.config.models).map(([name, model]) => {
    const timeout = Math.min(model.timeout, MAX_WAIT_MS);
    const max_output_tokens = Math.min(model.max_output_tokens, MAX_OUTPUT_TOKENS);
    return [name, { ...model, fallback: [], retries: 0, timeout, max_output_tokens }];
  });
  const { agents } = configSchema.parse({ version: 1, agents: { [DOCTOR]: {} } });
  const limits = { ...loaded.config.limits, turns: 1 };
  return { ...loaded, config: { ...loaded.config, models: Object.fromEntries(models), agents, workflows: {}, limits } };
}

function withoutHome(env: Environment, redactor: Redactor): Omit<ProjectOptions, "cwd" | "env"> {
  const directory = homeDirectory(env);
  const views = viewsDirectory(directory, env);
  return {
    redactor,
    store() {
      throw new Error("the store that holds the vault cannot be opened.");
    },
    hidden: [directory, ...masterKeyPaths(directory, env), views],
    views,
  };
}
