import { z } from "zod";
import type { Tool } from "../../gate/tool.ts";
import { defineComposite } from "../define.ts";
import { MANNER, type RunChild } from "./child.ts";

export const AGENT_SPAWN = "agent.spawn";

export function agentSpawn(runChild: RunChild): Tool {
  return defineComposite({
    name: AGENT_SPAWN,
    description:
      "Hand a task to a child agent, and get its answer. It sees nothing of this conversation, and spends your budget. " +
      "Several calls in one turn run in parallel.",
    input: z.strictObject({
      prompt: z.string().min(1).describe("The whole task."),
      instructions: z.string().optional().describe("Its system prompt, in place of yours."),
      tools: z.array(z.string()).max(200).optional().describe("Names or patterns, from among yours. All by default."),
      ...MANNER,
    }),
    mayRunInBackground: true,
    classify: ({ quarantine }) => ({ isSealed: quarantine === true }),
    compose: ({ prompt, instructions, tools }, inside) => runChild({ prompt, instructions, tools }, inside),
  });
}
