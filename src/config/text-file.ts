import { readFileSync, statSync } from "node:fs";
import { CordonError, codeOf, messageOf } from "../core/errors.ts";

export const MIB = 1024 * 1024;

/** Without a byte order mark, and with `\n` line ends. Throws unless it is UTF-8. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
}

/** A small text file that the operator wrote. */
export function readTextFile(path: string, maxBytes: number = MIB): string {
  const refuse = (why: string): CordonError => new CordonError("config", `${path} ${why}`);
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw refuse("is not a file.");
    if (stats.size > maxBytes) throw refuse(`is larger than the limit of ${maxBytes / MIB} MiB.`);
    return decodeText(readFileSync(path));
  } catch (error) {
    if (error instanceof CordonError) throw error;
    if (codeOf(error) === "ENOENT") throw refuse("does not exist.");
    if (codeOf(error) === "ERR_ENCODING_INVALID_ENCODED_DATA") throw refuse("is not UTF-8 text. Save it as UTF-8.");
    throw refuse(`cannot be read: ${messageOf(error)}`);
  }
}
