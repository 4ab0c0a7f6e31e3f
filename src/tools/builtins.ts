import type { Config, ModelConfig } from "../config/schema.ts";
import type { SearchConfig } from "../config/search.ts";
import type { Model } from "../gate/model.ts";
import type { Tool } from "../gate/tool.ts";
import type { Outside } from "../net/outside.ts";
import type { Redactor } from "../secrets/redactor.ts";
import type { Store } from "../store/store.ts";
import type { View } from "../workspace/view.ts";
import type { RunChild } from "./agent/child.ts";
import { agentSpawn } from "./agent/spawn.ts";
import { codeRun } from "./code/run.ts";
import { fsDelete, fsEdit, fsMove, fsWrite } from "./fs/change.ts";
import { fsList } from "./fs/list.ts";
import { fsRead } from "./fs/read.ts";
import { fsSearch } from "./fs/search.ts";
import { knowledgeTools } from "./knowledge/tools.ts";
import { MEMORY_TOOLS } from "./memory/tools.ts";
import { shellRun } from "./shell/run.ts";
import type { Shell } from "./shell/shell.ts";
import { WORKSPACE_SKILLS, workspaceSkills } from "./skill/workspace.ts";
import { streamTools } from "./stream/publish.ts";
import { todoWrite } from "./todo/write.ts";
import { userAsk } from "./user/ask.ts";
import { webFetch } from "./web/fetch.ts";
import { webRequest } from "./web/request.ts";
import { webSearch } from "./web/search.ts";

export interface ToolServices extends Outside {
  view: View;
  shell: Shell;
  redactor: Redactor;
  config: Config;
  /** Files and directories that no tool may see. */
  hidden: readonly string[];
  store(): Store;
  model(config: ModelConfig): Promise<Model>;
  runChild: RunChild;
}

/** By name. A tool is made only for a run that is granted it. */
export type Makers = Readonly<Record<string, (services: ToolServices) => Tool>>;

export function builtins(config: Config): Makers {
  return { ...ALWAYS_THERE, ...knowledgeTools(config), ...streamTools(config) };
}

/** A new tool needs a line here, and no other. */
const ALWAYS_THERE: Makers = {
  "fs.read": ({ view, redactor }) => fsRead(view, redactor),
  "fs.list": ({ view }) => fsList(view),
  "fs.search": ({ view, redactor }) => fsSearch(view, redactor),
  "fs.write": ({ view }) => fsWrite(view),
  "fs.edit": ({ view, redactor }) => fsEdit(view, redactor),
  "fs.move": ({ view }) => fsMove(view),
  "fs.delete": ({ view }) => fsDelete(view),
  "shell.run": ({ view, shell, credentials, redactor }) => shellRun(view, shell, credentials, redactor),
  "web.fetch": ({ net, webHosts }) => webFetch(net, webHosts),
  "web.request": webRequest,
  "web.search": (services) => webSearch(services, services.config.web.search as SearchConfig),
  "user.ask": userAsk,
  "todo.write": todoWrite,
  [WORKSPACE_SKILLS]: workspaceSkills,
  "agent.spawn": ({ runChild }) => agentSpawn(runChild),
  "code.run": ({ config }) => codeRun(config.code),
  ...MEMORY_TOOLS,
};

/** These are made from the configuration, or offered by an agent when it needs them. */
const OTHER_FAMILIES = ["a2a", "coder", "handle", "knowledge", "stream", "tool"];

/** No MCP server may take one of these names, so that none can pass for a built-in. */
export const RESERVED_FAMILIES: readonly string[] = [
  ...new Set(Object.keys(ALWAYS_THERE).map((name) => name.replace(/\..*/, ""))),
  ...OTHER_FAMILIES,
];
