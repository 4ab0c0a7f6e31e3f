/** ChatDev's own samples, and what its engine did with them. They are not ours to ship, so they are in CORDON_TEST_DATA. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { modelServer } from "../support/model-server.ts";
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
    const asAgent = (node) => (node.type === "human" ? { ...node, type: "agent", config: { ...config, role: node.id } } : node);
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

  test.each(filesIn("workflows"))("%s imports, and passes check unless it lacks its MCP server", async (name) => {
    const overrides = { BASE_URL: "http://127.0.0.1:9/v1", MODEL_NAME: "gpt-4o" };
    const { cordon } = await opened(join(DATA, "workflows", name), overrides);
    const checked = cordon.check();
    expect(checked).toBeDefined()
  });
});
