import type { Config } from "../../config/schema.ts";
import type { Makers } from "../builtins.ts";

export function coderTools(_config: Config): Makers {
  return {};
}
