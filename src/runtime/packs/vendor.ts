/** The copies in cordon.packs, and their pins in cordon.lock. */
import { existsSync, lstatSync, mkdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { EMPTY_LOCK, LOCK_FILE, type Lock, parseLock, showLock } from "../../config/lock.ts";
import { askedBy } from "../../config/packs/adopt.ts";
import { PACKS_FOLDER, type PackEntryInput } from "../../config/packs/entry.ts";
import type { PackFiles } from "../../config/packs/files.ts";
import { type Pack, parsePack } from "../../config/packs/manifest.ts";
import { MIB, readTextFile } from "../../config/text-file.ts";
import { attempt, CordonError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { replaceFile } from "../replace-file.ts";
import { builtinPack } from "./sources/builtin.ts";

/** Puts a pack that ships with Cordon in `directory`, and locks it. Gives its entry for `packs`, granted and vouched. */
export async function vendorBuiltin(directory: string, name: string): Promise<PackEntryInput> {
  const source = `builtin:${name}`;
  const pack = await parsePack(builtinPack(name), source);
  const path = join(directory, LOCK_FILE);
  const lock = existsSync(path) ? parseLock(path, readTextFile(path, 16 * MIB)) : EMPTY_LOCK;
  vendor(directory, name, pack.files);
  replaceFile(path, showLock(lockWith(lock, name, pack)));
  return { source, grant: askedBy(pack), vouch: pack.digest };
}

/** With no pack, the name is unpinned. */
export function lockWith(lock: Lock, name: string, pack: Pack | undefined): Lock {
  const others = Object.entries(lock.packs ?? {}).filter(([other]) => other !== name);
  const all = pack ? [...others, [name, { version: pack.version, digest: pack.digest }] as const] : others;
  return { ...lock, packs: all.length > 0 ? Object.fromEntries(all) : undefined };
}

/** The old copy goes only once the new one is whole. With no files, there is no new one. */
export function vendor(directory: string, name: string, files: PackFiles | undefined): void {
  const shelf = join(directory, PACKS_FOLDER);
  if (attempt(() => lstatSync(shelf).isDirectory()) === false) {
    throw new CordonError("config", `${shelf} is a link or a file. Move it away, since Cordon keeps packs there.`);
  }
  const folder = join(shelf, name);
  const draft = join(shelf, `.${newId("new")}`);
  try {
    for (const [path, bytes] of files ?? []) {
      mkdirSync(dirname(join(draft, path)), { recursive: true });
      writeFileSync(join(draft, path), bytes, { flag: "wx" });
    }
    rmSync(folder, { recursive: true, force: true });
    if (files) renameSync(draft, folder);
    else attempt(() => rmdirSync(shelf));
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
