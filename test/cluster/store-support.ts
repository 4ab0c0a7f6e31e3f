import { vi } from "vitest";
import { Home } from "../../src/runtime/home.ts";
import { clusterEnv } from "../support/postgres.ts";

/** A new cluster whose key this process has. It is used only by a configuration that has `store`. */
export function newCluster() {
  const { CORDON_STORE_URL, CORDON_STORE_SCHEMA: schema, CORDON_MASTER_KEY } = clusterEnv();
  const env = { DATABASE_URL: CORDON_STORE_URL, CORDON_MASTER_KEY };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  return {
    schema,
    env,
    store: { url: { env: "DATABASE_URL" }, schema },
    /** For a process that has no configuration. */
    direct: { CORDON_STORE_URL, CORDON_STORE_SCHEMA: schema, CORDON_MASTER_KEY },
  };
}

export async function verified(env, directory) {
  const home = await Home.open(env, { directory });
  return home.store.verify().finally(() => home.close());
}
