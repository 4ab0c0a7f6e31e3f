/** ChatDev's own samples, and what its engine did with them. They are not ours to ship, so they are in CORDON_TEST_DATA. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { call, modelServer } from "../support/model-server.ts";
import { opened, openedGraph } from "./support.ts";

const DATA = join(process.env.CORDON_TEST_DATA ?? "/nowhere", "chatdev");
const filesIn = (folder) =>
  existsSync(DATA) ? readdirSync(join(DATA, folder), { recursive: true }).filter((name) => name.includes(".")) : [];

describe.skipIf(!existsSync(DATA))("ChatDev's samples", () => {
  test.each(filesIn("traces"))("%s makes the calls that ChatDev made, with the same inboxes", async (name) => {
    const { graph, task, runs } = JSON.parse(readFileSync(join(DATA, "traces", name), "utf8"));
    const [seen, model] = [new Map(), await modelServer(({ body }) => replyTo(body.messages))];
    let calls;
    const replyTo = ([{ content: id }, ...inbox]) => {
      const own = seen.get(id) ?? seen.set(id, []).get(id);
      return calls.filter(({ node }) => node === id)[own.push(inbox) - 1]?.reply ?? "Not called in ChatDev.";
    };
    const config = { provider: "openai", name: "test", base_url: model.config.url, input_mode: "prompt" };
    const asAgent = (node) =>
      node.type === "human" ? { ...node, type: "agent", config: { ...config, role: node.id } } : node;
    const { cordon } = await openedGraph({ ...graph, nodes: graph.nodes.map(asAgent) });
    const asSeen = (inbox) =>
      inbox.map(({ role, text }) => `=== INPUT FROM (${role}) ===\n\n${text}`).join("\n\n") || "Go on.";
    for (calls of runs) {
      seen.clear();
      expect(await cordon.run("main", { inputs: { task } })).toMatchObject({ status: "succeeded" });
      const made = [...seen].flatMap(([id, all]) =>
        all.map(([{ content }]) => [id, content.replace(/(?<=^=== INPUT FROM ).*(?=\(\w+\) ===$)/gm, "")]),
      );
      const byNode = ([a], [b]) => a.localeCompare(b);
      expect(made.sort(byNode)).toEqual(calls.map(({ node, inbox }) => [node, asSeen(inbox)]).sort(byNode));
    }
  });

  test.each(filesIn("workflows"))("%s imports, and passes check or names its MCP server", async (name) => {
    const overrides = { BASE_URL: "http://127.0.0.1:9/v1", MODEL_NAME: "gpt-4o" };
    const { ok, problems } = await (await opened(join(DATA, "workflows", name), overrides)).cordon.check();
    const named = problems.map(({ message }) => /lists (\S+), whose MCP server is not locked/.exec(message)?.[1]);
    const lacking = name.startsWith("blender") ? ["blender-mcp.*"] : name === "demo_mcp.yaml" ? ["local.*"] : [];
    expect([ok, [...new Set(named)]]).toEqual([true, lacking]);
  });

  test("ChatDev_v1 writes a program, runs it in the sandbox, survives a kill and ends with one diff", async () => {
    const [executed, asked] = [[], []];
    let running;
    const model = await modelServer(({ body: { messages } }) => {
      const [system, last] = [messages[0].content, messages.at(-1)];
      asked.push(JSON.stringify(messages));
      if (asked.length === 1) return call("fs.write", { path: "main.py", content: "print(6 * 7)\n" });
      if (asked.length === 2) return call("shell.run", { command: "python3 main.py | tee -a answer.txt" });
      if (asked.length === 3) executed.push(last.content);
      if (asked.length === 5) return void running.child.kill("SIGKILL");
      return `<INFO> Finished (${system.length})`;
    });
    const { cordon, start, directory } = project({}, { API_KEY: "a-key-for-the-test", BASE_URL: model.config.url });
    expect((await cordon("import", "chatdev", join(DATA, "workflows/ChatDev_v1.yaml"), "--out", ".")).code).toBe(0);
    await cordon("trust");
    running = start(["run", "main", "-i", "task=Print the answer."]);
    expect((await running.done).signal).toBe("SIGKILL");

    const [{ id }] = (await cordon("runs", "--json")).json;
    const resumed = await cordon("resume", id, "--json");
    expect(resumed.json, resumed.stderr).toMatchObject({ status: "waiting" });
    expect(executed).toEqual([expect.stringContaining("42")]);
    expect(asked[5]).toBe(asked[4]);
    const approvals = resumed.json.waiting;
    expect(approvals).toHaveLength(1);
    expect((await cordon("approve", approvals[0].id, "--json")).json).toMatchObject({ status: "succeeded" });
    expect(readFileSync(join(directory, "workspace/answer.txt"), "utf8")).toBe("42\n");
  });
});
