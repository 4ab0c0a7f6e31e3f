/**
 * What a sandbox sees of a skill is a copy of the bytes that were checked when it was loaded. Copies are kept by the
 * digest of what vouched for them, so one that has since been unpinned is no longer mounted.
 */
import { chmodSync, renameSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { OF_WORKSPACE } from "../../config/skills.ts";
import { digestOf } from "../../core/json.ts";
import { lineage, parentOf } from "../../core/paths.ts";
import { type Bind, OWN_DIRECTORY } from "../../sandbox/backend.ts";
import type { View } from "../../workspace/view.ts";
import type { Files } from "./folder.ts";

const COPIES = "skills";
const MOUNTS = `${OWN_DIRECTORY}/skills`;

/** By the name after `skill.`: its entry in the lock, or the record of what the operator trusts in the workspace. */
export type Vouchers = Readonly<Record<string, unknown>>;

/** Resolves to where commands will find the copy. Call this inside `view.exclusive`. */
export async function keepCopy(
  view: View,
  tool: string,
  voucher: unknown,
  skill: string,
  files: Files,
): Promise<string> {
  const { stage } = view;
  const place = `${COPIES}/${digestOf([tool, voucher])}`;
  if (!stage.tree.find(`${place}/${skill}`)) {
    const draft = stage.newTree();
    for (const [name, bytes] of files) {
      draft.makeParents(name);
      await writeFile(draft.at(name), bytes, { flush: true });
      // The sandbox may be another user, and a script that came in an archive has often lost its mode.
      chmodSync(draft.at(name), 0o555);
      for (const directory of ["", ...lineage(parentOf(name))]) chmodSync(draft.at(directory), 0o755);
    }
    renameSync(draft.root, join(stage.directory(place).root, skill));
  }
  return mountPoint(tool, skill);
}

/** For each skill that this view's runs have loaded, and that is vouched for still. */
export async function skillMounts({ stage: { tree } }: View, vouchers: () => Promise<Vouchers>): Promise<Bind[]> {
  if (!tree.find(COPIES)) return [];
  return Object.entries(await vouchers()).flatMap(([tool, voucher]) => {
    const place = `${COPIES}/${digestOf([tool, voucher])}`;
    const skills = tree.find(place) ? [...tree.list(place).keys()] : [];
    return skills.map((skill) => ({ source: join(tree.root, place, skill), target: mountPoint(tool, skill) }));
  });
}

function mountPoint(tool: string, skill: string): string {
  return tool === OF_WORKSPACE ? `${MOUNTS}/${tool}/${skill}` : `${MOUNTS}/${skill}`;
}
