/** Run by the build, for an installation that its users cannot write to, such as the container's. */
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { compile } from "./code-cache.ts";

for (const name of readdirSync(new URL(".", import.meta.url))) {
  if (name.endsWith(".cjs")) compile(fileURLToPath(new URL(name, import.meta.url)));
}
