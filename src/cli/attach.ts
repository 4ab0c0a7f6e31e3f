/** Reading what is attached to a prompt: named files, and whatever is piped in. */
import { once } from "node:events";
import { createReadStream, fstatSync } from "node:fs";
import { basename } from "node:path";
import type { Readable } from "node:stream";
import { resolvePath } from "../config/load.ts";
import { attempt, CordonError, codeOf, messageOf } from "../core/errors.ts";
import { quoted } from "../core/printable.ts";
import { type AttachedFile, MAX_ATTACHED_BYTES, tooMuchAttached } from "../runtime/attachments.ts";
import type { Terminal } from "./terminal.ts";

export const STANDARD_INPUT = "-";

/** How long to wait for input that nobody has promised. A shell gives a pipe, and a program often a socket it never uses. */
const PATIENCE_MS = { pipe: 3000, socket: 50 };

const WHY: Record<string, string> = {
  ENOENT: "it does not exist",
  EISDIR: "it is a directory",
  EACCES: "permission is denied",
};

export async function readAttachment(path: string): Promise<AttachedFile> {
  if (path === STANDARD_INPUT) return { name: "standard input", content: await readAll(process.stdin) };
  try {
    return { name: basename(path), content: await readAll(createReadStream(resolvePath(process.cwd(), path))) };
  } catch (error) {
    if (error instanceof CordonError) throw error;
    throw new CordonError(
      "usage",
      `${quoted(path)} cannot be attached: ${WHY[codeOf(error) ?? ""] ?? messageOf(error)}.`,
    );
  }
}

/** With `isExpected`, it waits for as long as it takes. */
export async function readPiped(terminal: Terminal, isExpected: boolean): Promise<AttachedFile[]> {
  const stats = attempt(() => fstatSync(0));
  const kind = stats?.isFIFO() ? "pipe" : stats?.isSocket() ? "socket" : undefined;
  if (!kind && !stats?.isFile()) return [];
  if (kind && !isExpected) {
    const signal = AbortSignal.timeout(PATIENCE_MS[kind]);
    const hasCome = await once(process.stdin, "readable", { signal }).then(
      () => true,
      () => false,
    );
    if (!hasCome && kind === "pipe") {
      terminal.note(
        "Nothing has come on standard input, so the run starts without it. `--attach -` waits for it.",
        "yellow",
      );
    }
    if (!hasCome) return [];
  }
  const piped = await readAttachment(STANDARD_INPUT);
  return piped.content.length > 0 ? [piped] : [];
}

async function readAll(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_ATTACHED_BYTES) throw tooMuchAttached();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
