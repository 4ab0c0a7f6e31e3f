/** A skill's files, read once and whole, so that the bytes which were checked are the bytes which are used. */
import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { attempt } from "../../core/errors.ts";
import { child } from "../../core/paths.ts";
import { showSize } from "../../core/size.ts";
import { isTooDeep } from "../../workspace/tree.ts";
import { unavailable, type View } from "../../workspace/view.ts";
import { readFile, textOf } from "../fs/view-tool.ts";

/** By path from the folder, in order. */
export type Files = ReadonlyMap<string, Buffer>;
export type Digests = Readonly<Record<string, string>>;

const MAX_ENTRIES = 1000;
const MAX_BYTES = 16 * 2 ** 20;

/** What other programs leave in a folder. */
const LITTER = [".git", "__pycache__", ".DS_Store"];

/** Reads folders by a view's rules: no hidden file, and no link that leads out. All that it reads shares one bound. */
export class FolderReader {
  readonly #view: View;
  #entries = 10 * MAX_ENTRIES;
  #bytes = 4 * MAX_BYTES;

  constructor(view: View) {
    this.#view = view;
  }

  read(folder: string): Files {
    const found = this.#list(folder);
    const bytes = found.reduce((sum, { size }) => sum + size, 0);
    if (bytes > MAX_BYTES) throw new Error(`It is larger than the limit of ${showSize(MAX_BYTES)}.`);
    if (bytes > this.#bytes) throw tooMuchInAll();
    this.#bytes -= bytes;
    found.sort((a, b) => (a.name < b.name ? -1 : 1));
    return new Map(found.map(({ name, path }) => [name, readFile(this.#view, path, name)]));
  }

  #list(folder: string): { name: string; path: string; size: number }[] {
    const view = this.#view;
    const [files, directories] = [[] as { name: string; path: string; size: number }[], [{ name: "", path: folder }]];
    for (const directory of directories) {
      for (const [entry, { kind }] of view.list(directory.path)) {
        if (LITTER.includes(entry)) continue;
        if (files.length + directories.length > MAX_ENTRIES) {
          throw new Error(`It has more than the limit of ${MAX_ENTRIES} files and folders.`);
        }
        if (this.#entries-- <= 0) throw tooMuchInAll();
        const [name, at] = [child(directory.name, entry), child(directory.path, entry)];
        const path = kind === "link" ? followed(view, at, name) : at;
        if (isTooDeep(name)) throw new Error("Its folders nest too deeply. Does a link go round in a circle?");
        const stats = view.find(path)?.stats;
        if (!stats) throw unavailable(name);
        if (stats.isDirectory()) directories.push({ name, path });
        else files.push({ name, path, size: stats.size });
      }
    }
    return files;
  }
}

/** Where `path` leads, which is something that exists. */
export function followed(view: View, path: string, name: string = path): string {
  const target = attempt(() => view.resolve(path));
  if (target !== undefined && view.find(target)) return target;
  throw new Error(`${name} is a link to something that is missing, hidden or outside ${view.workspace.root}.`);
}

function tooMuchInAll(): Error {
  const limit = `${10 * MAX_ENTRIES} files and ${showSize(4 * MAX_BYTES)}`;
  return new Error(`With the skills before it, it is over the limit of ${limit}.`);
}

export function digestsOf(files: Files): Digests {
  return Object.fromEntries([...files].map(([name, bytes]) => [name, `sha256-${hash("sha256", bytes, "base64")}`]));
}

/** A line for each file that is new, gone or different. */
export function differences(before: Digests, now: Digests): string[] {
  return Object.keys({ ...before, ...now }).flatMap((name) => {
    const mark = !Object.hasOwn(before, name) ? "+" : Object.hasOwn(now, name) ? "~" : "-";
    return before[name] === now[name] ? [] : [`${mark} ${name}`];
  });
}

/** Without its byte order mark, and with `\n` line ends. Gives nothing unless it is UTF-8 text. */
export function textIn(bytes: Buffer): string | undefined {
  return isUtf8(bytes) ? textOf(bytes)?.replace(/\r\n?/g, "\n") : undefined;
}

/** The text of a file of instructions. */
export function instructionsIn(name: string, bytes: Buffer, maxBytes: number): string {
  if (bytes.length > maxBytes) throw new Error(`${name} is larger than the limit of ${showSize(maxBytes)}.`);
  const text = textIn(bytes);
  if (text === undefined) throw new Error(`${name} is not UTF-8 text. Save it as UTF-8.`);
  return text;
}
