import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { Cordon } from "../src/index.ts";
import { project } from "./support/cli.ts";
import { tempDir } from "./support/files.ts";
import { agentWith, eventsOf, openCordon } from "./support/library.ts";
import { call } from "./support/model-server.ts";
import { latch, spy } from "./support/tools.ts";

const node = (cwd, ...args) => promisify(execFile)(process.execPath, args, { cwd });

/** A directory in which this package and zod are installed. */
function consumer(files) {
  const directory = tempDir({ "package.json": '{ "type": "module" }', ...files });
  mkdirSync(join(directory, "node_modules"));
  symlinkSync(resolve("."), join(directory, "node_modules/cordon-runtime"));
  for (const name of ["zod", "@types"])
    symlinkSync(resolve("node_modules", name), join(directory, "node_modules", name));
  return directory;
}

describe("the built package", () => {
  const PROGRAM = `
    import { Cordon, tool } from "cordon-runtime";
    import { z } from "zod";
    const inc = tool({ description: "Add one", input: z.object({ n: z.number() }), effect: "read", returns: [],
                       run: async ({ n }) => n + 1 });
    const cordon = await Cordon.open({ tools: { inc }, home: "home", config: {
      version: 1, models: { default: { provider: "scripted", script: "replies.yaml" } }, agents: { a: { tools: ["inc"] } },
    } });
    const run = await cordon.run("a", { prompt: "Count." });
    for await (const event of cordon.events(run.id)) if (event.type === "tool.result") console.log(event.outcome);
    await cordon.close();`;

  test("runs a program, which then ends by itself", async () => {
    const replies = [{ calls: [{ tool: "inc", args: { n: 2 } }] }, "Three."];
    const { stdout } = await node(consumer({ "main.js": PROGRAM, "replies.yaml": replies }), "main.js");
    expect(stdout).toBe("{ status: 'ok', value: 3 }\n");
  });

  test("types a tool's arguments and the configuration", async () => {
    const wrong = PROGRAM.replace("n + 1", "n.trim()").replace('"scripted"', '"scriptid"');
    const directory = consumer({ "right.ts": PROGRAM, "wrong.ts": wrong });
    const flags = "--noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node".split(" ");
    const { stdout } = await node(
      directory,
      resolve("node_modules/typescript/bin/tsc"),
      ...flags,
      "right.ts",
      "wrong.ts",
    ).catch((e) => e);
    expect(stdout.match(/^\w+\.ts/gm)).toEqual(["wrong.ts", "wrong.ts"]);
  });
});

test("a run resolves to the object of the contract", async () => {
  const { run } = await agentWith({ replies: [call("t"), "Done."], tools: { t: spy({ effect: "read" }) } });
  expect(await run()).toEqual({
    id: expect.stringMatching(/^run_/),
    name: "agent",
    principal: expect.any(String),
    status: "succeeded",
    output: "Done.",
    error: null,
    waiting: [],
    usage: { turns: 2, tool_calls: 1, tokens: 220, cost_usd: 0.00024 },
    started_at: expect.any(String),
  });
});

test("a tool is told whom it works for, and has a key for each call", async () => {
  const contexts = [];
  const t = spy({ effect: "read" }, (_args, context) => contexts.push(context));
  await (await agentWith({ replies: [[call("t"), call("t")], "Done."], tools: { t } })).run("Go.", {
    principal: "ada",
  });
  expect(contexts.map(({ principal }) => principal)).toEqual(["ada", "ada"]);
  expect(contexts[0].idempotencyKey).not.toBe(contexts[1].idempotencyKey);
});

test("events come live and in order, with the model's text as it is written", async () => {
  const listening = latch();
  const text = "This answer is long enough to be streamed in several pieces. ".repeat(4);
  const t = spy({ effect: "read" }, () => listening.opened);
  const { cordon } = await agentWith({ replies: [call("t"), text], tools: { t } });
  const { id, status } = await cordon.start("agent", { prompt: "Go." });
  const following = eventsOf(cordon, id);
  listening.open();
  const events = await following;

  expect(status).toBe("running");
  expect(events.map(({ type }) => type).join(" ")).toMatch(
    /^run.started fact model.intent model.result tool.requested tool.intent tool.result model.intent (text ){2,}model.result run.ended$/,
  );
  expect(events.map((event) => event.text ?? "").join("")).toBe(text);
  expect(await eventsOf(cordon, id)).toEqual(events.filter(({ type }) => type !== "text"));
});

test("an idempotency key begins one run, for one principal and one request", async () => {
  const { run, model } = await agentWith({ replies: ["Done."] });
  const [first, second] = await Promise.all([1, 2].map(() => run("Go.", { idempotencyKey: "k" })));
  expect(second).toEqual(first);
  expect(model.requests).toHaveLength(1);
  await expect(run("Other.", { idempotencyKey: "k" })).rejects.toMatchObject({ code: "conflict" });
  expect((await run("Go.", { idempotencyKey: "k", principal: "bo" })).id).not.toBe(first.id);
});

