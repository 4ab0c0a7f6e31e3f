import { randomBytes } from "node:crypto";
import { inject } from "vitest";

/** The environment of a new, empty cluster: a schema of its own, and the key that its nodes share. */
export function clusterEnv() {
  return {
    CORDON_STORE_URL: inject("postgres"),
    CORDON_STORE_SCHEMA: `test_${randomBytes(8).toString("hex")}`,
    CORDON_MASTER_KEY: randomBytes(32).toString("hex"),
  };
}
