import { once } from "node:events";
import { format } from "node:util";
import { CordonError } from "../../core/errors.ts";
import { Log } from "../../runtime/daemon/log.ts";
import { localUser } from "../../runtime/environment.ts";
import type { Origin } from "../../runtime/frozen.ts";
import type { Project } from "../../runtime/project.ts";
import { trustOf } from "../../runtime/trust.ts";
import { serve as start } from "../../server/serve.ts";
import type { Session } from "../session.ts";

interface ServeOptions {
  port?: number;
  model?: string;
  link?: boolean;
}

/** Prints where it listens and a link to the console on standard output, and logs to standard error. */
export async function serve(session: Session, { port, model, link }: ServeOptions): Promise<void> {
  // Unheard, SIGHUP ends the process. One that comes while it starts is kept, since the file may have been read already.
  let isStale = false;
  let reload = (): void => {
    isStale = true;
  };
  process.on("SIGHUP", () => reload());

  const origin: Origin = { ...session.origin(), owner: "server" };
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
    loaded.config.server.port = port ?? loaded.config.server.port;
    return (await session.openProject(loaded)).checked();
  }

  const [stop, hurry] = [new AbortController(), new AbortController()];
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => (stop.signal.aborted ? hurry : stop).abort());
  const log = new Log((line) => process.stderr.write(line), home.redactor);
  process.removeAllListeners("warning").on("warning", (warning) => log.error("warning", warning));
  // The HTTP libraries print what they catch, such as the error that breaks off a stream.
  console.error = (...words: unknown[]) => log.error("library.failed", format(...words));

  const { daemon, site, close } = await start({ home, origin, load, log, model });
  // A reload that fails is in the log.
  reload = () => void daemon.reload(localUser()).catch(() => undefined);
  if (isStale) reload();
  // The output of a server that others can reach is likely to end up in a log that others can read.
  const isLinked = link && !site.url.startsWith("unix:") && (!site.config.url || process.stdout.isTTY);
  const made = isLinked && (await session.call("POST /v1/sessions/link", {}));
  const invitation = made ? [`Open the console, once and within five minutes: ${site.url}${made.path}`] : [];
  session.terminal.print([site.listeningAt, ...invitation].join("\n"));
  if (!stop.signal.aborted) await once(stop.signal, "abort");
  await close(hurry.signal);
}
