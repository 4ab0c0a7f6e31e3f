import { refuse } from "../../config/document.ts";
import type { LoadedConfig } from "../../config/load.ts";
import { type PackedSkill, skillsOf } from "../../tools/skill/packed.ts";

/** Gives the packs' skills. Signatures are checked each time, since a lock may come from a stranger too. */
export async function openPacks({ packs, config, document }: LoadedConfig): Promise<PackedSkill[]> {
  const skills: PackedSkill[] = [];
  for (const [name, pack] of packs) {
    const publisher = config.packs[name]?.publisher;
    const fault = publisher && (await (await import("./signature.ts")).signatureFault(pack, publisher));
    if (fault) throw refuse(document, [{ path: ["packs", name, "publisher"], message: `the pack ${fault}.` }]);
    skills.push(...(await skillsOf(name, pack, pack.isVouched)));
  }
  return skills;
}
