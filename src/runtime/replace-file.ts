import { chmodSync, existsSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { newId } from "../core/ids.ts";

/** Whole or not at all. A file that exists keeps its mode, and a link to it stays a link. */
export function replaceFile(link: string, content: string | Buffer): void {
  const isNew = !existsSync(link);
  const path = isNew ? link : realpathSync(link);
  const draft = `${path}.${newId("new")}`;
  try {
    writeFileSync(draft, content, { flag: "wx", mode: isNew ? 0o666 : 0o600, flush: true });
    if (!isNew) chmodSync(draft, statSync(path).mode);
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}
