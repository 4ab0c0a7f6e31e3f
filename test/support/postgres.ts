import { randomBytes } from "node:crypto";
import pg from "pg";
import { inject } from "vitest";

/** The environment of a new, empty cluster: a schema of its own, and the key that its nodes share. */
export function clusterEnv() {
  return {
    CORDON_STORE_URL: inject("postgres"),
    CORDON_STORE_SCHEMA: `test_${randomBytes(8).toString("hex")}`,
    CORDON_MASTER_KEY: randomBytes(32).toString("hex"),
  };
}

/** Runs statements as the server's superuser, on a connection of their own. Resolves to the rows, if there was only one. */
export async function query(sql, url = inject("postgres")) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}
