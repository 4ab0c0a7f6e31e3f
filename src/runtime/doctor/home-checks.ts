import { statSync } from "node:fs";
import { showDuration } from "../../core/duration.ts";
import { loadMasterKey, masterKeyFile } from "../../secrets/master-key.ts";
import { Store } from "../../store/store.ts";
import { homeDirectory } from "../environment.ts";
import { broken, type Outcome, ok, type Probe, skipped, warning } from "./finding.ts";
import type { DoctorOptions, Patient } from "./patient.ts";

type Household = Pick<Patient, "home" | "homeFailure"> & { options: Pick<DoctorOptions, "env"> };

const MAX_FAULTS_SHOWN = 5;
const LONG_DUE_MS = 60_000;

export async function checkMasterKey({ options: { env }, home }: Household): Promise<Outcome> {
  const directory = homeDirectory(env);
  if (!home && !Store.exists(directory) && !env.CORDON_MASTER_KEY) return skipped("There is no store for it to open.");
  const { source } = home?.store.masterKey ?? (await loadMasterKey(directory, env, false));
  if (!home) return skipped(`${source} holds a key, but the store did not open with it.`);
  const isExposed = source === masterKeyFile(directory, env) && (statSync(source).mode & 0o077) !== 0;
  return isExposed && process.platform !== "win32"
    ? warning(`${source} is open to other users. Run \`chmod 600 ${source}\`.`)
    : ok(`${source} opens the store.`);
}

export async function checkStore({ options: { env }, home, homeFailure }: Household): Promise<Outcome> {
  if (!home) return broken(homeFailure as string);
  const { faults, events } = await home.store.verify();
  if (faults.length > 0) {
    const shown = faults.slice(0, MAX_FAULTS_SHOWN).map(({ chain, fault }) => `${chain}: ${fault}.`);
    return broken(
      ["The journal has been changed. Restore a backup; `cordon audit verify` lists every fault.", ...shown].join("\n"),
    );
  }
  if (await home.store.isStopped()) return warning("Every run is halted. `cordon stop --release` lets them go on.");
  return ok(`${home.store.isCluster ? home.store.name : homeDirectory(env)} is intact (events verified: ${events}).`);
}

/** pg-boss has a schema and connections of its own, which opening the store does not try. */
export function queueProbes({ home }: Household): Probe[] {
  if (!home?.store.isCluster) return [];
  const { queues } = home.store;
  const run = async (): Promise<Outcome> => {
    const stop = await queues.listen([], async () => undefined);
    await stop();
    const late = (await queues.depths()).filter(({ oldest_ms }) => oldest_ms > LONG_DUE_MS);
    const lines = late.map(
      ({ tag, runs, oldest_ms }) =>
        `Runs with the tag "${tag}" are due: ${runs}, the first for ${showDuration(oldest_ms)}.`,
    );
    return late.length > 0
      ? warning([...lines, "Start a worker, or one more. `cordon show` says why a run has none."].join("\n"))
      : ok("pg-boss starts, and no run has been due for long.");
  };
  return [{ run }];
}
