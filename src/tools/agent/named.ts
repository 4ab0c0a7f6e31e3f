/** An agent or a workflow of the configuration, as a tool. Its inputs are the tool's arguments. */
import { z } from "zod";
import { checkInputs } from "../../config/inputs.ts";
import { schemaCompiler } from "../../config/json-schema.ts";
import type { AgentConfig } from "../../config/schema.ts";
import type { WorkflowConfig } from "../../config/workflows.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Tool } from "../../gate/tool.ts";
import { defineComposite } from "../define.ts";
import { MANNER, type RunChild } from "./child.ts";

/** The identity of such a tool. It is granted only by its name, and by no pattern. */
export const NAMED_CHILD = "child";

export function namedChild(name: string, entry: AgentConfig | WorkflowConfig, runChild: RunChild): Tool {
  const { inputs: declared = {}, description } = entry;
  const isAgent = !("steps" in entry);
  const prompt = z.string().describe("The whole task. Nothing else of this conversation is passed on.");
  const hasInputs = Object.keys(declared).length > 0;
  const takesPrompt = !Object.hasOwn(declared, "prompt") && (isAgent || !hasInputs);
  const own = { ...MANNER, ...(takesPrompt && { prompt: isAgent && !hasInputs ? prompt.min(1) : prompt.optional() }) };
  const inputsIn = (args: object): JsonObject =>
    Object.fromEntries(Object.entries(args).filter(([key]) => !Object.hasOwn(own, key)));

  const tool = defineComposite({
    name,
    description: description ?? `Run the ${isAgent ? "agent" : "workflow"} ${name}.`,
    input: z.looseObject(own),
    identity: NAMED_CHILD,
    mayRunInBackground: true,
    classify: ({ quarantine }) => ({ isSealed: quarantine === true || (isAgent && entry.quarantine) }),
    compose: (args, inside) =>
      runChild({ name, prompt: takesPrompt ? String(args.prompt ?? "") : "", inputs: inputsIn(args) }, inside),
  });
  const inputs = Object.entries(declared).map(([key, { untrusted: _, sensitive: __, ...schema }]) => [key, schema]);
  const required = Object.keys(declared).filter((key) => declared[key]?.default === undefined);
  return {
    ...tool,
    inputSchema: {
      type: "object",
      properties: { ...Object.fromEntries(inputs), ...(tool.inputSchema.properties as JsonObject) },
      required: [...required, ...((tool.inputSchema.required as string[] | undefined) ?? [])],
      additionalProperties: false,
    },
    async validate(args) {
      checkInputs(name, declared, inputsIn(args), await schemaCompiler());
      return tool.validate(args);
    },
  };
}
