/** From a request to what the journal records of it, and from that record to the program that carries it out. */
import { refuse } from "../config/document.ts";
import { referencesTo } from "../config/references.ts";
import { modelSecrets, serverSecrets } from "../config/secret-refs.ts";
import type { RunStarted } from "../core/events.ts";
import { canonical, toJson } from "../core/json.ts";
import { VERSION } from "../core/version.ts";
import { stricterLimits } from "../gate/budget.ts";
import type { Grants } from "../gate/context.ts";
import type { Gate } from "../gate/gate.ts";
import { compileRules } from "../gate/rules.ts";
import { linkOf, type ModelChain } from "../models/fallback.ts";
import type { RunChild } from "../tools/agent/child.ts";
import type { ToolServices } from "../tools/builtins.ts";
import { budgetsOf, triggerBudgets } from "./budgets.ts";
import { requireEngine, routeOf } from "./cluster/route.ts";
import { codeOf, type Equipment } from "./code.ts";
import type { Program } from "./driver.ts";
import { localUser } from "./environment.ts";
import { type Frozen, frozenOf, type Origin } from "./frozen.ts";
import type { Home } from "./home.ts";
import { asAtStart, frozenPacks, requireStillVouched } from "./packs/at-start.ts";
import type { Project } from "./project.ts";
import { checkRequest, type RunOptions } from "./request.ts";
import { isAmong, isWorkflow, reachable, toolPatterns } from "./roster.ts";
import { mendHeldView, openView, takeOverView } from "./staging.ts";

/** What only Cordon itself can say of a run. `budgets` come on top of the configuration's. */
export type Occasion = Partial<
  Pick<Frozen, "chore" | "budgets"> & Pick<RunStarted, "via" | "streams" | "trigger" | "sensitive" | "vouched">
>;

export async function planRun(
  project: Project,
  origin: Origin,
  name: string,
  options: RunOptions,
  { chore, budgets = [], ...circumstances }: Occasion = {},
): Promise<RunStarted> {
  const frozen = await freeze(project, origin, name, options);
  frozen.budgets.push(...budgets);
  const { principal = localUser() } = options;
  const request = chore
    ? { name, principal, prompt: "", inputs: {}, untrusted: { prompt: false, inputs: [] } }
    : await checkRequest(name, project.entry(name), options, project.secrets.redactor);
  const route = routeOf(project, origin, name);
  return {
    type: "run.started",
    engine: VERSION,
    route,
    ...request,
    ...circumstances,
    frozen: toJson({ ...frozen, chore }),
  };
}

export async function freeze(project: Project, origin: Origin, name: string, options: RunOptions): Promise<Frozen> {
  const { config, secrets } = project;
  const { agents, workflows, models } = reachable(config, [name]);
  const asTools = Object.values(agents).flatMap(({ tools, delegate }) => [...tools, ...delegate]);
  if (isWorkflow(project.entry(name))) await project.checkWorkflow(name);
  for (const tool of asTools) if (Object.hasOwn(workflows, tool)) await project.checkWorkflow(tool);
  const frozen: Frozen = {
    origin,
    workspace: {
      workspace: config.workspace.path ?? project.options.cwd,
      views: project.options.views,
      since: Date.now(),
      hide: project.hide(),
      include: [...config.workspace.include, ...(options.include ?? [])],
      protect: project.ownFiles(),
    },
    agents,
    workflows,
    models: Object.fromEntries(models.map((model) => [model, project.modelChain(options.model ?? model)])),
    model: options.model,
    policies: config.policies,
    limits: config.limits,
    budgets: budgetsOf(config.budgets, {
      principal: options.principal ?? localUser(),
      conversation: options.conversation,
    }),
    approvalTtlMs: config.approval_ttl,
    retentionMs: config.retention,
    onAsk: options.onAsk ?? "wait",
    isDryRun: options.dryRun ?? false,
    ...frozenPacks(project.loaded),
  };
  await requireSecrets(project, frozen);
  const ofServers = project.toolbox.serversFor(allPatterns(frozen)).flatMap((server) => server.credentials ?? []);
  const credentials = new Set([...ofServers, ...(referencesTo([config.net.proxy_auth]) ?? [])]);
  if (credentials.size > 0) frozen.credentials = [...credentials];
  return { ...frozen, ...(secrets.redactor.json(toJson({ agents, workflows })) as object) };
}

