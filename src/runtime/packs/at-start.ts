import type { LoadedConfig } from "../../config/load.ts";
import type { Tool } from "../../gate/tool.ts";
import type { RunChild } from "../../tools/agent/child.ts";
import { NAMED_CHILD, namedChild } from "../../tools/agent/named.ts";
import type { Frozen } from "../frozen.ts";
import { findIn } from "../roster.ts";

/**
 * A run's labels go by the packs that it began with, so it may be shown no word of any that has come since. It has
 * their agents and workflows as they were, and does without their skills.
 */
export function asAtStart(
  tools: Map<string, Tool>,
  frozen: Frozen,
  { packs }: LoadedConfig,
  runChild: RunChild,
): Map<string, Tool> {
  for (const [pack, { digest }] of packs) {
    if (frozen.packs?.[pack] === digest) continue;
    for (const [name, { identity }] of [...tools]) {
      const isChild = identity === NAMED_CHILD && name.startsWith(`${pack}.`);
      const entry = isChild && findIn(frozen, name);
      if (entry) tools.set(name, namedChild(name, entry, runChild));
      else if (isChild || name.startsWith(`skill.${pack}.`)) tools.delete(name);
    }
  }
  return tools;
}
