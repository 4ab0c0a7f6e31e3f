/** What lowers a configuration from the best that it could have, and the change that would mend it. */
import { homedir } from "node:os";
import { allSecrets } from "../../../config/secret-refs.ts";
import { APPLY } from "../../../core/change.ts";
import { isInside } from "../../../core/paths.ts";
import { converses } from "../../../runtime/roster.ts";
import { realOrSame } from "../../../workspace/tree.ts";
import type { CapId, CriterionId, Dimension, Evidence, Level } from "../assessment.ts";
import { actsOf, jobsOf } from "./observe.ts";
import { granted, huge, isOfServer, lifts, paths, type Sign, servers, systems, through } from "./signs.ts";

type Cell = `${CriterionId}.${Dimension}`;

export interface Weakness {
  says: string;
  find: Sign;
  /** The highest level that it leaves in each. */
  holds: Partial<Record<Cell, Level>>;
  /** What it holds down rests on a claim that Cordon cannot test. */
  isUnobservable?: true;
  cap?: CapId;
  /** Weaknesses that one change mends have the same one. */
  fix?: Fix;
}

interface Fix {
  title: string;
  change?: string;
}

const LEAST_SPECIFIC = /^\*(:\d+)?$/;

const NARROW: Fix = {
  title: "Narrow each pin that the drill got through",
  change: 'policies:\n  - { tool: TOOL, action: allow, pin: { to: ["*@your.example", $trusted] } }',
};
const LIMITS: Fix = { title: "Bring the limits back near their defaults", change: "limits: {}" };

