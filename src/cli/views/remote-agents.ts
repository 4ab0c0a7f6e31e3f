import type { Config } from "../../config/schema.ts";
import { declare } from "../../core/declaration.ts";
import { showDeclaration } from "./declaration.ts";
import { given } from "./secrets.ts";

export function showRemoteAgents({ a2a }: Config): string[][] {
  return Object.entries(a2a).flatMap(([name, entry]) => [
    [`a2a.${name}`, entry.url + given(Object.values(entry.headers).filter((it) => typeof it !== "string"))],
    ["", showDeclaration(declare(entry))],
  ]);
}
