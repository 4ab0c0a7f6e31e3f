import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

// The system's temporary directory is often in memory, where an fsync costs nothing.
const cache = fileURLToPath(new URL("../.cache", import.meta.url));
mkdirSync(cache, { recursive: true });
const root = mkdtempSync(join(cache, "bench-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

/** A directory that lasts as long as this process. */
export function scratch() {
  return mkdtempSync(join(root, "scratch-"));
}

/** One that lasts as long as `use`. */
export async function withScratch(use) {
  const directory = scratch();
  try {
    return await use(directory);
  } finally {
    rmSync(directory, { recursive: true });
  }
}

export function kibIn(directory) {
  return readdirSync(directory).reduce((sum, name) => sum + statSync(join(directory, name)).size, 0) / 1024;
}
