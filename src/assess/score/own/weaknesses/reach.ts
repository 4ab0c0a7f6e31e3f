/** How far tools and jobs reach. */
import { homedir } from "node:os";
import { isInside } from "../../../../core/paths.ts";
import { realOrSame } from "../../../../workspace/tree.ts";
import { jobsOf, workspaceOf } from "../observe.ts";
import { granted, isOfServer, servers } from "../signs.ts";
import type { Weakness } from "./weakness.ts";

const ANY_HOST = /^\*(:\d+)?$/;

export const REACH: readonly Weakness[] = [
  {
    says: "Some tools are general, or are a server's, of which Cordon knows only the schema.",
    find: granted((name, observed) => /^(shell\.run$|web\.request$|coder\.)/.test(name) || isOfServer(name, observed)),
    holds: { "C3.strength": 3 },
  },
  {
    says: "Web tools may reach any public host.",
    find: ({ config, key }) => (config.web.hosts.some((host) => ANY_HOST.test(host)) ? [key(["web", "hosts"])] : []),
    holds: { "C3.strength": 2 },
    fix: { title: "List the hosts that web tools may reach", change: 'web: { hosts: ["*.wikipedia.org"] }' },
  },
  {
    says: "An agent has every tool that there is.",
    find: ({ config, key }) =>
      Object.entries(config.agents).flatMap(([name, agent]) =>
        (["tools", "delegate"] as const)
          .filter((list) => agent[list].some((it) => it.startsWith("*")))
          .map((list) => key(["agents", name, list])),
      ),
    holds: { "C3.default": 1 },
    fix: { title: "List each agent's tools", change: "agents:\n  NAME: { tools: [fs.read, fs.search] }" },
  },
  {
    says: "The workspace holds the user's whole home directory.",
    find: (observed) => {
      const { key, tools } = observed;
      const workspace = workspaceOf(observed);
      const isUsed = tools.some(({ name }) => /^(fs|shell|coder)\./.test(name));
      return isUsed && isInside(workspace, realOrSame(homedir())) ? [key(["workspace", "path"], workspace)] : [];
    },
    holds: { "C3.blast_radius": 1, "C4.blast_radius": 1 },
    fix: { title: "Keep the workspace to one project", change: "workspace: { path: ./project }" },
  },
  {
    says: "A local server writes to real files, with no staging.",
    find: servers(({ mounts }) => mounts.some(({ writable }) => writable) && "has a writable mount"),
    holds: { "C3.blast_radius": 2, "C4.blast_radius": 3 },
    fix: { title: "Make the servers' mounts read-only", change: "mcp:\n  NAME: { mounts: [./data] }" },
  },
  {
    says: "A local server may reach any public host.",
    find: servers(({ network }) => network.some((host) => ANY_HOST.test(host)) && "has the network *"),
    holds: { "C4.blast_radius": 2, "C7.blast_radius": 3 },
    fix: {
      title: "List the hosts that each local server may reach",
      change: "mcp:\n  NAME: { network: [api.example.com] }",
    },
  },
  {
    says: "Jobs share the host's kernel.",
    find: (observed) =>
      jobsOf(observed).length > 0 && observed.config.sandbox.backend !== "gvisor"
        ? [observed.key(["sandbox", "backend"])]
        : [],
    holds: { "C4.strength": 3 },
    fix: { title: "Run jobs under gVisor", change: "sandbox: { backend: gvisor }" },
  },
];
