/** A pack's files, read once and whole, so that the bytes which were checked are the bytes which are used. */
import { hash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CordonError, codeOf, messageOf } from "../../core/errors.ts";
import { child, lineage, parentOf } from "../../core/paths.ts";
import { quoted, shorten, UNSEEN, visible } from "../../core/printable.ts";
import { MIB } from "../text-file.ts";

/** By path from the top of the pack. */
export type PackFiles = ReadonlyMap<string, Buffer>;

export const MANIFEST = "pack.yaml";
export const SIGNATURE = "pack.sig";

export const MAX_PACK_BYTES = 16 * MIB;
export const MAX_PACK_ENTRIES = 2000;
const MAX_DEPTH = 16;

/** A name that is no part of a pack. Git and npm each drop some of these, and `.env` should never be published. */
export function isLeftOut(name: string): boolean {
  return name.startsWith(".") || name === "node_modules" || name === "__pycache__";
}

/** The rules for what a pack may hold, whatever it comes in. */
export class Gatherer {
  readonly files = new Map<string, Buffer>();
  readonly #origin: string;
  /** Each path so far, as a file system that ignores case would have it. */
  readonly #taken = new Map<string, string>();
  #entries = 0;
  #bytes = 0;

  constructor(origin: string) {
    this.#origin = origin;
  }

  /** Throws unless a pack may have this, before any of it is read. */
  admit(path: string, kind: "file" | "folder" | "other", size: number): void {
    const refuse = (why: string): CordonError => this.refusal(`${shorten(quoted(path), 120)} ${why}`);
    const names = path.split("/");
    if (names.some((name) => ["", ".", ".."].includes(name))) throw refuse("leads out of the pack.");
    if (/[\\:]/.test(path) || path.search(UNSEEN) >= 0 || names.some((name) => Buffer.byteLength(name) > 200)) {
      throw refuse("is not a name that every system can show and store.");
    }
    if (kind === "other") throw refuse("is a link or a device. A pack holds only files and folders.");
    if (names.length > MAX_DEPTH) throw refuse(`is more than ${MAX_DEPTH} folders deep.`);
    const claims = [...lineage(parentOf(path)).map((folder) => `${folder}/`), kind === "file" ? path : `${path}/`];
    for (const claim of claims) {
      const key = claim.replace(/\/$/, "").normalize().toLowerCase();
      const earlier = this.#taken.get(key);
      if (earlier === claim && claim.endsWith("/")) continue;
      if (earlier !== undefined) throw refuse("is there twice, or differs from another name only in case.");
      this.#taken.set(key, claim);
      if (++this.#entries > MAX_PACK_ENTRIES) throw this.refusal(`it has over ${MAX_PACK_ENTRIES} files and folders.`);
    }
    this.#bytes += size;
    if (this.#bytes > MAX_PACK_BYTES) throw this.refusal(`it is larger than ${MAX_PACK_BYTES / MIB} MiB.`);
  }

  refusal(why: string): CordonError {
    return new CordonError("config", visible(`${this.#origin} cannot be used as a pack: ${why}`));
  }
}

export function readPackFolder(root: string): PackFiles {
  const gatherer = new Gatherer(root);
  const folders = [""];
  try {
    for (const folder of folders) {
      for (const name of readdirSync(join(root, folder)).filter((name) => !isLeftOut(name))) {
        const path = child(folder, name);
        const stats = lstatSync(join(root, path));
        const kind = stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other";
        gatherer.admit(path, kind, kind === "file" ? stats.size : 0);
        if (kind === "folder") folders.push(path);
        else gatherer.files.set(path, readFileSync(join(root, path)));
      }
    }
  } catch (error) {
    if (error instanceof CordonError) throw error;
    throw gatherer.refusal(codeOf(error) === "ENOENT" ? "there is no such folder." : messageOf(error));
  }
  return gatherer.files;
}

/** Of every name and every byte, but for the signature, which is over this. */
export function digestOfPack(files: PackFiles): string {
  const paths = [...files.keys()].filter((path) => path !== SIGNATURE).sort();
  const lines = paths.map((path) => `${hash("sha256", files.get(path) as Buffer)}  ${path}\n`);
  return `sha256-${hash("sha256", lines.join(""))}`;
}

export function filesBelow(files: PackFiles, folder: string): PackFiles {
  const prefix = folder === "" ? "" : `${folder}/`;
  const inside = [...files].filter(([path]) => path.startsWith(prefix)).sort(([a], [b]) => (a < b ? -1 : 1));
  return new Map(inside.map(([path, bytes]) => [path.slice(prefix.length), bytes]));
}
