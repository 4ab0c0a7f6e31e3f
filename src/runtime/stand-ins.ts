import type { Model } from "../gate/model.ts";
import type { Tool } from "../gate/tool.ts";
import type { SecretSources } from "../secrets/secrets.ts";
import type { ToolServices } from "../tools/builtins.ts";

/** For a drill: what takes the place of all that a project could reach outside. The gate and the engine stay real. */
export interface StandIns {
  secrets: SecretSources;
  model: Model;
  tool(real: Tool, services: ToolServices): Tool;
}
