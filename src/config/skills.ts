/** The `skills` section of cordon.yaml. */
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import type { Problem } from "./document.ts";
import type { Config } from "./schema.ts";

export const SKILL_FILE = "SKILL.md";
/** `skill.workspace` is the tool for what is found in the workspace. */
export const OF_WORKSPACE = "workspace";

/** Many scripts write their vowels as marks. No character may be one that is not drawn. */
const NAME = /^(?!.*\p{DI})[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]{0,63}$/u;

export const skillName = z.string().regex(NAME, "is not a valid name: use up to 64 letters, digits, _ and -.");

export const skills = z.record(skillName, z.string().min(1).describe("The folder that holds its SKILL.md."));

/** Makes its paths absolute, and says what is wrong with it. */
export function settleSkills(config: Config, resolve: (path: string) => string): Problem[] {
  return Object.entries(config.skills).flatMap(([name, given]): Problem[] => {
    const [path, folder] = [["skills", name], resolve(given)];
    config.skills[name] = folder;
    if (name === OF_WORKSPACE) {
      return [{ path, part: "key", message: `"${name}" stands for the workspace's own skills. Choose another name.` }];
    }
    if (basename(folder) === SKILL_FILE) return [{ path, message: `give the folder that holds this ${SKILL_FILE}.` }];
    return existsSync(join(folder, SKILL_FILE)) ? [] : [{ path, message: `there is no ${SKILL_FILE} in ${folder}.` }];
  });
}
