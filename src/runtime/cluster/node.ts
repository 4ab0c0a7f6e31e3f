import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { attempt } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";

const NAME_FILE = "node";

export function isNode(views: string): boolean {
  return existsSync(join(views, NAME_FILE));
}

/** A node is a directory of staged views. Its name is kept in there, so that the two are lost together or not at all. */
export function nodeAt(views: string): string {
  const file = join(views, NAME_FILE);
  if (!existsSync(file)) {
    const draft = join(views, newId(".node"));
    mkdirSync(views, { recursive: true, mode: 0o700 });
    writeFileSync(draft, `${hostname().replace(/[^\w.-]/g, "_")}-${draft.slice(-8)}\n`, { flush: true });
    // Of several processes that start at once, the first names it.
    attempt(() => linkSync(draft, file));
    rmSync(draft);
  }
  return readFileSync(file, "utf8").trim();
}
