/** Delegation only narrows: a child has its parent's labels and budget, and no tool that its parent could not give. */
import { packLabels, requestLabels } from "../config/inputs.ts";
import type { AgentConfig } from "../config/schema.ts";
import type { WorkflowConfig } from "../config/workflows.ts";
import { join } from "../core/labels.ts";
import { matchAny } from "../core/wildcard.ts";
import { limitReached } from "../gate/budget.ts";
import { pathBelow, type Scope, type Tools } from "../gate/context.ts";
import type { Inside } from "../gate/tool.ts";
import { AGENT_SPAWN } from "../tools/agent/spawn.ts";
import { type Cast, poolOf, scopeOf } from "./cast.ts";

/** The scope of a copy of the caller, with those of its tools that it has asked for. */
export function spawnedScope(cast: Cast, inside: Inside, patterns: readonly string[] | undefined): Scope {
  const pool = [...poolOf(cast, inside.scope)];
  // A model knows `mail.send` as `mail__send`.
  const fits = (pattern: string, name: string): boolean => matchAny([pattern, pattern.replaceAll("__", ".")], name);
  const stray = patterns?.find((pattern) => !pool.some(([name]) => fits(pattern, name)));
  if (stray !== undefined) {
    throw new Error(`You have no tool "${stray}" to give. You have: ${pool.map(([name]) => name).join(", ")}.`);
  }
  const isWanted = (name: string): boolean => patterns?.some((p) => fits(p, name)) ?? name !== AGENT_SPAWN;
  const tools = new Map(pool.filter(([name]) => isWanted(name)));
  return { ...below(inside, tools), path: pathBelow(inside.scope, inside.scope.caller), tools };
}

/** The scope of one of the configuration's agents or workflows, which is given these inputs. */
export function namedScope(cast: Cast, inside: Inside, name: string, inputs: readonly string[]): Scope {
  const { gate, scope: outer } = inside;
  const entry = (cast.agents[name] ?? cast.workflows[name]) as AgentConfig | WorkflowConfig;
  const scope = scopeOf(cast, below(inside, poolOf(cast, outer)), name);
  const lacking = [...cast.toolsOf(name).keys()].filter((tool) => !scope.tools.has(tool));
  if (lacking.length > 0) {
    const advice = `To pass that on, list it in the \`delegate\` of ${outer.caller}.`;
    gate.warn(`${name} runs without ${lacking.join(", ")}, which ${outer.caller} cannot give. ${advice}`);
  }
  scope.hears?.(packLabels(entry));
  if ("steps" in entry || entry.mode === "plan") return scope;
  const declared = join(requestLabels(entry), ...inputs.map((input) => requestLabels(entry, input)));
  scope.hears?.(declared);
  return { ...scope, labels: join(scope.labels, declared) };
}

function below({ gate, scope, at }: Inside, ceiling: Tools): Scope {
  const { depth: most } = gate.grants.limits;
  if (scope.depth >= most) throw limitReached("depth", most, ` at ${at}`);
  const callers = [...(scope.delegation?.callers ?? []), scope.caller];
  return { ...scope, depth: scope.depth + 1, delegation: { callers, ceiling } };
}
