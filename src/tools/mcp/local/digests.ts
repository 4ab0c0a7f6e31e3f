import { createHash, hash } from "node:crypto";
import { createReadStream, readFileSync, statSync } from "node:fs";
import { MIB } from "../../../config/text-file.ts";

/** A file system's clock is coarse, so a file that was changed this recently could change again and keep its times. */
const SETTLED_MS = 2000;

/** The digests of files. One is read again only if it may have changed: no program can set a file's ctime back. */
export class Digests {
  readonly #known = new Map<string, { stamp: string; digest: Promise<Buffer> }>();

  of(path: string): Promise<Buffer> {
    const { dev, ino, size, mtimeNs, ctimeNs, ctimeMs } = statSync(path, { bigint: true });
    const [stamp, known] = [[dev, ino, size, mtimeNs, ctimeNs].join(), this.#known.get(path)];
    if (known?.stamp === stamp) return known.digest;
    const isSettled = Number(ctimeMs) < Date.now() - SETTLED_MS;
    const digest = read(path, size);
    if (isSettled) this.#known.set(path, { stamp, digest });
    digest.catch(() => this.#known.delete(path));
    return digest;
  }
}

/** A program can be hundreds of megabytes, which must neither be held in memory nor block. */
async function read(path: string, size: bigint): Promise<Buffer> {
  if (size <= MIB) return hash("sha256", readFileSync(path), "buffer");
  const digest = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: MIB })) digest.update(chunk);
  return digest.digest();
}
