/** A pack's agents and workflows as a configuration has them, and all that they use from outside the pack. */
import type { Path } from "../../core/json.ts";
import { matchWildcard } from "../../core/wildcard.ts";
import { toolsForMemory } from "../memory.ts";
import type { Config } from "../schema.ts";
import { walkAll } from "../workflows.ts";
import type { PackEntry } from "./entry.ts";
import type { Pack } from "./manifest.ts";

/** A tool or a pattern, or an agent or a workflow that is not the pack's. */
export interface Use {
  name: string;
  /** In pack.yaml. */
  path: Path;
}

export interface Adopted extends Pick<Config, "agents" | "workflows"> {
  uses: Use[];
  /** The pack's own names for the models that it uses. */
  models: string[];
}

/** One walk both renames and takes note, so what a pack is seen to ask for is what it gets. */
export function adopt(pack: Pack, as: string, mapping: PackEntry["models"] = {}): Adopted {
  const { agents, workflows } = structuredClone({ agents: pack.agents, workflows: pack.workflows });
  const [uses, models] = [[] as Use[], new Set<string>()];
  const resolve = (name: string, path: Path): string => {
    if (Object.hasOwn(agents, name) || Object.hasOwn(workflows, name)) return `${as}.${name}`;
    const skill = /^skill\.(.+)$/s.exec(name)?.[1];
    if (skill && Object.keys(pack.skills).some((own) => matchWildcard(skill, own))) return `skill.${as}.${skill}`;
    uses.push({ name, path });
    return name;
  };
  const modelFor = (name: string): string => {
    models.add(name);
    return Object.hasOwn(mapping, name) ? (mapping[name] as string) : "default";
  };

  for (const [name, agent] of Object.entries(agents)) {
    agent.model = modelFor(agent.model);
    for (const key of ["tools", "delegate"] as const) {
      agent[key] = agent[key].map((tool, i) => resolve(tool, ["agents", name, key, i]));
    }
    for (const tool of toolsForMemory(agent.memory)) uses.push({ name: tool, path: ["agents", name, "memory"] });
  }
  for (const { step, path } of walkAll(workflows)) {
    if (step.kind === "tool") step.tool = resolve(step.tool, [...path, "tool"]);
    if (step.kind === "workflow") step.workflow = resolve(step.workflow, [...path, "workflow"]);
    if (step.kind !== "agent") continue;
    if (typeof step.agent === "string") step.agent = resolve(step.agent, [...path, "agent"]);
    else step.agent.model = modelFor(step.agent.model);
  }
  const prefixed = <T>(entries: Record<string, T>): Record<string, T> =>
    Object.fromEntries(Object.entries(entries).map(([name, entry]) => [`${as}.${name}`, entry]));
  return { agents: prefixed(agents), workflows: prefixed(workflows), uses, models: [...models] };
}

/** The least `grant` with which it loads. */
export function askedBy(pack: Pack): string[] {
  return [...new Set(adopt(pack, pack.name).uses.map(({ name }) => name))].sort();
}
