import { createHash, hash } from "node:crypto";
import * as fs from "node:fs";
import type { Entry } from "../core/change.ts";
import { CordonError } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { sync } from "./durable.ts";
import type { Stage } from "./stage.ts";
import { Tree } from "./tree.ts";

/** What is at a path now. Anything but a file, a link or a directory is an error. */
export function entryAt(tree: Tree, path: string): Entry | undefined {
  const stats = tree.find(path);
  if (!stats) return undefined;
  if (stats.isDirectory()) return { kind: "directory", mode: stats.mode & 0o7777 };
  if (stats.isSymbolicLink()) return { kind: "link", target: tree.linkTarget(path) };
  return tree.withFile(path, ({ fd, stats: { mode, size } }) => {
    const [sum, chunk] = [createHash("sha256"), Buffer.allocUnsafe(Math.min(size + 1, 2 ** 20))];
    for (let read = 1; read > 0; sum.update(chunk.subarray(0, read))) read = fs.readSync(fd, chunk);
    return { kind: "file", mode: mode & 0o7777, size, digest: sum.digest("hex") };
  });
}

export type Contents = Pick<Blobs, "read">;

/** Both sides of every proposed change, by digest. So a diff stays as it was shown, and can be undone without git. */
export class Blobs {
  readonly #stage: Stage;
  readonly #tree: Tree;

  constructor(stage: Stage) {
    this.#stage = stage;
    this.#tree = new Tree(`${stage.tree.root}/blobs`);
  }

  keep(from: Tree, path: string, entry: Entry | undefined): void {
    if (entry?.kind !== "file" || this.#tree.stat(entry.digest)) return;
    const [tree, draft] = [this.#stage.directory("blobs"), newId("draft")];
    from.withFile(path, ({ place }) => fs.copyFileSync(place, tree.at(draft), fs.constants.COPYFILE_FICLONE));
    fs.chmodSync(tree.at(draft), 0o600);
    const copied = entryAt(tree, draft);
    if (copied?.kind !== "file" || copied.digest !== entry.digest) {
      throw new CordonError("conflict", `${path} changed while it was being read.`);
    }
    sync(tree.at(draft));
    fs.renameSync(tree.at(draft), tree.at(entry.digest));
  }

  /** Puts on disk the names of all that has been kept. */
  sync(): void {
    if (this.#tree.stat("")) for (const tree of [this.#tree, this.#stage.tree]) sync(tree.root);
  }

  read({ digest }: { digest: string }): Buffer {
    const bytes = this.#tree.stat(digest) && fs.readFileSync(this.#tree.at(digest));
    if (bytes && hash("sha256", bytes) === digest) return bytes;
    throw new CordonError("store", `The staged view ${this.#stage.tree.root} has been removed or changed.`);
  }
}
