import { z } from "zod";
import { digestOf } from "../../core/json.ts";
import type { Tool } from "../../gate/tool.ts";
import type { ToolServices } from "../builtins.ts";
import { viewTool } from "../fs/view-tool.ts";
import { STAGING_MS } from "../shell/run.ts";
import type { Coder } from "./coder.ts";
import type { PinnedCoder } from "./pinned.ts";

export function coderTool(pinned: PinnedCoder, services: ToolServices): Tool {
  const [name, { entry, model }, { view }] = [`coder.${pinned.name}`, pinned, services];
  const open = async (): Promise<Coder> => (await import("./coder.ts")).Coder.open(pinned, services);
  return viewTool(view, {
    name,
    description:
      `${entry.description ?? "Hand a task to a coding agent."} It edits files and runs commands in the workspace, ` +
      "with no network, and then reports. It knows nothing of this conversation or of earlier calls.",
    input: z.strictObject({ prompt: z.string().min(1).describe("The whole task, with all that it needs to know.") }),
    effect: "stage",
    content: ["prompt"],
    identity: digestOf([view.workspace.root, entry.preset, entry.command, model.provider, model.model, model.url]),
    interrupted: `${name} was interrupted, and was not run again. Check whether its changes are there.`,
    timeoutMs: entry.timeout + model.timeout + STAGING_MS,
    prepare: async () => void (await open()),
    run: async ({ prompt }, context) => (await open()).run(prompt, context),
  });
}
