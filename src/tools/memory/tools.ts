import type { Config } from "../../config/schema.ts";
import type { Makers } from "../builtins.ts";

export function memoryTools(_config: Config): Makers {
  return {};
}
