/** All that a workflow can be made of, under one configuration. */
import { z } from "zod";
import { workflow } from "../../config/workflows.ts";
import type { Declaration } from "../../core/declaration.ts";
import type { JsonObject } from "../../core/json.ts";
import { NAMED_CHILD } from "../../tools/agent/named.ts";
import { AGENT_SPAWN } from "../../tools/agent/spawn.ts";
import type { Project } from "../project.ts";
import { worldOf } from "../world.ts";

export interface Callee {
  name: string;
  description?: string;
  /** The JSON Schema of what a step's `with` gives it. */
  input: JsonObject;
  declaration?: Declaration;
}

export interface Palette {
  /** The JSON Schema of a workflow, with that of a step in its `$defs`. */
  schema: JsonObject;
  tools: Callee[];
  agents: Callee[];
  workflows: Callee[];
}

export async function paletteOf(project: Project): Promise<Palette> {
  const { tools, agents, workflows } = await worldOf(project);
  const callees = (all: typeof agents | typeof workflows): Callee[] =>
    Object.entries(all).map(([name, { description, inputs = {} }]) => {
      const required = Object.keys(inputs).filter((input) => inputs[input].default === undefined);
      return { name, description, input: { type: "object", properties: inputs, required } };
    });
  return {
    schema: z.toJSONSchema(workflow, { io: "input" }) as JsonObject,
    tools: [...tools.values()]
      .filter(({ name, identity }) => name !== AGENT_SPAWN && identity !== NAMED_CHILD)
      .map(({ name, description, inputSchema, declaration }) => ({
        name,
        description,
        input: inputSchema,
        declaration,
      })),
    agents: callees(agents),
    workflows: callees(workflows),
  };
}
