import type { Stats } from "node:fs";
import { devNull } from "node:os";
import { relative, resolve, sep } from "node:path";
import { attempt } from "../core/errors.ts";
import { type Pace, pacer } from "../core/pace.ts";
import { child, isInside, lineage, parentOf } from "../core/paths.ts";
import { sync } from "./durable.ts";
import { Hidden } from "./hidden.ts";
import { Stage } from "./stage.ts";
import { isTooDeep, type Kind, kindOf, realOrSame, signatureOf, Tree } from "./tree.ts";

export interface ViewOptions {
  workspace: string;
  /** Where its changes are kept. */
  directory: string;
  /** Lists written as in .gitignore, and absolute paths. */
  hide: { lists: readonly (readonly string[])[]; paths: readonly string[] };
  /** When the run began. A file that has changed since then may not be the one that the model saw. */
  since: number;
  /** The id of the conversation through whose runs the view passes, if it does. */
  conversation?: string;
  /** Throws if the directory is no longer the one in which the changes so far were kept. */
  requireIntact?(): void;
}

export interface Found {
  tree: Tree;
  stats: Stats;
}

export interface Edit {
  /** The idempotency key of the call. */
  key: string;
  /** From `stage.newTree`. */
  incoming?: Tree;
  remove?: readonly string[];
  /** It was made from the files as they are at this moment, so it loses nothing that the user has done to them. */
  isFresh?: boolean;
  /** By the files' lengths, since a sparse file takes its full length once it is copied. */
  maxBytes?: number;
}

const MAX_LINKS = 40;

/** In place of a signature: the run may have replaced this file without having seen the user's change to it. */
const STALE = "stale";
/** After a signature: the user's change is kept so far, but the model may still remember the file without it. */
const NEWER = " newer";

