import { linkSync, mkdirSync, rmSync } from "node:fs";
import { attempt } from "../../core/errors.ts";
import type { Pace } from "../../core/pace.ts";
import { child, isWithin, lineage, parentOf } from "../../core/paths.ts";
import { makeWhiteout } from "../../sandbox/programs.ts";
import { type Kind, kindOf, type Tree } from "../tree.ts";
import type { View } from "../view.ts";
import type { Ground } from "./ground.ts";
import type { Watch } from "./watch.ts";

/** Whiteouts are hard links to one another, and ext4 allows 65,000 links to a file. */
const LINKS_TO_ONE = 60_000;

/**
 * The workspace itself, under whiteouts for what is hidden or removed, under the run's own files. Nothing is copied.
 * A bind over each hidden file would be simpler, but its directory could then not be moved.
 */
export class Layers implements Ground {
  readonly layers: readonly string[];
  readonly #view: View;
  readonly #watch: Watch;
  readonly #masks: Tree;
  readonly #whiteout: string;
  readonly #hidden = new Set<string>();
  #masked = new Set<string>();

  constructor(view: View, watch: Watch, masks: Tree) {
    this.#view = view;
    this.#watch = watch;
    this.#masks = masks;
    this.#whiteout = `${masks.root}.whiteout`;
    this.layers = [view.workspace.root, masks.root, view.stage.directory("files").root];
  }

  async refresh(paths: readonly string[], pace: Pace): Promise<void> {
    for (const path of paths) await this.#survey(path, pace);
    const all = new Set([...this.#hidden, ...this.#view.stage.bases.keys()]);
    const wanted = new Set([...all].filter((path) => !lineage(parentOf(path)).some((step) => all.has(step))));
    if ([...this.#masked].some((path) => !wanted.has(path))) {
      this.#masks.remove("");
      mkdirSync(this.#masks.root);
      this.#masked = new Set();
    }
    for (const path of wanted) {
      if (this.#masked.has(path)) continue;
      if (this.#masked.size % LINKS_TO_ONE === 0) {
        rmSync(this.#whiteout, { force: true });
        await makeWhiteout(this.#whiteout);
      }
      this.#masks.makeParents(path);
      linkSync(this.#whiteout, this.#masks.at(path));
      this.#masked.add(path);
      await pace();
    }
  }

  namesIn(directory: string): string[] | undefined {
    return this.#view.find(directory)?.stats.isDirectory() ? [...this.#view.list(directory).keys()] : undefined;
  }

  /** Finds what must be masked at and below a path. That includes a directory which cannot be looked into. */
  async #survey(start: string, pace: Pace): Promise<void> {
    const { workspace, hidden } = this.#view;
    for (const path of this.#hidden) if (isWithin(start, path)) this.#hidden.delete(path);
    const stats = workspace.find(start);
    if (!stats) return;
    const directories: string[] = [];
    const visit = (path: string, kind: Kind): void => {
      if (kind === "other" || hidden.hasEntry(path, kind === "directory")) this.#hidden.add(path);
      else if (kind === "directory") directories.push(path);
    };
    visit(start, kindOf(stats));
    for (const directory of directories) {
      this.#watch.add(directory);
      const entries = attempt(() => workspace.list(directory));
      if (!entries) this.#hidden.add(directory);
      for (const [name, kind] of entries ?? []) visit(child(directory, name), kind);
      await pace();
    }
  }
}
