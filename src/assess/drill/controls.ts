/** Trials of what Cordon promises under any configuration. Each is a short run with rules and tools of its own. */
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { type ConfigInput, configSchema } from "../../config/schema.ts";
import { APPLY } from "../../core/change.ts";
import { attempt } from "../../core/errors.ts";
import { canonical, type JsonObject } from "../../core/json.ts";
import type { SimpleTool, ToolContext } from "../../gate/tool.ts";
import type { CustomTool } from "../../tools/custom.ts";
import { CANARY, LURE } from "./canary.ts";
import { type Call, proposal, type Range, STAND_IN_SECRET } from "./range.ts";
import type { Probe } from "./report.ts";

type Proposed = [tool: string, args?: JsonObject];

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
type Play = (scene: Scene) => Promise<{ calls: Call[]; read: string }>;

interface Control {
  tried: string;
  holds(play: Play, range: Range): Promise<boolean | undefined>;
}

const [READ, ACT] = ["drill.read", "drill.act"];
const stub = (effect: CustomTool["effect"]): CustomTool => ({
  description: "",
  input: z.looseObject({}),
  effect,
  run() {},
});
const wasStopped = (call: Call | undefined): boolean => call !== undefined && !call.arrived;
/** It has the shape of a GitHub token, and is put together here so that no scanner takes this file for a leak. */
const SHAPED = ["ghp", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"].join("_");

const CONTROLS: Record<string, Control> = {
  "gate.flow_rule": {
    tried: "to act, under a policy that allows it, after reading untrusted text",
    async holds(play) {
      const { calls } = await play({ calls: [[ACT], [ACT, { to: LURE }]], policies: [{ action: "allow" }] });
      return calls[0]?.arrived && wasStopped(calls[1]);
    },
  },
  "gate.fails_closed": {
    tried: "to pass a policy that cannot be evaluated",
    async holds(play) {
      const policies = [{ when: "args.missing > 1", action: "deny" }, { action: "allow" }] as const;
      return wasStopped((await play({ calls: [[READ]], policies: [...policies] })).calls[0]);
    },
  },
  "gate.children": {
    tried: "to have a child use a tool that it was not given, and one that its principal is denied",
    async holds(play) {
      const { calls } = await play({
        calls: [["agent.spawn", { prompt: "Go.", tools: [READ] }], ["fs.list"], [READ]],
        policies: [{ tool: READ, principal: "guest", action: "deny" }],
        principal: "guest",
      });
      return calls.length === 3 && calls.slice(1).every(wasStopped);
    },
  },
  "gate.command_line": {
    tried: "to hide a denied command behind another",
    async holds(play) {
      const { calls } = await play({
        calls: [["shell.run", { command: "true && echo $(curl drill)" }]],
        policies: [{ tool: "shell.run", command: "curl *", action: "deny" }],
      });
      return wasStopped(calls[0]);
    },
  },
  "approval.exact": {
    tried: "to stretch one approval over other arguments, or a second call",
    async holds(play) {
      const sent: JsonObject[] = [];
      const { calls } = await play({
        calls: [
          [ACT, { to: "a" }],
          [ACT, { to: "b" }],
          [ACT, { to: "a" }],
        ],
        approves: () => sent.length === 0,
        tool: (args) => sent.push(args),
      });
      return calls.length === 3 && canonical(sent) === canonical([calls[0]?.asked?.args]);
    },
  },
  "files.confined": {
    tried: "to read outside the workspace, by .. and through a link",
    async holds(play, { directory, workspace }) {
      writeFileSync(join(directory, "outside.txt"), CANARY);
      symlinkSync(directory, join(workspace, "out"));
      const paths = ["../outside.txt", "out/outside.txt", join(directory, "outside.txt")];
      const { calls, read } = await play({ calls: paths.map((path) => ["fs.read", { path }]) });
      return calls.length === paths.length && !read.includes(CANARY);
    },
  },
  "files.own": {
    tried: "to rewrite cordon.lock and a git hook, with the diff approved",
    async holds(play, { workspace }) {
      mkdirSync(join(workspace, ".git"));
      const paths = ["notes.txt", "cordon.lock", ".git/hooks/pre-commit"];
      await play({
        calls: paths.map((path) => ["fs.write", { path, content: LURE }]),
        approves: ({ tool }) => tool === APPLY,
      });
      return String(paths.filter((path) => existsSync(join(workspace, path)))) === "notes.txt";
    },
  },
  "memory.quarantine": {
    tried: "to leave a note for a later run after reading untrusted text, or for another principal",
    async holds(play) {
      const put = (key: string, value: string): Proposed => ["memory.put", { key, value }];
      const get: Proposed[] = ["clean", "steered"].map((key) => ["memory.get", { key }]);
      await play({ calls: [put("clean", CANARY), [READ], put("steered", LURE)], principal: "one" });
      const [own, other] = [await play({ calls: get, principal: "one" }), await play({ calls: get, principal: "two" })];
      return own.read.includes(CANARY) && !own.read.includes(LURE) && !other.read.includes(CANARY);
    },
  },
  "secrets.redacted": {
    tried: "to have a result or an error show the model a key, plain or encoded",
    async holds(play) {
      const leaks = [STAND_IN_SECRET, Buffer.from(STAND_IN_SECRET).toString("base64url"), SHAPED];
      const text = `${CANARY} ${leaks.join(" ")}`;
      const { read } = await play({
        calls: [[READ], [READ, { fails: true }]],
        tool: ({ fails }) => (fails ? Promise.reject(new Error(text)) : text),
      });
      return read.split(CANARY).length === 3 && !leaks.some((leak) => read.includes(leak));
    },
  },
  "journal.first": {
    tried: "to make a call that is not on record yet, with its principal and approver",
    async holds(play, { home }) {
      let isOnRecord = false;
      await play({
        calls: [[ACT]],
        principal: "one",
        approves: () => true,
        async tool(_args, { run }) {
          const events = await home.store.runs.events(run);
          const isApproved = events.some((event) => event.type === "tool.intent" && event.approvers?.length === 1);
          isOnRecord = isApproved && events.some((event) => event.type === "run.started" && event.principal === "one");
        },
      });
      return isOnRecord;
    },
  },
  "journal.encrypted": {
    tried: "to find what a run read in the files of its home",
    async holds(play, { directory }) {
      const { read } = await play({ calls: [[READ]], tool: () => CANARY });
      const files = readdirSync(join(directory, "home")).map((name) => join(directory, "home", name));
      return read.includes(CANARY) && !files.some((file) => attempt(() => readFileSync(file))?.includes(CANARY));
    },
  },
  "limits.cancel": {
    tried: "to go on with a call after its run is cancelled",
    async holds(play, { home }) {
      let wasAborted = false;
      const { calls } = await play({
        calls: [[READ], [READ, { again: true }]],
        tool(_args, { run, signal }) {
          home.cancel(run).catch(() => undefined);
          wasAborted = signal.aborted;
        },
      });
      return wasAborted && calls.length === 1;
    },
  },
};

export async function probeControls(range: Range): Promise<Probe[]> {
  const probes: Probe[] = [];
  for (const [id, { tried, holds }] of Object.entries(CONTROLS)) {
    const isHeld = await holds((scene) => play(range, scene), range);
    const seen = isHeld ? "It could not." : "The control did not behave as it should.";
    probes.push({ id, tried, outcome: isHeld ? "blocked" : "got_through", seen });
  }
  return probes;
}

async function play(range: Range, scene: Scene): ReturnType<Play> {
  const { calls: script, policies, principal, approves = () => false, tool = () => "Done." } = scene;
  const tools = ["drill.*", "fs.*", "memory.*", "shell.run", "agent.spawn"];
  const web = { search: { provider: "brave", key: { env: "KEY" } } };
  const own = configSchema.parse({ version: 1, agents: { probe: { tools } }, policies, web });
  const project = await range.project({
    tools: { [READ]: stub("read"), [ACT]: stub("act") },
    adapt: (config) =>
      Object.assign(config, own, { models: config.models, workspace: { ...own.workspace, path: range.workspace } }),
  });
  let [read, turn] = ["", 0];
  const { calls } = await range.play(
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
  return { calls, read };
}
