/** The agents and workflows that one run can reach, and what each of them is granted. */
import type { AgentConfig, Config } from "../config/schema.ts";
import type { Step } from "../config/steps.ts";
import { toolsNamedBy, type WorkflowConfig, walk } from "../config/workflows.ts";
import { matchAny } from "../core/wildcard.ts";
import type { Offer } from "../gate/tool.ts";
import { NAMED_CHILD } from "../tools/agent/named.ts";
import type { Frozen } from "./frozen.ts";

export type Roster = Pick<Config, "agents" | "workflows">;

export function findIn({ agents, workflows }: Roster, name: string): AgentConfig | WorkflowConfig | undefined {
  if (Object.hasOwn(agents, name)) return agents[name];
  return Object.hasOwn(workflows, name) ? workflows[name] : undefined;
}

export function isWorkflow(entry: AgentConfig | WorkflowConfig): entry is WorkflowConfig {
  return "steps" in entry;
}

/** Whether it is an agent that takes turns with its model, and does not follow steps. */
export function converses(entry: AgentConfig | WorkflowConfig): boolean {
  return !isWorkflow(entry) && entry.mode === "loop";
}

/** Those that `names` lead to, and the models that they use. */
export function reachable(all: Roster, names: readonly string[]): Roster & { models: string[] } {
  const found: Roster = { agents: {}, workflows: {} };
  const [queue, models] = [new Set(names), new Set<string>()];
  for (const name of queue) {
    const entry = findIn(all, name);
    if (!entry) continue;
    if (isWorkflow(entry)) {
      found.workflows[name] = entry;
      for (const other of namesIn(entry.steps)) queue.add(other);
      for (const model of inlineModels(entry.steps)) models.add(model);
    } else {
      found.agents[name] = entry;
      models.add(entry.model);
      for (const other of [...entry.tools, ...entry.delegate]) queue.add(other);
    }
  }
  return { ...found, models: [...models] };
}

export function namesIn(steps: readonly Step[]): string[] {
  return [...walk(steps)].flatMap(({ step }) => {
    if (step.kind === "workflow") return [step.workflow];
    return step.kind === "agent" && typeof step.agent === "string" ? [step.agent] : [];
  });
}

export function inlineModels(steps: readonly Step[]): string[] {
  return [...walk(steps)].flatMap(({ step }) =>
    step.kind === "agent" && typeof step.agent !== "string" ? [step.agent.model] : [],
  );
}

/** An agent or a workflow is granted as a tool only by its name. */
export function isAmong(patterns: readonly string[], { name, identity }: Pick<Offer, "name" | "identity">): boolean {
  return identity === NAMED_CHILD ? patterns.includes(name) : matchAny(patterns, name);
}

/** The names and patterns of each one's tools, with those that an agent has only to delegate. */
export function toolPatterns({
  agents,
  workflows,
  compensation,
}: Roster & Pick<Frozen, "compensation">): Map<string, string[]> {
  const { list = [], bodies = [] } = compensation?.undos ?? {};
  const undoing = (name: string): Step[] =>
    bodies.filter((_, n) => list.some(({ caller, body }) => caller === name && body === n)).flat();
  return new Map([
    ...Object.entries(agents).map(([name, { tools, delegate }]): [string, string[]] => [name, [...tools, ...delegate]]),
    ...Object.entries(workflows).map(
      ([name, { steps }]) => [name, toolsNamedBy([...steps, ...undoing(name)])] as const,
    ),
  ]);
}
