import { host } from "../host.ts";
import type { Session } from "../session.ts";

interface ServeOptions {
  port?: number;
  model?: string;
  link?: boolean;
}

/** Prints where it listens and a link to the console on standard output, and logs to standard error. */
export function serve(session: Session, { link, ...options }: ServeOptions): Promise<void> {
  return host(session, { owner: "server", ...options }, async (site) => {
    // The output of a server that others can reach is likely to end up in a log that others can read.
    const isLinked = link && !site.url.startsWith("unix:") && (!site.config.url || process.stdout.isTTY);
    const made = isLinked && (await session.call("POST /v1/sessions/link", {}));
    const invitation = made ? [`Open the console, once and within five minutes: ${site.url}${made.path}`] : [];
    session.terminal.print([site.listeningAt, ...invitation].join("\n"));
  });
}
