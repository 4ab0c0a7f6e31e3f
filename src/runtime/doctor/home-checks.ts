import { statSync } from "node:fs";
import { loadMasterKey, masterKeyFile } from "../../secrets/master-key.ts";
import { Store } from "../../store/store.ts";
import { homeDirectory } from "../environment.ts";
import { broken, type Outcome, ok, skipped, warning } from "./finding.ts";
import type { DoctorOptions, Patient } from "./patient.ts";

type Household = Pick<Patient, "home" | "homeFailure"> & { options: Pick<DoctorOptions, "env"> };

const MAX_FAULTS_SHOWN = 5;

export async function checkMasterKey({ options: { env }, home }: Household): Promise<Outcome> {
  const directory = homeDirectory(env);
  if (!Store.exists(directory) && !env.CORDON_MASTER_KEY) return skipped("There is no store for it to open.");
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
  return ok(`${homeDirectory(env)} is intact (events verified: ${events}).`);
}