/** The workspace as one run sees it: without its hidden files, and with that run's changes on top. */
export class View {
  readonly workspace: Tree;
  readonly hidden: Hidden;
  readonly stage: Stage;
  readonly conversation: string | undefined;
  /** Hears the outermost paths of each edit. */
  onEdit: (paths: readonly string[]) => void = () => undefined;
  readonly #options: ViewOptions;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(options: ViewOptions) {
    const { workspace, directory, hide } = options;
    this.#options = options;
    this.conversation = options.conversation;
    this.workspace = new Tree(realOrSame(workspace));
    this.hidden = new Hidden(this.workspace.root, hide.lists, hide.paths);
    this.stage = new Stage(directory);
  }

  /** A directory as it is on disk, without its hidden files. It is only for reading. */
  static plain(workspace: string, hide: ViewOptions["hide"]): View {
    return new View({ workspace, hide, directory: devNull, since: 0 });
  }

  /** The same workspace, without the run's changes. */
  plain(): View {
    return View.plain(this.#options.workspace, this.#options.hide);
  }

  /** Work takes turns, so that none of it meets a sandbox that is still alive, or half of an edit. */
  exclusive<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.#queue
      .then(() => {
        if (!this.stage.isEmpty) this.#options.requireIntact?.();
        return this.stage.finish();
      })
      .then(work);
    this.#queue = result.catch(() => undefined);
    return result;
  }

  /** What is at a path. No link is followed. */
  find(path: string): Found | undefined {
    const { files } = this.stage;
    const stats = path === "" ? undefined : files.find(path);
    if (stats) return { tree: files, stats };
    const isCovered = lineage(parentOf(path)).some((step) => files.stat(step)?.isDirectory() === false);
    return isCovered ? undefined : this.#findBelow(path);
  }

  /** A directory's entries, each with the tree that holds it. */
  list(directory: string): Map<string, { tree: Tree; kind: Kind }> {
    const { files } = this.stage;
    const entries = new Map<string, { tree: Tree; kind: Kind }>();
    for (const [name, kind] of this.#listBelow(directory)) entries.set(name, { tree: this.workspace, kind });
    if (files.find(directory)?.isDirectory()) {
      for (const [name, kind] of files.list(directory)) entries.set(name, { tree: files, kind });
    }
    return entries;
  }

  /**
   * The path that a model means, which need not exist. A link is followed only to what could have been asked for by
   * name. There is one refusal for everything, so that it tells nothing of what lies outside or is hidden.
   */
  resolve(asked: string, { followLast = true } = {}): string {
    let rest = this.#stepsTo(asked, "");
    let path = "";
    for (let links = 0; rest?.length && links < MAX_LINKS; ) {
      const next = child(path, rest.shift() as string);
      const found = this.find(next);
      const isDirectory = rest.length > 0 || (found?.stats ?? this.workspace.find(next))?.isDirectory();
      if (this.hidden.hasEntry(next, isDirectory ?? false)) throw unavailable(asked);
      if (found?.stats.isSymbolicLink() && (followLast || rest.length > 0)) {
        rest = this.#stepsTo(found.tree.linkTarget(next), path)?.concat(rest);
        [path, links] = ["", links + 1];
      } else path = next;
    }
    if (rest?.length !== 0 || this.hidden.hasEntry("", true)) throw unavailable(asked);
    return path;
  }

  /** Takes changes in. They are on disk when this resolves, unless it resolves to false: they were too large. */
  async edit({
    key,
    incoming = this.stage.newTree(),
    remove = [],
    isFresh = false,
    maxBytes = Infinity,
  }: Edit): Promise<boolean> {
    const pace = pacer();
    const { replaced, added, bytes } = await this.#admit(incoming, pace);
    if (bytes > maxBytes) {
      incoming.remove("");
      return false;
    }
    const gone = [...remove, ...replaced];
    const bases = new Map<string, string>();
    for (const path of isFresh ? [] : gone) if (this.stage.bases.get(path)?.endsWith(NEWER)) bases.set(path, STALE);
    const below = gone.filter((path) => this.#findBelow(path));
    for (const path of below) {
      const stats = this.workspace.stat(path);
      // Where the run has a file of its own, the user's came later, and is none of the run's business.
      if (!stats || this.stage.files.find(path)?.isDirectory() === false) continue;
      const isNewer = !stats.isDirectory() && stats.ctimeMs >= this.#options.since + 1;
      bases.set(path, isNewer && !isFresh ? STALE : signatureOf(stats) + (isNewer ? NEWER : ""));
      if (stats.isDirectory()) for (const name of this.#listBelow(path).keys()) below.push(child(path, name));
      await pace();
    }
    await this.stage.commit({ key, incoming, remove: gone, bases });
    this.onEdit([...gone, ...added]);
    return true;
  }

  /** Whether what the run has at a path was not made from what the workspace has there now. */
  isInConflict(path: string): boolean {
    const now = this.workspace.find(path);
    return (now && signatureOf(now)) !== this.stage.bases.get(path)?.replace(NEWER, "");
  }

  /** Makes what a sandbox left behind safe to keep, puts it on disk, and finds what it takes the place of. */
  async #admit(incoming: Tree, pace: Pace): Promise<{ replaced: string[]; added: string[]; bytes: number }> {
    let bytes = 0;
    const [replaced, added, merged]: [string[], string[], Set<string>] = [[], [], new Set([""])];
    incoming.unlock("");
    for (const [path, kind] of incoming.walk("", (path) => !isTooDeep(path))) {
      if (kind === "other" || isTooDeep(path)) {
        incoming.remove(path);
        continue;
      }
      incoming.unlock(path);
      if (kind === "file") bytes += incoming.stat(path)?.size ?? 0;
      if (kind !== "link") sync(incoming.at(path));
      await pace();
      if (!merged.has(parentOf(path))) continue;
      const before = this.find(path)?.stats;
      if (before?.isDirectory() && kind === "directory") merged.add(path);
      else (before ? replaced : added).push(path);
    }
    sync(incoming.root);
    return { replaced, added, bytes };
  }

  #findBelow(path: string): Found | undefined {
    if (lineage(path).some((step) => this.stage.bases.has(step))) return undefined;
    const stats = this.workspace.find(path);
    const isSeen = stats && kindOf(stats) !== "other" && !this.hidden.has(path, stats.isDirectory());
    return isSeen ? { tree: this.workspace, stats } : undefined;
  }

  #listBelow(directory: string): Map<string, Kind> {
    const isThere = this.#findBelow(directory)?.stats.isDirectory();
    const entries = (isThere && attempt(() => this.workspace.list(directory))) || new Map<string, Kind>();
    for (const [name, kind] of entries) {
      const path = child(directory, name);
      const isUnseen =
        kind === "other" || this.stage.bases.has(path) || this.hidden.hasEntry(path, kind === "directory");
      if (isUnseen) entries.delete(name);
    }
    return entries;
  }

  #stepsTo(target: string, from: string): string[] | undefined {
    const absolute = resolve(this.workspace.root, `./${from}`, target);
    const root = [this.workspace.root, this.#options.workspace].find((spelling) => isInside(spelling, absolute));
    return root && !target.includes("\0") ? relative(root, absolute).split(sep).filter(Boolean) : undefined;
  }
}

export function unavailable(path: string): Error {
  return new Error(`${path} does not exist, is hidden, or is outside the workspace.`);
}
