import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { attempt, CordonError, codeOf, messageOf } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { masterKeyFile, writeKeyFile } from "../secrets/master-key.ts";
import type { Store } from "../store/store.ts";
import type { Verification } from "../store/verify.ts";
import { sync } from "../workspace/durable.ts";
import { localUser } from "./environment.ts";
import { isAbsent } from "./process-identity.ts";

export interface Backup extends Verification {
  path: string;
  with_key: boolean;
}

const DRAFT = /^\.cordon-partial-(\d+)_[\da-f]{20}$/;

/** Makes `path` a home with a copy of the store. It is built under another name, and renamed once it is whole. */
export async function backUp(store: Store, path: string, withKey: boolean): Promise<Backup> {
  store.requireFile();
  const taken = new CordonError("conflict", `${path} exists already. Name a directory that is new or empty.`);
  if (fs.existsSync(path) && attempt(() => fs.readdirSync(path))?.length !== 0) throw taken;
  const draft = draftIn(dirname(path));
  try {
    fs.mkdirSync(dirname(path), { recursive: true });
    removeDeadDrafts(dirname(path));
    fs.mkdirSync(draft, { mode: 0o700 });
    const { verification, master } = await store.copyTo(draft);
    if (withKey) writeKeyFile(masterKeyFile(draft, {}), master.key);
    for (const name of [...fs.readdirSync(draft), ""]) sync(join(draft, name));
    // A directory can be renamed over nothing but an empty one, so of two backups to one path, one fails.
    fs.renameSync(draft, path);
    sync(dirname(path));
    // A home's chain that is damaged takes no event, and is worth a copy all the same.
    if (verification.ok) await store.record({ type: "home.backed-up", path, withKey, by: localUser() });
    return { path, with_key: withKey, ...verification };
  } catch (error) {
    attempt(() => fs.rmSync(draft, { recursive: true, force: true }));
    if (error instanceof CordonError) throw error;
    if (codeOf(error) === "ENOTEMPTY") throw taken;
    throw new CordonError(
      "store",
      `Cannot back up to ${path}: ${messageOf(error)}. Its parent must be a directory that you can write to.`,
    );
  }
}

function draftIn(directory: string): string {
  return join(directory, newId(`.cordon-partial-${process.pid}`));
}

/** Each is renamed first, so that if its process does live, on another machine, it fails and publishes nothing. */
function removeDeadDrafts(directory: string): void {
  for (const name of fs.readdirSync(directory)) {
    const pid = DRAFT.exec(name)?.[1];
    if (!pid || !isAbsent(Number(pid))) continue;
    attempt(() => {
      const mine = draftIn(directory);
      fs.renameSync(join(directory, name), mine);
      fs.rmSync(mine, { recursive: true });
    });
  }
}
