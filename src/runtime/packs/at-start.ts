/** A run goes by the packs that it began with, which may since have been updated, or lost their vouch. */

import type { Declares } from "../../config/inputs.ts";
import type { LoadedConfig } from "../../config/load.ts";
import { CordonError } from "../../core/errors.ts";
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

/** What a run keeps of the packs, if there are any. */
export function frozenPacks({ packs }: LoadedConfig): Pick<Frozen, "packs" | "vouchedPacks"> {
  if (packs.size === 0) return {};
  return {
    packs: Object.fromEntries([...packs].map(([name, { digest }]) => [name, digest])),
    vouchedPacks: [...packs].filter(([, { isVouched }]) => isVouched).map(([name]) => name),
  };
}

/**
 * A run that took a pack's words for the operator's cannot be labelled afresh, so it stops when the vouch for those
 * very words is withdrawn. An update drops the vouch too, but says nothing against the version before.
 */
export function requireStillVouched(frozen: Frozen, { packs, config }: LoadedConfig): void {
  for (const name of frozen.vouchedPacks ?? []) {
    const pack = packs.get(name);
    if (!pack || pack.isVouched || pack.digest !== frozen.packs?.[name]) continue;
    const reached = Object.keys({ ...frozen.agents, ...frozen.workflows });
    if (!reached.some((entry) => (findIn(config, entry) as Declares | undefined)?.unvouched?.includes(name))) continue;
    const problem = `That run began while you vouched for the pack "${name}", and takes its text for your own.`;
    throw new CordonError("conflict", `${problem} Cancel the run, or put packs.${name}.vouch back.`);
  }
}
