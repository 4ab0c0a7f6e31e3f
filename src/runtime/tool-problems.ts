/** Names in a configuration that stand for no tool, or for one that cannot be used. */

import type { Problem } from "../config/document.ts";
import { packOf } from "../config/packs/entry.ts";
import type { Config } from "../config/schema.ts";
import { walkAll } from "../config/workflows.ts";
import type { Path } from "../core/json.ts";
import { didYouMean } from "../core/suggest.ts";
import { matchWildcard } from "../core/wildcard.ts";
import { policyName } from "../gate/rules.ts";
import { MANNER } from "../tools/agent/child.ts";
import { AGENT_SPAWN } from "../tools/agent/spawn.ts";
import { RESERVED_FAMILIES } from "../tools/builtins.ts";
import type { McpServer } from "../tools/mcp/server.ts";
import { findIn } from "./roster.ts";
import { type Toolbox, UNLISTED } from "./toolbox.ts";

/** One place where the configuration names a tool. `who` begins a sentence about it. */
interface Mention {
  pattern: string;
  path: Path;
  who: string;
}

export function toolProblems(config: Config, toolbox: Toolbox): Problem[] {
  const unknown = (pattern: string, also: readonly string[] = []): string | undefined =>
    whyUnknown(pattern, [...toolbox.names(), ...also], config, toolbox);
  const unusable = (tool: string): string | undefined => whyUnusable(tool, config, toolbox);
  return [
    ...toolbox.servers.flatMap(serverProblems),
    ...Object.keys(config.packs).flatMap((name) => packProblems(name, toolbox)),
    ...problemsAt(listedByAgents(config), (tool) => unknown(tool) ?? unusable(tool)),
    ...problemsAt(calledBySteps(config), (tool) => whyNotAStep(tool, toolbox) ?? unusable(tool) ?? unknown(tool)),
    // A misspelt name in a rule that denies would leave the real tool uncovered.
    ...problemsAt(namedByPolicies(config), (tool) => unknown(tool, UNLISTED)),
  ];
}

function problemsAt(mentions: readonly Mention[], faultOf: (pattern: string) => string | undefined): Problem[] {
  return mentions.flatMap(({ pattern, path, who }) => {
    const fault = faultOf(pattern);
    return fault ? [{ path, message: `${who} "${pattern}", which ${fault}` }] : [];
  });
}

function listedByAgents({ agents }: Config): Mention[] {
  return Object.entries(agents).flatMap(([name, agent]) =>
    (["tools", "delegate"] as const).flatMap((key) =>
      agent[key].map((pattern, i) => ({ pattern, path: ["agents", name, key, i], who: `agent "${name}" lists` })),
    ),
  );
}

function calledBySteps({ workflows }: Config): Mention[] {
  return walkAll(workflows).flatMap(({ step, path, workflow }) =>
    step.kind === "tool" ? [{ pattern: step.tool, path: [...path, "tool"], who: `workflow "${workflow}" calls` }] : [],
  );
}

function namedByPolicies({ policies }: Config): Mention[] {
  return policies.flatMap(({ name, tool = [] }, n) => {
    const who = `policy "${policyName({ name }, n)}" names`;
    return tool.map((pattern, i) => ({ pattern, path: ["policies", n, "tool", i], who }));
  });
}

/** Nothing can be said yet about a server that is not locked. */
function whyUnknown(pattern: string, known: readonly string[], config: Config, toolbox: Toolbox): string | undefined {
  if (known.some((name) => matchWildcard(pattern, name))) return undefined;
  if (toolbox.serversFor([pattern]).some((server) => !server.locked)) return undefined;
  const hint = didYouMean(pattern, [
    ...toolbox.names(),
    ...Object.keys({ ...config.agents, ...config.workflows }),
    ...toolbox.servers.map(({ name }) => `${name}.*`),
  ]);
  return `no server offers.${hint}`;
}

function whyNotAStep(tool: string, toolbox: Toolbox): string | undefined {
  if (tool.includes("*")) return "is a pattern.";
  const isForAgents = tool === AGENT_SPAWN || toolbox.isChild(tool);
  return isForAgents ? "is a tool for agents. Use an `agent` or a `workflow` step." : undefined;
}

function whyUnusable(tool: string, config: Config, toolbox: Toolbox): string | undefined {
  if (toolbox.isAmbiguous(tool)) return "is the name of a tool, and of an agent or a workflow too. Rename one.";
  const { inputs = {} } = (toolbox.isChild(tool) && findIn(config, tool)) || {};
  const taken = Object.keys(MANNER).find((option) => Object.hasOwn(inputs, option));
  if (taken) return `has an input called "${taken}". As a tool, it has an option of that name, so rename the input.`;
  const lacking = toolbox.lacks(tool);
  return lacking && `needs ${lacking}.`;
}

/** Its agents would pass for those tools, in a policy and before a model. */
function packProblems(name: string, toolbox: Toolbox): Problem[] {
  const tools = toolbox.names().filter((tool) => !toolbox.isChild(tool));
  const families = [...RESERVED_FAMILIES, ...toolbox.servers.map((server) => server.name), ...tools.map(packOf)];
  const message = `"${name}" is the name of a family of tools. Give the pack another.`;
  return families.includes(name) ? [{ path: ["packs", name], part: "key", message }] : [];
}

function serverProblems({ name, config, locked }: McpServer): Problem[] {
  if (RESERVED_FAMILIES.includes(name)) {
    return [{ path: ["mcp", name], part: "key", message: `"${name}" is the name of built-in tools. Choose another.` }];
  }
  const offered = Object.keys(locked?.tools ?? config.tools);
  return Object.keys(config.tools)
    .filter((tool) => !offered.includes(tool))
    .map((tool) => ({
      path: ["mcp", name, "tools", tool],
      part: "key",
      message: `the lock has no tool "${tool}" for server "${name}".${didYouMean(tool, offered)}`,
    }));
}
