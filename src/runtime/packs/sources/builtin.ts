import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { type PackFiles, readPackFolder } from "../../../config/packs/files.ts";
import { attempt, CordonError } from "../../../core/errors.ts";
import { quoted } from "../../../core/printable.ts";
import { didYouMean } from "../../../core/suggest.ts";

/** A folder of `packs` in Cordon's own package. */
export function builtinPack(name: string): PackFiles {
  // The package finds itself by name, from the source as from the bundle.
  const shipped = join(dirname(createRequire(import.meta.url).resolve("cordon-runtime/package.json")), "packs");
  const names = attempt(() => readdirSync(shipped)) ?? [];
  if (names.includes(name)) return readPackFolder(join(shipped, name));
  throw new CordonError("usage", `Cordon comes with no pack ${quoted(name)}.${didYouMean(name, names)}`);
}
