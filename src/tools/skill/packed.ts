/** A pack's skill. Its bytes are those that were checked against the lock when the configuration was loaded. */
import { z } from "zod";
import { refuse } from "../../config/document.ts";
import type { LockedSkill } from "../../config/lock.ts";
import type { Pack } from "../../config/packs/manifest.ts";
import { messageOf } from "../../core/errors.ts";
import { digestOf } from "../../core/json.ts";
import type { Tool } from "../../gate/tool.ts";
import type { View } from "../../workspace/view.ts";
import { viewTool } from "../fs/view-tool.ts";
import { keepCopy } from "./copies.ts";
import { digestsOf, type Files } from "./folder.ts";
import { descriptionOf } from "./format.ts";
import { pageOf, skillFile } from "./page.ts";
import { INSTRUCTIONS } from "./pinned.ts";

export interface PackedSkill {
  /** `PACK.NAME`. */
  name: string;
  locked: LockedSkill;
  tool(view: View): Tool;
}

export function skillsOf(as: string, { skills, document }: Pack, isVouched: boolean): Promise<PackedSkill[]> {
  const open = async ([own, files]: [string, Files]): Promise<PackedSkill> => {
    const description = await descriptionOf(files).catch((error: unknown) => {
      throw refuse(document, [{ path: ["skills", own], message: messageOf(error) }]);
    });
    const [name, locked] = [`${as}.${own}`, { description, files: digestsOf(files) }];
    const tool = (view: View): Tool =>
      viewTool(view, {
        name: `skill.${name}`,
        description,
        instructions: INSTRUCTIONS,
        identity: digestOf(locked),
        input: z.strictObject({ file: skillFile }),
        effect: "read",
        returns: isVouched ? [] : ["untrusted"],
        run: ({ file }) => pageOf(files, file, () => keepCopy(view, name, locked, name, files)),
      });
    return { name, locked, tool };
  };
  return Promise.all(Object.entries(skills).map(open));
}
