import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Home } from "../../src/runtime/home.ts";
import { project } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";
import { agentWith } from "../support/library.ts";
import { call } from "../support/model-server.ts";
import { spy } from "../support/tools.ts";

/** The built CLI, on a home that exists. */
export const cliOn = (home, env = {}) => project({}, { CORDON_HOME: home, ...env });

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

/** The store alone, with no runtime over it. It is closed after the test. */
export async function openStore(env, directory = join(tempDir(), "home")) {
  const home = await Home.open(env, { directory });
  onTestFinished(() => home.close());
  return home.store;
}

export const STARTED = {
  type: "run.started",
  name: "a",
  principal: "p",
  route: { config: "c", revision: 1, tag: "t" },
};

/** A process on another machine, so only its lease says whether it lives. */
export const driver = (machine) => ({ machine, pid: 1 });

export const note = (lease, message) => lease.append({ type: "warning", message }, Date.now(), () => ({}));
