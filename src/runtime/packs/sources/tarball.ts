/** An archive is read in memory, and nothing of it is written until all of it has been admitted. */
import { gunzipSync } from "node:zlib";
import { Parser, type ReadEntry } from "tar";
import { Gatherer, isLeftOut, MAX_PACK_BYTES, type PackFiles } from "../../../config/packs/files.ts";
import { MIB } from "../../../config/text-file.ts";
import { codeOf, messageOf } from "../../../core/errors.ts";

/** Packed or unpacked. It leaves room for headers, and for files that are no part of the pack. */
export const MAX_ARCHIVE_BYTES = 2 * MAX_PACK_BYTES;

interface Member {
  names: string[];
  kind: "file" | "folder" | "other";
  chunks: Buffer[];
}

const KINDS: Partial<Record<ReadEntry["type"], Member["kind"]>> = {
  File: "file",
  OldFile: "file",
  Directory: "folder",
};

export async function unpack(archive: Buffer, origin: string): Promise<PackFiles> {
  const gatherer = new Gatherer(origin);
  const members = await membersOf(archive).catch((error: unknown) => {
    const isHuge = codeOf(error) === "ERR_BUFFER_TOO_LARGE";
    throw gatherer.refusal(
      isHuge
        ? `it unpacks to more than ${MAX_ARCHIVE_BYTES / MIB} MiB.`
        : `it is not a whole .tar or .tgz file (${messageOf(error)}).`,
    );
  });
  // What leads out is kept, to be refused.
  const kept = members.filter(({ names }) => leadsOut(names) || !names.some(isLeftOut));
  const depth = isInOneFolder(kept) ? 1 : 0;
  for (const { names, kind, chunks } of kept) {
    if (kind === "folder" && names.length <= depth) continue;
    const [path, bytes] = [names.slice(depth).join("/"), Buffer.concat(chunks)];
    gatherer.admit(path, kind, bytes.length);
    if (kind === "file") gatherer.files.set(path, bytes);
  }
  return gatherer.files;
}

function leadsOut(names: readonly string[]): boolean {
  return names.includes("..") || names.includes("");
}

/** As npm and most forges make them. */
function isInOneFolder(members: readonly Member[]): boolean {
  const tops = new Set(members.flatMap(({ names }) => names.slice(0, 1)));
  const hasTopFile = members.some(({ names, kind }) => names.length === 1 && kind !== "folder");
  return tops.size === 1 && !hasTopFile && !leadsOut([...tops]);
}

async function membersOf(archive: Buffer): Promise<Member[]> {
  const isGzip = (bytes: Buffer): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b;
  const tar = isGzip(archive) ? gunzipSync(archive, { maxOutputLength: MAX_ARCHIVE_BYTES }) : archive;
  // The parser would unpack another layer by itself, beyond the bound.
  if (isGzip(tar) || tar.toString("hex", 0, 4) === "28b52ffd") throw new Error("it may be compressed once, with gzip");
  const members: Member[] = [];
  const note = ({ path, type }: ReadEntry, kind = KINDS[type] ?? "other"): Buffer[] => {
    const names = (kind === "folder" ? path.replace(/\/$/, "") : path).split("/").filter((name) => name !== ".");
    const chunks: Buffer[] = [];
    members.push({ names, kind, chunks });
    return chunks;
  };
  await new Promise((resolve, reject) => {
    const parser = new Parser({ strict: true, brotli: false, zstd: false });
    parser.on("entry", (entry: ReadEntry) => {
      const chunks = note(entry);
      entry.on("data", (chunk) => chunks.push(chunk));
    });
    parser.on("ignoredEntry", (entry: ReadEntry) => note(entry, "other"));
    parser.on("error", reject).on("end", resolve).end(tar);
  });
  return members;
}
