import { loadMasterKeys } from "../secrets/master-key.ts";
import type { Redactor } from "../secrets/redactor.ts";
import type { StoreOptions } from "../store/store.ts";
import type { Environment } from "./environment.ts";
import { isGone, thisProcess } from "./process-identity.ts";

/** What a store needs of this machine: its keys, and which of its processes are dead. */
export function localStore(directory: string, env: Environment, redactor: Redactor): StoreOptions {
  const self = thisProcess();
  return {
    directory,
    isGone: (driver) => isGone(driver, self),
    async masterKeys(isNewHome) {
      const masters = await loadMasterKeys(directory, env, isNewHome);
      for (const { key } of masters) redactor.learn(key.toString("hex"));
      return masters;
    },
  };
}
