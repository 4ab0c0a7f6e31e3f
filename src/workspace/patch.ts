/** Changes in the format of `git diff --binary`. Text here is Latin-1, one character for each byte, so none is lost. */
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { type StructuredPatchHunk, structuredPatch } from "diff";
import type { Change, Entry } from "../core/change.ts";
import type { Contents } from "./blobs.ts";
import { bytesOf } from "./names.ts";

type Leaf = Exclude<Entry, { kind: "directory" }>;

export interface FilePatch {
  path: string;
  header: string[];
  /** Hunks; or, for a binary file, nothing. */
  lines?: string[];
  /** The binary form, made only when it is wanted. */
  binary(): string[];
}

const DIFF_TIMEOUT_MS = 2000;
const BASE85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/** By new path, the old path of each file that was moved and not otherwise changed. */
export function renames(changes: readonly Change[]): Map<string, string> {
  const keyOf = (only?: Entry, other?: Entry): string =>
    only?.kind === "file" && only.size > 0 && !other ? `${only.digest} ${only.mode}` : "";
  const removed = new Map(changes.map(({ path, before, after }) => [keyOf(before, after), path]));
  const found = new Map<string, string>();
  for (const { path, before, after } of changes) {
    const key = keyOf(after, before);
    const from = key && removed.get(key);
    if (from && removed.delete(key)) found.set(path, from);
  }
  return found;
}

/** Git has no form for an empty directory, nor for any part of a mode but whether a file is executable. */
export function* filePatches(changes: readonly Change[], blobs: Contents): Generator<FilePatch> {
  const moved = renames(changes);
  const movedAway = new Set(moved.values());
  const leaf = (entry?: Entry): Leaf | undefined => (entry?.kind === "directory" ? undefined : entry);
  for (const change of changes) {
    const [path, before, after, from] = [change.path, leaf(change.before), leaf(change.after), moved.get(change.path)];
    if (from !== undefined) {
      const header = [
        start(from, path),
        "similarity index 100%",
        `rename from ${named(from)}`,
        `rename to ${named(path)}`,
      ];
      yield { path, header, lines: [], binary: () => [] };
    } else if (before && after && before.kind !== after.kind) {
      yield* [filePatch(path, before, undefined, blobs), filePatch(path, undefined, after, blobs)];
    } else if (!movedAway.has(path) && idOf(before) !== idOf(after)) yield filePatch(path, before, after, blobs);
  }
}

export function toPatch(changes: readonly Change[], blobs: Contents): Buffer {
  const parts = [...filePatches(changes, blobs)].map(({ header, lines, binary }) => [
    ...header,
    ...(lines ?? binary()),
    "",
  ]);
  return Buffer.concat(parts.map((lines) => Buffer.from(lines.join("\n"), "latin1")));
}

function filePatch(path: string, before: Leaf | undefined, after: Leaf | undefined, blobs: Contents): FilePatch {
  const read = (entry?: Leaf): Buffer => (entry?.kind === "file" ? blobs.read(entry) : bytesOf(entry?.target ?? ""));
  const [old, now] = [read(before), read(after)];
  const header = [start(path, path)];
  if (!before) header.push(`new file mode ${modeOf(after)}`);
  else if (!after) header.push(`deleted file mode ${modeOf(before)}`);
  else if (modeOf(before) !== modeOf(after)) header.push(`old mode ${modeOf(before)}`, `new mode ${modeOf(after)}`);
  const binary = (): string[] => [
    `index ${objectId(before && old)}..${objectId(after && now)}`,
    "GIT binary patch",
    ...literal(now),
    ...literal(old),
  ];
  if (old.equals(now)) return { path, header, lines: [], binary };
  if (old.includes(0) || now.includes(0)) return { path, header, binary };
  const side = (entry: Leaf | undefined, prefix: string): string =>
    entry ? named(prefix + path).replace(/^[^"].* .*/, "$&\t") : "/dev/null";
  header.push(`--- ${side(before, "a/")}`, `+++ ${side(after, "b/")}`);
  return { path, header, lines: hunks(old.toString("latin1"), now.toString("latin1")), binary };
}

function hunks(old: string, now: string): string[] {
  const options = { context: 3, timeout: DIFF_TIMEOUT_MS };
  // Finding the shortest difference between two unlike texts can take minutes. All out and all in is as true.
  const shortest = old && now ? structuredPatch("", "", old, now, "", "", options)?.hunks : undefined;
  const range = (first: number, count: number): string => `${count === 0 ? first - 1 : first},${count}`;
  return (shortest ?? [replacement(old, now)]).flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines,
  ]);
}

function replacement(old: string, now: string): StructuredPatchHunk {
  const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const marked = (mark: string, lines: string[]): string[] =>
    lines.flatMap((line) =>
      line.endsWith("\n") ? [mark + line.slice(0, -1)] : [mark + line, "\\ No newline at end of file"],
    );
  const [before, after] = [linesOf(old), linesOf(now)];
  const lines = [...marked("-", before), ...marked("+", after)];
  return { oldStart: 1, oldLines: before.length, newStart: 1, newLines: after.length, lines };
}

/** Git's binary form: deflated, then in base 85, in lines of 52 bytes that each start with a letter for their size. */
function literal(content: Buffer): string[] {
  const packed = deflateSync(content);
  const lines = [`literal ${content.length}`];
  for (let at = 0; at < packed.length; at += 52) {
    const size = Math.min(52, packed.length - at);
    const row = Buffer.concat([packed.subarray(at, at + size)], Math.ceil(size / 4) * 4);
    let line = BASE85.charAt(9 + size);
    for (let i = 0; i < row.length; i += 4) {
      for (const power of [4, 3, 2, 1, 0]) line += BASE85.charAt(Math.floor(row.readUInt32BE(i) / 85 ** power) % 85);
    }
    lines.push(line);
  }
  return [...lines, ""];
}

function objectId(content: Buffer | undefined): string {
  return content ? createHash("sha1").update(`blob ${content.length}\0`).update(content).digest("hex") : "0".repeat(40);
}

function idOf(entry?: Leaf): string | undefined {
  return entry && `${modeOf(entry)} ${entry.kind === "file" ? entry.digest : entry.target}`;
}

function modeOf(entry?: Leaf): string {
  return entry?.kind !== "file" ? "120000" : entry.mode & 0o100 ? "100755" : "100644";
}

function start(from: string, to: string): string {
  return `diff --git ${named(`a/${from}`)} ${named(`b/${to}`)}`;
}

/** Quoted as in C where it holds anything but plain ASCII. */
function named(path: string): string {
  const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const escaped = bytesOf(path)
    .toString("latin1")
    .replace(/[^ !#-[\]-~]/g, octal);
  return escaped === path ? path : `"${escaped}"`;
}
