/** Sends signed checkpoints to where whoever can rewrite the home cannot take them back. */
import { appendFile } from "node:fs/promises";
import type { Config } from "../../config/schema.ts";
import { CordonError, messageOf } from "../../core/errors.ts";
import { checkpointOf } from "../audit/statements.ts";
import type { Daemon } from "../daemon/daemon.ts";
import type { Project } from "../project.ts";
import { rest } from "../rest.ts";
import { backOff, post } from "./receiver.ts";

type Settings = NonNullable<Config["checkpoints"]>;

/** One goes out at each interval though nothing has happened, so that a receiver can tell when they stop. */
export async function shipCheckpoints(
  daemon: Daemon,
  project: Project,
  settings: Settings,
  stop: AbortSignal,
): Promise<void> {
  const { every, file, url, headers: refs } = settings;
  const keepSending = async (to: string, send: (jwt: string) => Promise<void>): Promise<void> => {
    for (let failures = 0; !stop.aborted; ) {
      try {
        await send(await checkpointOf(daemon.home.store));
        daemon.log.info("checkpoint.sent", { to });
        failures = 0;
        await rest(every, stop);
      } catch (error) {
        if (!stop.aborted) daemon.log.error("checkpoint.failed", error, { to });
        await rest(backOff(++failures, error, every), stop);
      }
    }
  };
  const headers = { "content-type": "application/vc+jwt" };
  await Promise.all([
    file && keepSending("file", (jwt) => append(file, `${jwt}\n`)),
    url && keepSending("url", (body) => post(project, { url, refs, headers, body }, stop)),
  ]);
}

async function append(file: string, text: string): Promise<void> {
  await appendFile(file, text, { flush: true }).catch((error: unknown) => {
    throw new CordonError("config", `Cannot add a checkpoint to ${file}: ${messageOf(error)}.`);
  });
}
