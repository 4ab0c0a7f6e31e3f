/** What a run has changed, as it lies on disk. This is a stored format. */
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt, CordonError, messageOf } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { pacer } from "../core/pace.ts";
import { child, lineage, parentOf } from "../core/paths.ts";
import { loadJson, saveJson, sync } from "./durable.ts";
import { Tree } from "./tree.ts";

const FORMAT = 1;

/** What the next run of a conversation gets. */
const PASSED_ON = ["files", "stage.json", "copy", "home", "skills"];

interface Saved {
  format: number;
  bases: [string, string][];
  /** The call whose changes were the last to be taken in. */
  key?: string;
  /** What is left to do of that: remove these from `files`, then move that directory's contents in. */
  pending?: { remove: string[]; from: string };
}

export interface Commit {
  key: string;
  /** From `newTree`. What is in it goes over what is there. */
  incoming: Tree;
  /** Includes whatever `incoming` replaces. */
  remove: readonly string[];
  bases: ReadonlyMap<string, string>;
}

export class Stage {
  /** The view's own directory. It is made when first needed. */
  readonly tree: Tree;
  /** All that the run has written, as plain files. */
  readonly files: Tree;
  /** Each entry of the workspace that the run has removed or replaced, with its signature at that moment. */
  readonly bases: Map<string, string>;
  #last: Pick<Saved, "key" | "pending">;

  constructor(directory: string) {
    this.tree = new Tree(directory);
    this.files = new Tree(join(directory, "files"));
    const { format = FORMAT, bases, key, pending } = loadJson<Saved>(join(directory, "stage.json")) ?? {};
    if (format > FORMAT)
      throw new CordonError("store", `${directory} has format ${format}. Upgrade Cordon to open it.`);
    this.bases = new Map(bases);
    this.#last = { key, pending };
  }

  get isEmpty(): boolean {
    return this.#last.key === undefined;
  }

  /** The call whose changes were the last to be taken in. */
  get key(): string | undefined {
    return this.#last.key;
  }

  /** Moves another view's changes here, and leaves it what its own diff and undo need. It is safe to do again. */
  static takeOver(from: string, to: string): void {
    const parts = PASSED_ON.filter((name) => existsSync(join(from, name)));
    if (parts.length === 0) return;
    mkdirSync(to, { recursive: true, mode: 0o700 });
    for (const name of parts) renameSync(join(from, name), join(to, name));
    for (const directory of [to, from, dirname(to)]) sync(directory);
  }

  /** Lets the workspace show through again at these paths, which now hold what the run had staged there. */
  forget(paths: readonly string[]): void {
    const all = [...new Set(paths.flatMap(lineage))].sort().reverse();
    for (const path of all) this.bases.delete(path);
    this.#save(this.#last);
    for (const path of all) {
      const isInUse = this.files.find(path)?.isDirectory() && this.files.list(path).size > 0;
      if (!isInUse && this.files.find(path)) this.files.remove(path);
    }
  }

  /** Drops every change. What was proposed stays, for its diff. */
  discard(): void {
    for (const name of PASSED_ON) this.tree.remove(name);
  }

  /** Whether this call's changes are in already, so that making it again would make them twice. */
  has(key: string): boolean {
    return this.#last.key === key;
  }

  /** A directory of the view's own, made if need be. */
  directory(name: string): Tree {
    const path = join(this.tree.root, name);
    try {
      if (mkdirSync(this.tree.root, { recursive: true, mode: 0o700 })) sync(dirname(this.tree.root));
      mkdirSync(path, { recursive: true });
    } catch (error) {
      throw new CordonError(
        "store",
        `Cannot keep a staged view: ${messageOf(error)}. Set CORDON_VIEWS to a directory.`,
      );
    }
    return new Tree(path);
  }

  newTree(): Tree {
    return this.directory(newId("incoming"));
  }

  /** Removes what earlier drivers were in the middle of; with `isOver`, also what only further commands would need. */
  sweep(isOver = false): void {
    if (!this.tree.stat("")) return;
    for (const name of this.tree.list("").keys()) {
      const isSpare = /^(scratch|incoming)_/.test(name) || (isOver && ["copy", "home", "skills"].includes(name));
      if (isSpare && name !== this.#last.pending?.from) attempt(() => this.tree.remove(name));
    }
    if (isOver && this.isEmpty) attempt(() => this.tree.remove(""));
  }

  /** All of it happens, or none: once it is saved, `finish` completes it after any crash. */
  async commit({ key, incoming, remove, bases }: Commit): Promise<void> {
    this.directory("files");
    const pending = {
      remove: remove.filter((path) => this.files.find(path)),
      from: incoming.root.slice(this.tree.root.length + 1),
    };
    this.#save({ key, pending }, bases);
    await this.finish();
  }

  async finish(): Promise<void> {
    const { key, pending } = this.#last;
    if (!pending || !this.tree.stat(pending.from)) return;
    const [pace, incoming] = [pacer(), new Tree(join(this.tree.root, pending.from))];
    if (pending.remove.length > 0) {
      for (const path of pending.remove) this.files.remove(path);
      for (const directory of new Set(pending.remove.map(parentOf))) {
        if (this.files.find(directory)?.isDirectory()) sync(this.files.at(directory));
      }
      // Done a second time, the removals would take what has been moved in since.
      this.#save({ key, pending: { ...pending, remove: [] } });
    }
    const merged = [""];
    for (const directory of merged) {
      for (const [name, kind] of incoming.list(directory)) {
        const path = child(directory, name);
        if (kind !== "directory") renameSync(incoming.at(path), this.files.at(path));
        // Moved whole, a directory would bring along an overlay's mark that hides whatever the user later puts there.
        else if (!this.files.stat(path)) mkdirSync(this.files.at(path), { mode: incoming.stat(path)?.mode });
        if (kind === "directory") merged.push(path);
        await pace();
      }
      sync(this.files.at(directory));
    }
    this.tree.remove(pending.from);
  }

  #save(last: Pick<Saved, "key" | "pending">, more: Commit["bases"] = new Map()): void {
    const saved: Saved = { format: FORMAT, bases: [...this.bases, ...more], ...last };
    saveJson(join(this.tree.root, "stage.json"), saved);
    for (const [path, signature] of more) this.bases.set(path, signature);
    this.#last = last;
  }
}
