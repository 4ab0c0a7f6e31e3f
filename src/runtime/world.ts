/** A project as the static check sees it. Nothing is started or dialled, and no secret is read. */
import { join } from "node:path";
import { refuse } from "../config/document.ts";
import { schemaCompiler } from "../config/json-schema.ts";
import { fsApply } from "../tools/fs/apply.ts";
import { workflowErrors } from "../workflow/check/check.ts";
import { type GovernedWorld, standIn } from "../workflow/check/world.ts";
import { View } from "../workspace/view.ts";
import type { Project } from "./project.ts";

/** Throws unless the workflow, and all that it reaches, is free of errors. */
export async function refuseErrors(project: Project, name: string): Promise<void> {
  const errors = workflowErrors(name, await worldOf(project));
  if (errors.length > 0) throw refuse(project.loaded.document, errors);
}

export async function worldOf(project: Project): Promise<GovernedWorld> {
  const { config, toolbox, options, rules, loaded } = project;
  // A built-in tool is made for a view. This one is never read or written.
  const view = new View({
    workspace: config.workspace.path ?? options.cwd,
    directory: join(options.views, "none"),
    since: 0,
    hide: { lists: [], paths: [] },
  });
  const unlocked = toolbox.servers.filter((server) => !server.locked);
  const declared = unlocked.flatMap((server) =>
    Object.entries(server.config.tools).map(([name, given]) => standIn(`${server.name}.${name}`, given)),
  );
  const offered = toolbox.select(
    toolbox.names(),
    project.toolServices(view, async () => undefined),
  );
  return {
    agents: config.agents,
    workflows: config.workflows,
    tools: new Map([...declared.map((tool) => [tool.name, tool] as const), ...offered]),
    compile: await schemaCompiler(),
    isUnlocked: (tool) => unlocked.length > 0 && toolbox.serversFor([tool]).some((server) => !server.locked),
    policies: config.policies,
    rules,
    now: Date.now(),
    depth: config.limits.depth,
    apply: fsApply(view),
    where: loaded.document.where,
  };
}
