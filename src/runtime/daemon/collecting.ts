/** A server enforces `retention` by itself. */
import { setTimeout as sleep } from "node:timers/promises";
import { gc } from "../gc.ts";
import type { Project } from "../project.ts";
import type { Daemon } from "./daemon.ts";
import type { Duty } from "./duties.ts";

/** A server that has just started has runs to carry on first. */
const FIRST_MS = 60_000;
const DAY_MS = 86_400_000;

/** The schedule outlasts each configuration: a reload neither brings a collection about nor puts one off. */
export function collecting(): Duty {
  let dueAt = performance.now() + FIRST_MS;
  return async (daemon, project) => async (stop) => {
    for (;;) {
      await sleep(Math.max(0, dueAt - performance.now()), undefined, { signal: stop }).catch(() => undefined);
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

async function collect({ home, log }: Daemon, { loaded, config }: Project, stop: AbortSignal): Promise<void> {
  const retention = { config: loaded.path, ms: config.retention };
  const serving = { signal: stop, served: Object.values(config.triggers) };
  const { erased, kept, views, memories, problems } = await gc(home, {}, async () => retention, serving);
  for (const problem of problems) log.error("gc.failed", problem);
  log.info("gc.done", { erased: erased.length, kept: kept.length, views: views.length, memories });
}
