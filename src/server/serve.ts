/** A daemon and its HTTP face, put together. */
import type { Recorded } from "../core/events.ts";
import { collecting, collectingViews } from "../runtime/daemon/collecting.ts";
import { Daemon, type DaemonOptions } from "../runtime/daemon/daemon.ts";
import type { Duty } from "../runtime/daemon/duties.ts";
import type { Log } from "../runtime/daemon/log.ts";
import { monitoringDuties, tracing } from "../runtime/monitoring/duties.ts";
import { serveTriggers } from "../runtime/triggers/duty.ts";
import { Listener } from "./listener.ts";
import { PROBES } from "./routes/about.ts";
import { Scorer } from "./scorer.ts";
import { Site } from "./site.ts";

export interface Serving {
  daemon: Daemon;
  site: Site;
  /** Drains, and then stops listening. Once `hurry` aborts, it waits for nothing more. */
  close(hurry: AbortSignal): Promise<void>;
}

/** A worker only drives runs. It has no trigger or other duty of the home's, and answers nothing but these. */
const OF_A_WORKER = [...PROBES, "GET /metrics"];

export async function serve(options: Omit<DaemonOptions, "duties">, listens = true): Promise<Serving> {
  const isWorker = options.origin.owner === "worker";
  const project = await options.load();
  const listener = new Listener(
    project.config.server,
    (request, response) => site.serve(request, response),
    options.home.store.turns,
  );
  const scorer = new Scorer(options.origin);
  const duties: Duty[] = [
    async (_daemon, { config }) => {
      const renew = listener.renewal(config.server);
      return async () => renew();
    },
    collectingViews,
    ...(isWorker
      ? [tracing]
      : [signingIn, serveTriggers, collecting(), scorer.duty, ...monitoringDuties(() => site.url)]),
  ];
  const daemon = new Daemon(project, { ...options, duties });
  const site = new Site(daemon, scorer, isWorker ? OF_A_WORKER : undefined);
  daemon.home.feed.observe((run, event) => logEvent(daemon.log, run, event));

  try {
    await daemon.open(async () => {
      if (listens) site.listeningAt = await listener.listen(project.config.server);
    });
  } catch (error) {
    await Promise.all([listener.close(), project.close()]);
    throw error;
  }
  daemon.log.info("server.started", { url: site.listeningAt, pid: process.pid });
  return {
    daemon,
    site,
    async close(hurry) {
      daemon.log.info("server.draining", daemon.load);
      await daemon.drain(hurry);
      await site.close();
      await listener.close();
      daemon.log.info("server.stopped");
    },
  };
}

function logEvent(log: Log, run: string, event: Recorded): void {
  const { type } = event;
  if (type === "run.started") log.info(type, { run, name: event.name, principal: event.principal });
  if (type === "run.resumed") log.info(type, { run });
  if (type === "run.ended") log.info(type, { run, status: event.status, code: event.error?.code });
  if (type === "wait.opened") log.info(type, { run, id: event.wait.id, kind: event.wait.kind });
}

/** A secret that is missing keeps the server from starting, and is not left for the first sign-in to find. */
const signingIn: Duty = async (_daemon, { config: { server }, secrets }) => {
  if (server.oidc?.client_secret) await secrets.reveal(server.oidc.client_secret);
  return undefined;
};
