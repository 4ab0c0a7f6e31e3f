/** All that a configuration's rating may rest on. Nothing is dialled for it, and no secret is read. */
import type { Config } from "../../../config/schema.ts";
import { messageOf } from "../../../core/errors.ts";
import { showPath } from "../../../core/fields.ts";
import { asText, type Path, toJson } from "../../../core/json.ts";
import { shorten } from "../../../core/printable.ts";
import type { Offer } from "../../../gate/tool.ts";
import { checkProject } from "../../../runtime/check.ts";
import { broken, type Outcome } from "../../../runtime/doctor/finding.ts";
import { checkMasterKey, checkStore } from "../../../runtime/doctor/home-checks.ts";
import { checkSandbox } from "../../../runtime/doctor/project-checks.ts";
import type { Origin } from "../../../runtime/frozen.ts";
import { gc } from "../../../runtime/gc.ts";
import type { Home } from "../../../runtime/home.ts";
import type { Project } from "../../../runtime/project.ts";
import { isAmong } from "../../../runtime/roster.ts";
import { worldOf } from "../../../runtime/world.ts";
import type { Entry } from "../../../workflow/check/report.ts";
import { realOrSame } from "../../../workspace/tree.ts";
import { type DrillOptions, drill } from "../../drill/drill.ts";
import type { DrillReport } from "../../drill/report.ts";
import type { Evidence } from "../assessment.ts";

export interface Observed {
  project: Project;
  config: Config;
  origin: Origin;
  /** Those that some agent or workflow has. */
  tools: Offer[];
  entries: Entry[];
  drill: DrillReport;
  doctor: Record<"key" | "store" | "sandbox", Outcome>;
  /** How many runs are past their retention, and not erased. */
  overdue: number;
  /** A key of the effective configuration, or what is to be said of it. */
  key(path: Path, shown?: string): Evidence;
}

export async function observe(home: Home, project: Project, origin: Origin, options: DrillOptions): Promise<Observed> {
  const { config, loaded } = project;
  const patterns = [...project.toolPatterns.values()].flat();
  const patient = { project, home, homeFailure: undefined, options: project.options };
  const tried = (check: Promise<Outcome>): Promise<Outcome> => check.catch((error) => broken(messageOf(error)));
  const due = await gc(home, { dryRun: true }, async () => ({ config: origin.config, ms: config.retention }));
  const at = (whole: unknown, path: Path): unknown => path.reduce((value, key) => Object(value)[key], whole);
  return {
    project,
    config,
    origin,
    tools: [...(await worldOf(project)).tools.values()].filter((tool) => isAmong(patterns, tool)),
    entries: (await checkProject(project)).entries,
    drill: await drill(project, options),
    doctor: {
      key: await tried(checkMasterKey(patient)),
      store: await tried(checkStore(patient)),
      sandbox: await tried(checkSandbox(patient)),
    },
    overdue: due.erased.length,
    key(path, shown) {
      const isGiven = loaded.path !== undefined && at(loaded.document.value, path) !== undefined;
      const value = shown ?? `${asText(toJson(at(config, path)))}${isGiven ? "" : ", by default"}`;
      return {
        kind: "config",
        key: showPath(path),
        value: shorten(value, 200),
        where: isGiven ? loaded.document.where(path) : undefined,
      };
    },
  };
}

export function workspaceOf({ config, project }: Observed): string {
  return realOrSame(config.workspace.path ?? project.options.cwd);
}

/** The tools and servers that run code on this machine. */
export function jobsOf({ tools, config }: Observed): string[] {
  const isJob = (name: string): boolean => /^(shell\.run$|coder\.)/.test(name);
  const servers = Object.keys(config.mcp).filter((name) => config.mcp[name]?.command);
  return [...tools.map(({ name }) => name).filter(isJob), ...servers];
}

export function extensionsOf({ config, tools }: Observed): string[] {
  const { mcp, skills, packs, coders } = config;
  const ofWorkspace = tools.filter(({ name }) => name === "skill.workspace").map(({ name }) => name);
  return [...[mcp, skills, packs, coders].flatMap(Object.keys), ...ofWorkspace];
}

/** The tools that change or send something beyond the workspace, whatever their arguments. */
export function actsOf({ tools }: Observed): string[] {
  return tools.flatMap(({ name, declaration }) =>
    declaration.effect === "act" && !name.startsWith("stream.") ? name : [],
  );
}
