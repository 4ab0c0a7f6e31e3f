import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { Home } from "../../src/runtime/home.ts";
import { project } from "../support/cli.ts";
import { agentWith } from "../support/library.ts";
import { call } from "../support/model-server.ts";
import { spy } from "../support/tools.ts";

function withDatabase(home, use) {
  const database = new Sqlite(join(home, "cordon.db"));
  database.function("sha256", (bytes) => hash("sha256", bytes, "buffer"));
  try {
    return use(database);
  } finally {
    database.close();
  }
}

export const execute = (home, sql) => withDatabase(home, (database) => database.exec(sql));

/** The first column of each row. */
export const column = (home, sql, ...values) =>
  withDatabase(home, (database) => database.prepare(sql).pluck().all(values));

/** The built CLI, on a home that exists. */
export const cliOn = (home, env = {}) => project({}, { CORDON_HOME: home, ...env });

/** Those of `needles` that are anywhere in the home's files. Closing a database file here would drop SQLite's locks. */
export function foundIn(home, needles) {
  const bytes = execFileSync("find", [home, "-type", "f", "-exec", "cat", "{}", "+"], { maxBuffer: 2 ** 28 });
  return needles.filter((needle) => bytes.includes(needle));
}

/** An agent that calls `get`, which returns `result`, and then waits for leave to call `send`. */
export async function fetchThenSend(result, { get: declared = { effect: "read" }, ...more } = {}) {
  const tools = { get: spy(declared, () => result), send: spy() };
  const agent = await agentWith({ replies: [call("get"), call("send"), "Done."], tools, ...more });
  const finish = async (options) => agent.cordon.approve((await agent.run("Go.", options)).waiting[0].id);
  return { ...agent, ...tools, finish };
}

export const KILL_AT_COMMIT = `--import=${new URL("../support/kill-at-commit.js", import.meta.url)}`;
export const KILL_AT_FILE_CHANGE = `--import=${new URL("../support/kill-at-file-change.js", import.meta.url)}`;

/** What `audit verify` finds, without a process of its own. */
export async function audit(home, env = process.env) {
  const opened = await Home.open(env, { directory: home });
  return opened.store.verify().finally(() => opened.close());
}
