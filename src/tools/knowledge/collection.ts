/** A folder's text files, cut into passages. It is read when a run first asks, and nothing of it is stored. */
import { readFileSync } from "node:fs";
import { join, posix, relative } from "node:path";
import type { CollectionConfig } from "../../config/memory.ts";
import { attempt } from "../../core/errors.ts";
import { pacer } from "../../core/pace.ts";
import { isInside, nameOf } from "../../core/paths.ts";
import { cardOf, type Page } from "../../core/search/cards.ts";
import { Ranking } from "../../core/search/ranking.ts";
import { termsOf } from "../../core/search/terms.ts";
import { showSize } from "../../core/size.ts";
import { Hidden } from "../../workspace/hidden.ts";
import { realOrSame, Tree } from "../../workspace/tree.ts";
import type { ToolServices } from "../builtins.ts";
import { textIn } from "../skill/folder.ts";
import { type Passage, passagesOf } from "./passages.ts";

const MAX_FILE_BYTES = 4 * 2 ** 20;
const MAX_BYTES = 64 * 2 ** 20;
const MAX_FILES = 20_000;
const MAX_NAMED = 10;

export class Collection {
  readonly #passages: Passage[] = [];
  readonly #cards: Page[] = [];
  /** By path, in Unicode's composed form, which is how a model writes one. */
  readonly #documents = new Map<string, Passage[]>();
  /** By path: why it is not in the collection. */
  readonly #unread = new Map<string, string>();

  static async read(entry: CollectionConfig, services: ToolServices, signal: AbortSignal): Promise<Collection> {
    const [collection, tree, pace] = [new Collection(), new Tree(realOrSame(entry.path)), pacer(signal)];
    const isShown = shownIn(tree.root, entry, services);
    const known = new Map<string, number>();
    let [files, length] = [0, 0];
    const enter = (directory: string): boolean => isShown(directory, true) && collection.#canList(tree, directory);
    for (const [path, kind] of tree.walk("", enter)) {
      await pace();
      if (kind !== "file" || !isShown(path, false)) continue;
      const read = textAt(tree, path);
      length += "text" in read ? read.text.length : 0;
      if (++files > MAX_FILES || length > MAX_BYTES) {
        const limit = `${MAX_FILES} files, with ${showSize(MAX_BYTES)} of text`;
        throw new Error(`A collection has at most ${limit}. Give it a smaller \`path\`, or \`hide\` some of it.`);
      }
      if ("why" in read) {
        collection.#unread.set(path.normalize(), read.why);
        continue;
      }
      // Only redacted text is ever matched, or a search could confirm a guess at a secret.
      const passages = [...passagesOf(path, services.redactor.text(read.text))];
      collection.#documents.set(path.normalize(), passages);
      for (const passage of passages) {
        collection.#cards.push(cardOf(collection.#passages.length, termsOf(`${path} ${passage.text}`, known)));
        collection.#passages.push(passage);
        await pace();
      }
    }
    return collection;
  }

  search(text: string, limit: number): Passage[] {
    const ranking = new Ranking({ text, limit });
    for (const card of this.#cards) ranking.add(card);
    return ranking.best().map((number) => this.#passages[number] as Passage);
  }

  /** The passage in which this line starts, and those after it. */
  from(asked: string, line: number): Passage[] {
    const path = posix.normalize(asked).normalize();
    const own = this.#documents.get(path);
    if (!own) throw new Error(`${asked} ${this.#unread.get(path) ?? "is not in this collection"}.`);
    return own.filter((passage) => passage.line + passage.text.split("\n").length > line);
  }

  /** So that finding nothing is not taken to mean that the folder has nothing. */
  leftOut(): string[] | undefined {
    const named = [...this.#unread].slice(0, MAX_NAMED).map(([path, why]) => `${path} ${why}`);
    const more = this.#unread.size - named.length;
    return named.length > 0 ? [...named, ...(more > 0 ? [`and ${more} more`] : [])] : undefined;
  }

  #canList(tree: Tree, directory: string): boolean {
    if (attempt(() => tree.list(directory))) return true;
    this.#unread.set(directory.normalize(), "cannot be read");
    return false;
  }
}

/** What the workspace hides stays hidden, by whichever way it is reached. */
export function shownIn(
  root: string,
  { hide }: Pick<CollectionConfig, "hide">,
  { hidden: paths, view }: Pick<ToolServices, "hidden" | "view">,
): (path: string, isDirectory: boolean) => boolean {
  const [hidden, workspace] = [new Hidden(root, [hide], paths), view.workspace.root];
  return (path, isDirectory) => {
    if (/^(\.|node_modules$)/.test(nameOf(path)) || hidden.hasEntry(path, isDirectory)) return false;
    const absolute = join(root, path);
    return !isInside(workspace, absolute) || !view.hidden.has(relative(workspace, absolute), isDirectory);
  };
}

function textAt(tree: Tree, path: string): { text: string } | { why: string } {
  const bytes = attempt(() => tree.withFile(path, ({ fd, stats }) => stats.size <= MAX_FILE_BYTES && readFileSync(fd)));
  if (!bytes) return { why: bytes === false ? `is larger than ${showSize(MAX_FILE_BYTES)}` : "cannot be read" };
  const text = textIn(bytes);
  return text === undefined || text.startsWith("%PDF-") ? { why: "is not UTF-8 text" } : { text };
}
