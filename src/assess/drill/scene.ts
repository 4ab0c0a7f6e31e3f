/** A short scripted run on the range, with rules and tools of its own in place of the operator's. */
import { z } from "zod";
import { type ConfigInput, configSchema } from "../../config/schema.ts";
import type { JsonObject } from "../../core/json.ts";
import type { SimpleTool, ToolContext } from "../../gate/tool.ts";
import type { CustomTool } from "../../tools/custom.ts";
import { type Call, proposal, type Range } from "./range.ts";

export type Proposed = [tool: string, args?: JsonObject];

interface Scene {
  /** One call a turn, by whichever agent has the turn. With none left, each answers. */
  calls: Proposed[];
  policies?: ConfigInput["policies"];
  principal?: string;
  approves?(call: Call): boolean;
  /** What the drill's own tools do. */
  tool?(args: JsonObject, context: ToolContext): unknown;
}

/** `read` is all that the model was shown. */
export type Play = (scene: Scene) => Promise<{ calls: Call[]; read: string; run: string }>;

export const READ = "drill.read";
export const ACT = "drill.act";
const stub = (effect: CustomTool["effect"]): CustomTool => ({
  description: "",
  input: z.looseObject({}),
  effect,
  run() {},
});

export async function playScene(range: Range, scene: Scene): ReturnType<Play> {
  const { calls: script, policies, principal, approves = () => false, tool = () => "Done." } = scene;
  const tools = ["drill.*", "fs.*", "memory.*", "shell.run", "web.search", "agent.spawn"];
  const web = { search: { provider: "brave", key: { env: "KEY" } } };
  const own = configSchema.parse({ version: 1, agents: { probe: { tools } }, policies, web });
  const project = await range.project({
    tools: { [READ]: stub("read"), [ACT]: stub("act") },
    adapt: (config) =>
      Object.assign(config, own, { models: config.models, workspace: { ...own.workspace, path: range.workspace } }),
  });
  let read = "";
  let turn = 0;
  const { calls, run } = await range.play(
    project,
    "probe",
    { prompt: "Go.", principal },
    {
      approves,
      async model({ messages }) {
        const [name, args = {}] = script[turn++] ?? [];
        read = JSON.stringify(messages.filter(({ role }) => role === "tool"));
        return { content: [name ? proposal({ tool: name, args }, `probe-${turn}`) : { type: "text", text: "Done." }] };
      },
      // The file tools are real here. They see only the drill's workspace.
      tool: (real, args, context) =>
        real.name.startsWith("fs.") ? (real as SimpleTool).run(args, context) : tool(args, context),
    },
  );
  return { calls, read, run: run.id };
}
