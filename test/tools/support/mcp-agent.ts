import { join } from "node:path";
import { loadConfig } from "../../../src/config/load.ts";
import { Home } from "../../../src/runtime/home.ts";
import { writeLock } from "../../../src/runtime/lock.ts";
import { Project } from "../../../src/runtime/project.ts";
import { tempDir, writeFiles } from "../../support/files.ts";
import { openCordon } from "../../support/library.ts";
import { modelServer } from "../../support/model-server.ts";

export const READ = { effect: "read", returns: [] };
export const ACT = { effect: "act", returns: [] };

/** What `cordon lock` does, without starting a process. */
export async function lock(file) {
  const where = { cwd: process.cwd(), env: process.env };
  const home = await Home.open(where.env, { directory: tempDir() });
  const project = await Project.open(await loadConfig(file, where), { ...where, ...home.services() });
  return writeLock(home, project).finally(() => Promise.all([project.close(), home.close()]));
}

/**
 * An agent with the tools of one locked server, `srv`, whose entry in `mcp` is given. Every call is allowed unless
 * `policies` says otherwise. A reply that is a function is called for the reply, so that a test can act mid-run.
 */
export async function mcpAgent(srv, replies, options = {}) {
  const { tools = ["srv.*"], policies = [{ action: "allow" }], directory = tempDir(), home } = options;
  const model = await modelServer(({ turn }) => {
    const reply = replies[turn] ?? "Done.";
    return typeof reply === "function" ? reply() : reply;
  });
  const config = {
    version: 1,
    models: { default: model.config },
    mcp: { srv },
    agents: { agent: { tools } },
    policies,
  };
  writeFiles(directory, { "cordon.yaml": config });
  const file = join(directory, "cordon.yaml");
  const [report] = (await lock(file)).servers;
  const events = [];
  const cordon = await openCordon({ config: file, home, onEvent: (event) => events.push(event) });
  return {
    cordon,
    file,
    model,
    report,
    events,
    run: () => cordon.run("agent", { prompt: "Go." }),
    offered: () => (model.requests.at(-1).body.tools ?? []).map((tool) => tool.function.name),
    warnings: () => events.filter(({ type }) => type === "warning").map(({ message }) => message),
  };
}
