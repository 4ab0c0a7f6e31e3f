/** Who follows, or reads, a pack that the operator has not vouched for. The run and the check both go by these marks. */
import { matchAny } from "../../core/wildcard.ts";
import type { Declares } from "../inputs.ts";
import type { AgentConfig, Config } from "../schema.ts";
import { packOf } from "./entry.ts";
import type { JoinedPack } from "./join.ts";

export function markUnvouched({ agents, workflows }: Config, packs: ReadonlyMap<string, JoinedPack>): void {
  const entries = Object.entries<Declares>({ ...agents, ...workflows });
  for (const [pack, { isVouched, skills }] of packs) {
    if (isVouched) continue;
    const own = new Map(entries.filter(([name]) => packOf(name) === pack));
    for (const { inputs = {} } of own.values()) {
      // A default would otherwise pass for the principal's own input, which `$trusted` matches.
      for (const schema of Object.values(inputs)) if ("default" in schema) schema.untrusted = true;
    }
    const readers = Object.values(agents).filter((agent) => {
      const shown = shownTo(agent);
      const isSkill = (skill: string): boolean => matchAny(shown, `skill.${pack}.${skill}`);
      return shown.some((name) => own.has(name)) || Object.keys(skills).some(isSkill);
    });
    for (const entry of new Set<Declares>([...own.values(), ...readers])) {
      entry.unvouched = [...(entry.unvouched ?? []), pack];
    }
  }
}

/** The tools whose descriptions its model reads. A copy of it can be given those that it has only to delegate. */
function shownTo({ tools, delegate }: AgentConfig): string[] {
  return matchAny(tools, "agent.spawn") ? [...tools, ...delegate] : tools;
}