test("the CLI only records a decision on a program's run, and `work` carries it on", async () => {
  const send = spy();
  const { run, cordon, home } = await agentWith({ replies: [call("send"), "Done."], tools: { send } });
  const { id, waiting } = await run();
  const recorded = await project({}, { CORDON_HOME: home }).cordon("approve", waiting[0].id);
  expect(recorded).toMatchObject({ code: 0, stderr: expect.stringContaining("Recorded") });
  expect(send.calls).toEqual([]);

  const working = cordon.work();
  await expect.poll(() => cordon.get(id)).toMatchObject({ status: "succeeded" });
  await cordon.close();
  await working;
});

test("`work` leaves alone another program's run, though its agent has the same name", async () => {
  const [mine, theirs] = [spy(), spy()];
  const { run, cordon, reopen, home } = await agentWith({ replies: [call("pay"), "Done."], tools: { pay: mine } });
  await project({}, { CORDON_HOME: home }).cordon("approve", (await run()).waiting[0].id);
  vi.spyOn(process, "argv", "get").mockReturnValue(["node", "other.js"]);
  const other = await reopen({ tools: { pay: theirs }, agents: { agent: { instructions: "Other.", tools: ["pay"] } } });
  await other.work({ once: true });
  await cordon.work({ once: true });
  expect([mine.calls.length, theirs.calls.length]).toEqual([1, 0]);
});

test("a secret in a note that the CLI recorded does not reach the model", async () => {
  vi.stubEnv("KEY", "a-planted-key");
  const given = { replies: [call("send"), "Done."], tools: { send: spy() }, model: { key: { env: "KEY" } } };
  const { run, cordon, home, model } = await agentWith(given);
  const { id, waiting } = await run();
  await project({}, { CORDON_HOME: home }).cordon("deny", waiting[0].id, "--note", "Use a-planted-key");
  await cordon.resume(id);
  expect(model.toolResults()[0]).toContain("Use [redacted]");
});

test("many runs go on at once in one process", async () => {
  const { run } = await agentWith({ replies: ({ body }) => body.messages[0].content });
  const prompts = Array.from({ length: 50 }, (_, n) => `Run ${n}`);
  expect((await Promise.all(prompts.map((prompt) => run(prompt)))).map(({ output }) => output)).toEqual(prompts);
});

test.each([
  ["agnet", { prompt: "Go." }, 'There is no agent or workflow "agnet". Did you mean "agent"?'],
  ["agent", {}, 'needs the input "count"'],
  ["agent", { inputs: { count: "3" } }, "must be integer"],
  ["agent", { inputs: { count: 3, cuont: 3 } }, 'has no input "cuont". Did you mean "count"?'],
  ["agent", { inputs: { count: 3 }, untrusted: ["cuont"] }, "is marked untrusted, but is not an input"],
  ["agent", { inputs: { count: 3 }, untrusted: "count" }, "untrusted must be true or a list"],
  ["agent", { inputs: { count: 3 }, untrused: true }, 'Did you mean "untrusted"?'],
  ["agent", { inputs: { count: 3 }, onAsk: "never" }, "onAsk must be one of wait, deny"],
])("run(%j, %j) is refused, and leaves no run", async (name, options, message) => {
  const { cordon } = await agentWith({ replies: [], agent: { inputs: { count: { type: "integer" } } } });
  await expect(cordon.run(name, options)).rejects.toMatchObject({
    code: "usage",
    message: expect.stringContaining(message),
  });
  expect(await cordon.list()).toEqual([]);
});

test("a misspelt key in a tool is an error, not a quiet default", async () => {
  await expect(openCordon({ tools: { t: spy({ efect: "read" }) } })).rejects.toThrow('Did you mean "effect"?');
});

test("a misspelt option is refused where its default would do more than was asked", async () => {
  const { cordon, run } = await agentWith({ replies: ["Done."] });
  const { id } = await run();
  await expect(cordon.gc({ run: id, dryrun: true })).rejects.toThrow('Did you mean "dryRun"?');
  await expect(cordon.approve(id, { path: ["a"] })).rejects.toThrow('Did you mean "paths"?');
  await expect(cordon.undo(id, { path: ["a"] })).rejects.toThrow('Did you mean "paths"?');
  await expect(openCordon({ confg: "cordon.yaml" })).rejects.toThrow('Did you mean "config"?');
  expect((await cordon.get(id)).output).toBe("Done.");
});

test("the constructor points to Cordon.open", () => {
  expect(() => new Cordon({ config: "cordon.yaml" })).toThrow("await Cordon.open(options)");
});
