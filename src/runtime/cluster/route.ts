/** Which of a cluster's workers a run is for. */
import { CordonError } from "../../core/errors.ts";
import type { Route, RunStarted } from "../../core/events.ts";
import { digestOf } from "../../core/json.ts";
import { REVISION, VERSION } from "../../core/version.ts";
import { matchAny } from "../../core/wildcard.ts";
import { baseQueue, DEFAULT_TAG, queueOf } from "../../store/routing.ts";
import type { Origin } from "../frozen.ts";
import type { Project } from "../project.ts";
import { reachable, toolPatterns } from "../roster.ts";

/** A run's whole tree has one driver, so it goes by all that the run can reach. No worker has a program's tools. */
export function routeOf(project: Project, origin: Origin, name: string): Route {
  const tags = origin.owner === "library" ? [] : Object.entries(project.config.workers);
  const tagged = tags.find(([, { run, sandbox }]) => matchAny(run, name) || (sandbox && usesSandbox(project, name)));
  return { config: keyOf(origin), revision: REVISION, tag: tagged?.[0] ?? DEFAULT_TAG };
}

/** Those of this engine's revision and of every earlier one. A later one's wake-ups never reach it. */
export function queuesFor(origin: Origin, tags: readonly string[], node: string | null): string[] {
  return Array.from({ length: REVISION }, (_, i) => baseQueue({ config: keyOf(origin), revision: i + 1 })).flatMap(
    (queue) => tags.flatMap((tag) => [queueOf({ queue, tag, node: null }), queueOf({ queue, tag, node })]),
  );
}

export function requireEngine({ route, engine }: RunStarted): void {
  if (route.revision <= REVISION) return;
  const problem = `That run was begun by Cordon ${engine}, whose journals ${VERSION} cannot replay.`;
  throw new CordonError("conflict", `${problem} Nothing was changed. Upgrade this one.`);
}

function keyOf({ config = "" }: Origin): string {
  return digestOf(config).slice(0, 16);
}

function usesSandbox({ config, toolbox }: Project, name: string): boolean {
  const patterns = [...toolPatterns(reachable(config, [name])).values()].flat();
  const isJob = (tool: string): boolean => /^(shell\.run$|coder\.)/.test(tool) && matchAny(patterns, tool);
  return toolbox.names().some(isJob) || toolbox.serversFor(patterns).some((server) => server.config.command);
}
