/** The `postgres` project runs the same tests as `main`, with each home's store in a schema that is named after it. */
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { join, resolve } from "node:path";
import Sqlite from "better-sqlite3";
import { inject, test } from "vitest";
import { postgresProgram } from "../../scripts/postgres.js";
import { query } from "./postgres.ts";

export const ON_POSTGRES = process.env.CORDON_TEST_STORE === "postgres";

/** For a test of SQLite's own files, or of what only they can do. */
export const sqliteTest = test.skipIf(ON_POSTGRES);

const schemaOf = (home) => `home_${hash("sha256", resolve(home)).slice(0, 16)}`;

/** What a process needs to find this home's store. */
export const storeEnv = (home) =>
  ON_POSTGRES && home ? { CORDON_STORE_URL: inject("postgres"), CORDON_STORE_SCHEMA: schemaOf(home) } : {};

function inSqlite(home, use) {
  const database = new Sqlite(join(home, "cordon.db"));
  database.function("sha256", (bytes) => hash("sha256", bytes, "buffer"));
  try {
    return use(database);
  } finally {
    database.close();
  }
}

/** This blocks, so it is only for reading: a write could wait for a transaction of this very process. */
function psql(home, script) {
  const input = `SET search_path = ${schemaOf(home)};\n${script}`;
  const args = ["-qAtX", "-v", "ON_ERROR_STOP=1", inject("postgres")];
  return execFileSync(postgresProgram("psql"), args, { input, encoding: "utf8", maxBuffer: 2 ** 28 });
}

/** Changes a home's store behind Cordon's back. */
export async function execute(home, sql) {
  if (ON_POSTGRES) await query(`SET search_path = ${schemaOf(home)}; ${sql}`);
  else inSqlite(home, (database) => database.exec(sql));
}

export function rows(home, sql) {
  if (!ON_POSTGRES) return inSqlite(home, (database) => database.prepare(sql).all());
  const json = psql(home, `SELECT COALESCE(json_agg(found), '[]') FROM (${sql}) AS found`);
  return JSON.parse(json, (_, value) => (value?.startsWith?.("\\x") ? Buffer.from(value.slice(2), "hex") : value));
}

/** The first column of each row. */
export const column = (home, sql) => rows(home, sql).map((row) => Object.values(row)[0]);

/** Fails each insert into a table, or only that of an event of one type. Resolves to the way to mend it. */
export async function breakInserts(home, table, type) {
  const when = type ? `WHEN (NEW.types LIKE '%${type}%')` : "";
  const trigger = `CREATE TRIGGER broken BEFORE INSERT ON ${table} FOR EACH ROW ${when}`;
  const raise = "CREATE OR REPLACE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''full''; END'";
  await execute(
    home,
    ON_POSTGRES ? `${raise}; ${trigger} EXECUTE FUNCTION fail()` : `${trigger} BEGIN SELECT RAISE(ABORT, 'full'); END`,
  );
  return () => execute(home, `DROP TRIGGER broken ${ON_POSTGRES ? `ON ${table}` : ""}`);
}

/** Those of `needles` that are anywhere in the home's files, or in the rows of its schema. */
export function foundIn(home, needles) {
  // Closing a database file in this process would drop SQLite's locks.
  const files = execFileSync("find", [home, "-type", "f", "-exec", "cat", "{}", "+"], { maxBuffer: 2 ** 28 });
  const tables = "SELECT 'TABLE ' || tablename FROM pg_tables WHERE schemaname = current_schema() \\gexec";
  const dump = Buffer.from(ON_POSTGRES ? psql(home, tables) : "");
  return needles.filter(
    (it) => files.includes(it) || dump.includes(it) || dump.includes(Buffer.from(it).toString("hex")),
  );
}
