import { readFileSync, writeFileSync } from "node:fs";
import { startPostgres } from "../../scripts/postgres.js";

/** One server for all the tests of a project. None of them stops it, so it need not sync. */
export default async function setup({ provide }) {
  const { url, query, stop } = await startPostgres({
    fsync: "off",
    autovacuum: "off",
    jit: "off",
    max_connections: 600,
  });
  // Members of this role need their passwords. All others are trusted.
  await query("CREATE ROLE with_password");
  const [{ hba_file }] = await query("SHOW hba_file");
  writeFileSync(hba_file, `host all +with_password all scram-sha-256\n${readFileSync(hba_file)}`);
  await query("SELECT pg_reload_conf()");
  provide("postgres", url);
  return stop;
}
