/** A server's triggers: for each, a source that finds deliveries and a dispatcher that starts their runs. */
import { setMaxListeners } from "node:events";
import { refuse } from "../../config/document.ts";
import type { Trigger } from "../../config/triggers.ts";
import { messageOf } from "../../core/errors.ts";
import type { Daemon } from "../daemon/daemon.ts";
import type { Duty } from "../daemon/duties.ts";
import type { Project } from "../project.ts";
import { rest } from "../rest.ts";
import { persevere } from "./pacing.ts";
import { SOURCES } from "./sources/sources.ts";
import { keepWatch } from "./watch.ts";

/** Less than the least that `remember` may be, so that a delivery which waits is never past its time. */
const PRUNE_EVERY_MS = 30 * 60_000;

type Work = (signal: AbortSignal) => Promise<void>;

export const serveTriggers: Duty = async (daemon, project) => {
  const triggers = Object.values(project.config.triggers);
  const { deliveries } = daemon.home.store;
  const works = await Promise.all(triggers.map((trigger) => prepare(daemon, project, trigger)));
  const tidy: Work = (signal) =>
    persevere(daemon.log, {}, signal, async () => {
      await deliveries.intake.keepCursors(project.loaded.path ?? "", triggers);
      await deliveries.prune(triggers);
      await rest(PRUNE_EVERY_MS, signal);
    });
  return async (signal) => {
    setMaxListeners(0, signal);
    await Promise.all([tidy, ...works.flat()].map((work) => work(signal)));
  };
};

async function prepare(daemon: Daemon, project: Project, trigger: Trigger): Promise<Work[]> {
  const [{ Dispatcher }, source] = await Promise.all([import("./dispatcher.ts"), SOURCES[trigger.kind]()]);
  const watcher = await source(trigger, project, daemon.home).catch((error: unknown) => {
    const message = `trigger "${trigger.name}" cannot start: ${messageOf(error)}`;
    throw refuse(project.loaded.document, [{ path: ["triggers", trigger.name, trigger.kind], message }]);
  });
  const dispatch: Work = (signal) => new Dispatcher(daemon, trigger).work(signal);
  return watcher ? [dispatch, (signal) => keepWatch(daemon, trigger, watcher, signal)] : [dispatch];
}
