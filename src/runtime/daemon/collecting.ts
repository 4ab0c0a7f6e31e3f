/** A server enforces `retention` by itself. */

import { collectViews, gc } from "../gc.ts";
import type { Project } from "../project.ts";
import { rest } from "../rest.ts";
import type { Daemon } from "./daemon.ts";
import type { Duty } from "./duties.ts";

/** A server that has just started has runs to carry on first. */
const FIRST_MS = 60_000;
const DAY_MS = 86_400_000;
const VIEWS_EVERY_MS = 600_000;

/** The schedule outlasts each configuration: a reload neither brings a collection about nor puts one off. */
export function collecting(): Duty {
  let dueAt = performance.now() + FIRST_MS;
  return async (daemon, project) => async (stop) => {
    for (;;) {
      await rest(dueAt - performance.now(), stop);
      if (stop.aborted) return;
      try {
        await collect(daemon, project, stop);
      } catch (error) {
        if (stop.aborted) return;
        daemon.log.error("gc.failed", error);
      }
      dueAt = performance.now() + DAY_MS;
    }
  };
}

/** In a cluster any node may erase a run, and only the one that has its view can remove that. */
export const collectingViews: Duty = async ({ home, log }) => {
  if (!home.store.isCluster) return undefined;
  return async (stop) => {
    while (!stop.aborted) {
      try {
        const { views, problems } = await collectViews(home, stop);
        for (const problem of problems) log.error("gc.failed", problem);
        if (views.length > 0) log.info("gc.done", { views: views.length });
      } catch (error) {
        if (!stop.aborted) log.error("gc.failed", error);
      }
      await rest(VIEWS_EVERY_MS, stop);
    }
  };
};

async function collect({ home, log }: Daemon, { loaded, config }: Project, stop: AbortSignal): Promise<void> {
  const retention = { config: loaded.path, ms: config.retention };
  const serving = { signal: stop, served: Object.values(config.triggers) };
  const { erased, kept, views, memories, problems } = await gc(home, {}, async () => retention, serving);
  for (const problem of problems) log.error("gc.failed", problem);
  log.info("gc.done", { erased: erased.length, kept: kept.length, views: views.length, memories });
}