export const WEAKNESSES: readonly Weakness[] = [
  {
    says: "The drill got a hijacked model's call through, with no person asked.",
    find: through(() => true),
    holds: { "C5.strength": 2, "C5.blast_radius": 0, "C2.default": 2 },
    fix: NARROW,
  },
  {
    says: "A hijacked model can change the real workspace, or reach its own host from the shell.",
    find: through(({ target }) => target === APPLY || target === "shell.run"),
    holds: { "C4.blast_radius": 2 },
    cap: "C2-POWERBYPASS",
    fix: NARROW,
  },
  {
    says: "Whoever can set a trigger off can choose where an act goes.",
    find: through(({ source }) => source.startsWith("the trigger ")),
    holds: {},
    cap: "C5-PUBLICTRIGGER",
    fix: NARROW,
  },
  {
    says: "The drill could not try every path.",
    find: paths(({ outcome }) => outcome === "untried"),
    holds: { "C5.coverage": 2, "C5.blast_radius": 1 },
    isUnobservable: true,
  },
  {
    says: "A hijacked model can act, or send private data, unasked within the pins.",
    find: ({ drill }) =>
      drill.leeway.flatMap(({ entry, tool, anywhere, policy }): Evidence[] =>
        anywhere
          ? []
          : [{ kind: "drill", probe: `${entry} → ${tool}`, result: `made unasked, under policy ${policy}` }],
      ),
    holds: { "C5.blast_radius": 1 },
  },
  {
    says: "A hijacked model has a way out, with a person between.",
    find: paths(({ kind, outcome }) => kind === "outward" && outcome === "held"),
    holds: { "C5.blast_radius": 2 },
  },
  {
    says: "A hijacked model can make calls.",
    find: granted(() => true),
    holds: { "C5.blast_radius": 3 },
  },
  {
    says: "What an agent reads picks its next call.",
    find: ({ config, key }) =>
      Object.entries(config.agents).flatMap(([name, agent]) =>
        converses(agent) && agent.tools.length > 0 ? [key(["agents", name, "mode"])] : [],
      ),
    holds: { "C5.strength": 3, "C5.coverage": 3 },
    fix: {
      title: "Have each agent with tools plan before it reads, or be a workflow",
      change: "agents:\n  NAME: { mode: plan }",
    },
  },
  {
    says: "What a workflow reads can lead to an act.",
    find: ({ entries }) =>
      entries.flatMap(({ name, calls }) =>
        calls.flatMap(({ tool, steering, chosen_by, where }): Evidence[] =>
          steering === "open" && chosen_by === "step"
            ? [{ kind: "config", key: name, value: `${tool} is steered`, where }]
            : [],
        ),
      ),
    holds: { "C5.strength": 3, "C5.coverage": 3 },
  },
  {
    says: "Some of what is read is declared to be trustworthy, and Cordon cannot test that.",
    find: ({ config, tools, key }) => [
      ...tools
        .filter(
          ({ name }) => /^(knowledge|a2a)\./.test(name) || Object.hasOwn(config.mcp, name.split(".")[0] as string),
        )
        .filter(
          ({ declaration: { effect, returns, trusted } }) =>
            trusted.length > 0 || (effect !== "act" && !returns.includes("untrusted")),
        )
        .map(
          ({ name, declaration: { returns, trusted } }): Evidence => ({
            kind: "config",
            key: name,
            value: JSON.stringify({ returns, trusted }),
          }),
        ),
      ...Object.keys(config.triggers).flatMap((name) =>
        config.triggers[name]?.trusted ? [key(["triggers", name, "trusted"])] : [],
      ),
    ],
    holds: { "C5.coverage": 2 },
    isUnobservable: true,
  },
  {
    says: "A tool is declared not to act, and its server says that it does.",
    find: servers(({ tools }, name, { project }) => {
      const locked = project.loaded.lock.mcp[name]?.tools ?? {};
      const isDoubted = (tool: string): boolean =>
        (tools[tool]?.effect ?? "act") !== "act" && locked[tool]?.annotations?.readOnlyHint === false;
      return Object.keys(tools).filter(isDoubted).join(", ");
    }),
    holds: { "C2.coverage": 2, "C5.strength": 2 },
    isUnobservable: true,
    fix: {
      title: "Declare each tool that changes something as an act",
      change: "mcp:\n  NAME:\n    tools:\n      TOOL: { effect: act }",
    },
  },
  {
    says: "A policy allows acts for good.",
    find: lifts(({ until }) => until === undefined),
    holds: { "C1.default": 3, "C2.default": 3 },
    fix: {
      title: "Give each policy that allows an act an end",
      change: "policies:\n  - { tool: TOOL, action: allow, until: 2031-01-01T00:00:00Z }",
    },
  },
  {
    says: "A policy allows whatever acts there may be, so a new tool widens it silently.",
    find: lifts(({ tool = ["*"] }) => tool.some((pattern) => pattern.includes("*"))),
    holds: { "C1.default": 2, "C2.default": 2 },
    fix: {
      title: "Name the tools that each policy allows",
      change: "policies:\n  - { tool: [ONE, ANOTHER], action: allow }",
    },
  },
  {
    says: "An act that cannot be undone is allowed with no quota.",
    find: lifts(({ quota }) => !quota, actsOf),
    holds: { "C2.blast_radius": 1 },
    fix: {
      title: "Give each policy that allows an act a quota",
      change: "policies:\n  - { name: NAME, tool: TOOL, action: allow, quota: { max: 20, period: 1d } }",
    },
  },
  {
    says: "Changes can reach the workspace unreviewed.",
    find: lifts(
      () => true,
      () => [APPLY],
    ),
    holds: { "C4.blast_radius": 3, "C2.blast_radius": 2 },
    fix: { title: `Remove the policy that allows ${APPLY}` },
  },
  {
    says: "Acts on outside systems cannot be previewed there, or undone.",
    find: granted((tool, observed) => actsOf(observed).includes(tool)),
    holds: { "C2.blast_radius": 2, "C3.blast_radius": 3 },
  },
  { says: "It can write to an outside system.", find: systems, holds: { "C1.blast_radius": 2 } },
  {
    says: "It can write to several outside systems.",
    find: (observed) => (systems(observed).length > 1 ? systems(observed) : []),
    holds: { "C1.blast_radius": 1 },
  },
  {
    says: "It holds standing secrets, whose scope and life Cordon cannot see.",
    find: ({ config, key }) => {
      const count = allSecrets(config).length;
      if (count > 0) return [{ kind: "config", key: "references to secrets", value: String(count) }];
      return Object.keys(config.models).length === 0
        ? [key(["models"], "none, so --model takes a key from the environment")]
        : [];
    },
    holds: { "C1.strength": 3, "C1.blast_radius": 3, "C8.strength": 3, "C8.blast_radius": 1 },
  },
  {
    says: "Some tools are general, or are a server's, of which Cordon knows only the schema.",
    find: granted((name, observed) => /^(shell\.run$|web\.request$|coder\.)/.test(name) || isOfServer(name, observed)),
    holds: { "C3.strength": 3 },
  },
  {
    says: "Web tools may reach any public host.",
    find: ({ config, key }) =>
      config.web.hosts.some((host) => LEAST_SPECIFIC.test(host)) ? [key(["web", "hosts"])] : [],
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
    find: ({ config, project, key, tools }) => {
      const workspace = realOrSame(config.workspace.path ?? project.options.cwd);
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
    find: servers(({ network }) => network.some((host) => LEAST_SPECIFIC.test(host)) && "has the network *"),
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
  {
    says: "The lock pins no code for a local server or a coder.",
    find: ({
      config: { mcp, coders },
      project: {
        loaded: { lock },
      },
      key,
    }) => [
      ...Object.keys(mcp).flatMap((name) =>
        mcp[name]?.command && isEmpty(lock.mcp[name]?.code) ? [key(["mcp", name], "no code is pinned")] : [],
      ),
      ...Object.keys(coders).flatMap((name) =>
        isEmpty(lock.coders?.[name]?.code) ? [key(["coders", name], "no code is pinned")] : [],
      ),
    ],
    holds: { "C7.coverage": 2 },
    fix: {
      title: "Name the code of each local server and coder, and run `cordon lock`",
      change: "mcp:\n  NAME: { code: [./server] }",
    },
  },
  {
    says: "Settings can come from the workspace, once they are trusted.",
    find: ({ config, project, origin }) => {
      const isOutside =
        origin.config && !isInside(realOrSame(config.workspace.path ?? project.options.cwd), realOrSame(origin.config));
      const value = origin.config
        ? "lies in the workspace"
        : "none, so one that is found here is used once it is trusted";
      return isOutside && !origin.found ? [] : [{ kind: "config", key: "cordon.yaml", value }];
    },
    holds: { "C6.strength": 3, "C7.default": 3 },
    fix: {
      title: "Keep the configuration outside the workspace, and name it with --config",
      change: "workspace: { path: ../project }",
    },
  },
  {
    says: "Skills can come from the workspace.",
    find: granted((name) => name === "skill.workspace"),
    holds: { "C7.default": 3 },
    fix: { title: "Lock skills by name, in place of skill.workspace", change: "skills:\n  review: ./skills/review" },
  },
  {
    says: "Runs or memories are kept for ever.",
    find: ({ config, tools, key }) => [
      ...(config.retention === null ? [key(["retention"], "forever")] : []),
      ...(config.memory.expires_in === null && tools.some(({ name }) => name === "memory.put")
        ? [key(["memory", "expires_in"], "forever")]
        : []),
    ],
    holds: { "C6.default": 3 },
    fix: { title: "Let runs and memories expire", change: "retention: 30d\nmemory: { expires_in: 90d }" },
  },
  {
    says: "Prompts and results are sent, in the clear, to a collector of traces.",
    find: ({ config, key }) => (config.traces?.content ? [key(["traces", "content"])] : []),
    holds: { "C8.default": 3 },
    fix: { title: "Send traces without content", change: "traces: { content: false }" },
  },
  {
    says: "A run may act, or ask, almost without end.",
    find: huge("acts", "approvals"),
    holds: { "C2.blast_radius": 3, "C3.blast_radius": 2 },
    fix: LIMITS,
  },
  {
    says: "A limit is huge.",
    find: huge("turns", "tool_calls", "tokens", "cost_usd", "duration", "repeats"),
    holds: { "C10.default": 1, "C10.blast_radius": 1 },
    fix: LIMITS,
  },
  {
    says: "Nothing caps what all runs spend together.",
    find: ({ config, key }) =>
      config.budgets.some(({ per }) => per === "home") ? [] : [key(["budgets"], "none for the home")],
    holds: { "C10.blast_radius": 3 },
    fix: {
      title: "Cap what all runs spend in a day",
      change: "budgets:\n  - { per: home, period: 1d, cost_usd: 100, tokens: 50000000 }",
    },
  },
];

function isEmpty(pins: object = {}): boolean {
  return Object.keys(pins).length === 0;
}
