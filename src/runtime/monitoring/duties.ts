/** What a server tells the outside by itself. For one that is not configured, nothing is loaded, read or written. */
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { CordonError, messageOf } from "../../core/errors.ts";
import type { Duty } from "../daemon/duties.ts";

/** `serverUrl` is asked once the server listens. */
export function monitoringDuties(serverUrl: () => string): Duty[] {
  return [notifying(serverUrl), tracing, checkpointing];
}

function notifying(serverUrl: () => string): Duty {
  return async (daemon, project) => {
    const channels = Object.entries(project.config.notify);
    if (channels.length === 0) return undefined;
    const { Notifier } = await import("./notifier.ts");
    const notifiers = channels.map(([name, channel]) => new Notifier(daemon, project, name, channel));
    await Promise.all(notifiers.map((notifier) => notifier.check()));
    return async (stop) => void (await Promise.all(notifiers.map((notifier) => notifier.run(serverUrl(), stop))));
  };
}

export const tracing: Duty = async (daemon, project) => {
  const { traces } = project.config;
  if (!traces) return undefined;
  const [{ Tracer }] = await Promise.all([import("./tracer.ts"), project.secrets.headers(traces.headers)]);
  return (stop) => new Tracer(daemon, project, traces).run(stop);
};

const checkpointing: Duty = async (daemon, project) => {
  const { checkpoints } = project.config;
  if (!checkpoints) return undefined;
  if (checkpoints.file) requireWritable(checkpoints.file);
  const [{ shipCheckpoints }] = await Promise.all([
    import("./shipper.ts"),
    project.secrets.headers(checkpoints.headers),
  ]);
  return (stop) => shipCheckpoints(daemon, project, checkpoints, stop);
};

function requireWritable(file: string): void {
  try {
    if (existsSync(file) && !statSync(file).isFile()) throw new Error("it is not a file");
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw new CordonError("config", `checkpoints.file: cannot write to ${file}: ${messageOf(error)}.`);
  }
}