/** Steps, instructions and models are those that the run began with. What it may do is the stricter of then and now. */
export async function programFor(home: Home, project: Project, started: RunStarted): Promise<Program> {
  requireEngine(started);
  const frozen = frozenOf(started);
  const patterns = allPatterns(frozen);
  requireLocked(project, patterns);
  requireStillVouched(frozen, project.loaded);
  await requireSecrets(project, frozen);
  const [code, models, grants] = await Promise.all([
    codeOf(started),
    modelsFor(project, frozen),
    grantsFor(project, started),
  ]);

  const inheritance = frozen.retry && (await (await import("./recovery/inherit.ts")).inheritanceOf(home, frozen.retry));

  const earlier = frozen.past && (await (await import("./conversations.ts")).earlierOf(home, started));

  await mendHeldView(home, started);

  let services: ToolServices | undefined;
  let release: (() => void) | undefined;
  return {
    grants,
    retired: project.retired,
    run(gate, since) {
      release = project.hold();
      takeOverView(home, gate.run, started);
      const view = openView(home, gate.run, started, { hide: project.hide(), since });
      const equip = (runChild: RunChild): Equipment => {
        services = project.toolServices(view, runChild, started.principal);
        return equipmentOf(project, frozen, services, gate);
      };
      const isShared = home.store.isCluster;
      return code(gate, { models, inheritance, earlier, view, isShared, protect: project.ownFiles(), equip });
    },
    async close(hasEnded) {
      const { view, shell } = services ?? {};
      // A conversation's next run has a use for what only further commands need.
      await view?.exclusive(() => view.stage.sweep(hasEnded && !view.conversation)).catch(() => undefined);
      shell?.close();
      release?.();
    },
  };
}

function equipmentOf(project: Project, frozen: Frozen, services: ToolServices, gate: Gate): Equipment {
  const { toolbox, config, toolPatterns } = project;
  const patterns = allPatterns(frozen);
  const tools = asAtStart(toolbox.select(patterns, services), frozen, project.loaded, services.runChild);
  return {
    granted(caller, name, isToCall) {
      const tool = tools.get(name);
      const own = (isToCall && config.agents[caller]?.tools) || toolPatterns.get(caller);
      return tool && isAmong(own ?? [], tool) ? tool : undefined;
    },
    async offers(signal) {
      const { offers, warnings } = await toolbox.offers(patterns, tools.values(), signal);
      for (const warning of warnings) gate.warn(warning);
      return offers;
    },
  };
}

function allPatterns(frozen: Frozen): string[] {
  return [...new Set([...toolPatterns(frozen).values()].flat())];
}

async function modelsFor(project: Project, { models }: Frozen): Promise<Map<string, ModelChain>> {
  const chains = Object.entries(models).map(async ([name, configs]) => {
    const chain = configs.map(async (config) => linkOf(config, await project.model(config)));
    return [name, await Promise.all(chain)] as const;
  });
  return new Map(await Promise.all(chains));
}

async function grantsFor({ config, rules }: Project, started: RunStarted): Promise<Grants> {
  const frozen = frozenOf(started);
  const isUnchanged = canonical(frozen.policies) === canonical(config.policies);
  const trigger = Object.values(config.triggers).find(({ name }) => name === started.trigger?.name);
  const budgets = [...frozen.budgets, ...budgetsOf(config.budgets, started), ...triggerBudgets(trigger)];
  return {
    rules: { now: rules, atStart: isUnchanged ? rules : await compileRules(frozen.policies) },
    limits: stricterLimits(frozen.limits, config.limits),
    budgets: [...new Map(budgets.map((it) => [canonical(it), it])).values()],
    approvalTtlMs: Math.min(frozen.approvalTtlMs, config.approval_ttl),
    onAsk: frozen.onAsk,
    isDryRun: frozen.isDryRun,
  };
}

/** Throws what the first run of any agent or workflow would: for a missing key, a server not locked, or a wrong step. */
export async function requireReady(project: Project, origin: Origin, model: string | undefined): Promise<void> {
  for (const name of project.toolPatterns.keys()) {
    const frozen = await freeze(project, origin, name, { model });
    requireLocked(project, allPatterns(frozen));
    await modelsFor(project, frozen);
  }
}

function requireLocked(project: Project, patterns: readonly string[]): void {
  const unlocked = project.toolbox.serversFor(patterns).find((server) => !server.locked);
  if (unlocked) {
    const message = `the MCP server "${unlocked.name}" is not locked ${unlocked.config.url ? "at this URL" : "with this command"}. Run \`cordon lock\`.`;
    throw refuse(project.loaded.document, [{ path: ["mcp", unlocked.name], part: "key", message }]);
  }
}

/** A missing key is reported before the run is touched, so that it does not fail half way for want of one. */
async function requireSecrets(project: Project, frozen: Frozen): Promise<void> {
  const { secrets, toolbox } = project;
  const chains = Object.values(frozen.models);
  const servers = toolbox.serversFor(allPatterns(frozen)).map((server) => server.config);
  const needed = [
    ...chains.flatMap((chain) => chain.slice(0, 1)).flatMap(modelSecrets),
    ...servers.flatMap(serverSecrets),
  ];
  await Promise.all(needed.map((ref) => secrets.reveal(ref)));
  await Promise.all([project.learnSecrets(), secrets.learn(chains.flat().flatMap(modelSecrets))]);
}
