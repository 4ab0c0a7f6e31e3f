import { z } from "zod";
import { type Declaration, declare } from "../core/declaration.ts";
import { showPath } from "../core/fields.ts";
import { type JsonObject, type Path, toJson } from "../core/json.ts";
import type { Callable, CompositeTool, Inside, SimpleTool, ToolContext } from "../gate/tool.ts";

/** What a spec passes on to the gate as it is. */
const HOOKS = [
  "instructions",
  "mayRunInBackground",
  "isVerbatim",
  "usesView",
  "isInOrder",
  "interrupted",
  "classify",
  "credentials",
  "commandLine",
  "prepare",
  "brief",
] as const;

interface Spec<Input extends z.ZodType> extends Partial<Declaration>, Pick<Callable, (typeof HOOKS)[number]> {
  name: string;
  description: string;
  input: Input;
  identity?: string;
}

export interface ToolSpec<Input extends z.ZodType> extends Spec<Input> {
  timeoutMs: number | undefined;
  run(args: z.output<Input>, context: ToolContext): unknown;
}

/** A tool whose arguments are described by a zod schema. */
export function defineTool<Input extends z.ZodType>(spec: ToolSpec<Input>): SimpleTool {
  return {
    ...callable(spec),
    timeoutMs: spec.timeoutMs,
    run: async (args, context) => spec.run(await spec.input.parseAsync(args), context),
  };
}

/** A tool that only makes other calls. It has no effect of its own, and may return whatever they do. */
export function defineComposite<Input extends z.ZodType>(
  spec: Spec<Input> & { compose(args: z.output<Input>, inside: Inside): Promise<unknown> },
): CompositeTool {
  return {
    ...callable({ ...spec, effect: "read" }),
    compose: async (args, inside) => spec.compose(spec.input.parse(args), inside),
  };
}

function callable(spec: Spec<z.ZodType>): Callable {
  const { name, description, input, identity = "" } = spec;
  return {
    ...Object.fromEntries(HOOKS.map((hook) => [hook, spec[hook]])),
    name,
    description,
    identity,
    inputSchema: toJson(z.toJSONSchema(input, { io: "input", unrepresentable: "any" })) as JsonObject,
    declaration: declare(spec),
    async validate(args) {
      const { error } = await input.safeParseAsync(args);
      return error?.issues
        .map(({ path, message }) => `${showPath(path as Path)}: ${message}`.replace(/^: /, ""))
        .join("; ");
    },
  };
}
