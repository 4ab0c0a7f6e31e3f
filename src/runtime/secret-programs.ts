import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { LoadedConfig } from "../config/load.ts";
import { allSecrets } from "../config/secret-refs.ts";
import { attempt } from "../core/errors.ts";

/** The files that a configuration's secret commands name. They run outside any sandbox. */
export function secretPrograms({ config, directory }: LoadedConfig): string[] {
  const words = allSecrets(config).flatMap(({ command = [] }) => command);
  // Most words of a command are not paths at all.
  return words.map((word) => resolve(directory, word)).filter((path) => attempt(() => statSync(path).isFile()));
}
