/** Brings a schema up to this Cordon's format. Any number of nodes may do so at once. */
import type { ClientBase } from "pg";
import { knownFormat, MIGRATIONS } from "../migrations.ts";

/** Text is compared by its bytes, as in SQLite: ids are looked up by prefix. */
const TYPES: Record<string, string> = {
  INTEGER: "BIGINT",
  BLOB: "BYTEA",
  TEXT: 'TEXT COLLATE "C"',
  "WITHOUT ROWID": "",
};

export async function migrate(client: ClientBase, schema: string, name: string): Promise<void> {
  if (knownFormat(name, await formatOf(client, schema)) === MIGRATIONS.length) return;
  // At a stricter level, which may be the server's default, it would not see what the last holder of the lock has made.
  await client.query("BEGIN ISOLATION LEVEL READ COMMITTED");
  await client.query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", [`cordon ${schema}`]);
  const found = knownFormat(name, await formatOf(client, schema));
  await client.query(`SET LOCAL search_path = "${schema}"`);
  if (found === 0) {
    if (!(await hasSchema(client, schema))) await client.query(`CREATE SCHEMA "${schema}"`);
    await client.query("CREATE TABLE format (version INTEGER NOT NULL); INSERT INTO format VALUES (0)");
  }
  for (const migration of MIGRATIONS.slice(found)) {
    await client.query(migration.replace(/\b(INTEGER|BLOB|TEXT|WITHOUT ROWID)\b/g, (type) => TYPES[type] as string));
  }
  await client.query(`UPDATE format SET version = ${MIGRATIONS.length}; COMMIT`);
}

/** To create one, even "if not exists", takes a right that the owner of a schema need not have. */
export async function hasSchema(client: Pick<ClientBase, "query">, schema: string): Promise<boolean> {
  return (await client.query("SELECT FROM pg_namespace WHERE nspname = $1", [schema])).rowCount === 1;
}

async function formatOf(client: ClientBase, schema: string): Promise<number> {
  const { rowCount } = await client.query("SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'format'", [
    schema,
  ]);
  return rowCount === 0 ? 0 : (await client.query(`SELECT version FROM "${schema}".format`)).rows[0].version;
}
