/** A daemon in this process: its signals, its log on standard error, and its configuration from the file. */
import { once } from "node:events";
import { format } from "node:util";
import { CordonError } from "../core/errors.ts";
import { Log } from "../runtime/daemon/log.ts";
import { localUser } from "../runtime/environment.ts";
import type { Origin } from "../runtime/frozen.ts";
import type { Project } from "../runtime/project.ts";
import { trustOf } from "../runtime/trust.ts";
import { serve as start } from "../server/serve.ts";
import type { Site } from "../server/site.ts";
import type { Session } from "./session.ts";

interface Hosting {
  owner: "server" | "worker";
  /** A worker listens only if it is given one. */
  port?: number;
  running?: number;
  model?: string;
}

/** Resolves once it has been told to stop, and has drained. */
export async function host(session: Session, hosting: Hosting, onReady: (site: Site) => unknown): Promise<void> {
  const { owner, port, running, model } = hosting;
  // Unheard, SIGHUP ends the process. One that comes while it starts is kept, since the file may have been read already.
  let isStale = false;
  let reload = (): void => {
    isStale = true;
  };
  process.on("SIGHUP", () => reload());

  const origin: Origin = { ...session.origin(), owner };
  const home = await session.home();
  // This is the one time that there may be someone to ask.
  if (origin.found) await session.trustedProject(origin);

  async function load(): Promise<Project> {
    const loaded = await session.load(origin);
    if (origin.found && (await trustOf(home, loaded)).state !== "trusted") {
      throw new CordonError(
        "config",
        `${loaded.path} has changed since it was trusted. Run \`cordon trust\` beside it.`,
      );
    }
    const { server } = loaded.config;
    Object.assign(server, { port: port ?? server.port, running: running ?? server.running });
    return (await session.openProject(loaded, home)).checked();
  }

  const [stop, hurry] = [new AbortController(), new AbortController()];
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => (stop.signal.aborted ? hurry : stop).abort());
  const log = new Log((line) => process.stderr.write(line), home.redactor);
  process.removeAllListeners("warning").on("warning", (warning) => log.error("warning", warning));
  // The HTTP libraries print what they catch, such as the error that breaks off a stream.
  console.error = (...words: unknown[]) => log.error("library.failed", format(...words));

  const { daemon, site, close } = await start(
    { home, origin, load, log, model },
    owner === "server" || port !== undefined,
  );
  // A reload that fails is in the log.
  reload = () => void daemon.reload(localUser()).catch(() => undefined);
  if (isStale) reload();
  await onReady(site);
  if (!stop.signal.aborted) await once(stop.signal, "abort");
  await close(hurry.signal);
}
