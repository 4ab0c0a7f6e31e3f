/** A coder's call in the life of a run: the journal, limits, kills and cancels. */
import { readFileSync, symlinkSync } from "node:fs";
import { chmod } from "node:fs/promises";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { project, readyProject } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";
import { never } from "../support/http.ts";
import { agentWith, eventsOf, openCordon } from "../support/library.ts";
import { call, modelServer } from "../support/model-server.ts";
import { ask, coderWith, FLOW, KEY, provider, puppet } from "./support.ts";

const HI = ask("chat");
const intentsIn = (events) => events.filter(({ type }) => type === "model.intent");

test("an agent's coder shares its view and its one slot, and what it says is untrusted", async () => {
  vi.stubEnv("CODER_KEY", KEY);
  const [{ entry }, root] = [await provider("chat"), tempDir()];
  const own = await modelServer([
    call("fs.write", { path: "a.txt", content: "the agent's\n" }),
    call("coder.it", { prompt: JSON.stringify([[HI, HI, HI], "cp a.txt b.txt"]) }),
    call("fs.read", { path: "b.txt" }),
    "Done.",
  ]);
  const { run, cordon } = await agentWith({
    replies: [],
    agent: { tools: ["fs.*", "coder.*"] },
    models: { default: own.config, other: entry },
    coders: { it: { ...puppet, model: "other" } },
    workspace: { path: root },
    limits: { concurrency: 1 },
  });
  const { id, waiting, usage } = await run();
  const events = await eventsOf(cordon, id);

  expect(own.toolResults()[2]).toContain("the agent's");
  expect([waiting[0].args.paths, usage.turns]).toEqual([["a.txt", "b.txt"], 7]);
  const inside = intentsIn(events).filter(({ added }) => added);
  expect(inside.map(({ at }) => at)).toEqual([1, 2, 3].map((n) => `turn 2/call 1/model ${n}`));
  const result = events.find(({ type, at }) => type === "tool.result" && at === "turn 2/call 1");
  expect(result.labels).toEqual(["untrusted", "sensitive"]);
});

test("a request is on disk while the provider has it, and each message is stored once", async () => {
  const onDisk = [];
  const made = await coderWith("messages", {
    async reply({ count }) {
      const other = await made.reopen();
      for await (const { type, at } of other.events((await other.list())[0].id)) {
        if (at !== `step work/model ${count}`) continue;
        onDisk.push(type);
        return { text: "Hello." };
      }
    },
  });
  const said = (text, isLast) => ({
    role: "user",
    content: [{ type: "text", text, cache_control: isLast ? { type: "ephemeral" } : undefined }],
  });
  const upTo = (...texts) => ({ system: "Be good.", messages: texts.map((t, i) => said(t, i === texts.length - 1)) });
  const { events } = await made.play([upTo("a"), upTo("a", "b"), upTo("a", "b", "a")].map((b) => ask("messages", b)));

  expect(onDisk).toEqual(Array(3).fill("model.intent"));
  expect(intentsIn(events).map(({ added }) => added)).toEqual([
    { system: "Be good.", "messages.0": said("a", true) },
    { "messages.1": said("b", true) },
    { "messages.2": said("a", true) },
  ]);
});

test.each([
  ["turns", { turns: 2 }],
  ["tokens", { tokens: 2100 }],
  ["cost_usd", { cost_usd: 0.0022 }],
])("a spent limit on %s ends the run and the program, and its work can be seen", async (name, limits) => {
  const { entry, requests } = await provider("chat");
  const config = { models: { default: entry }, coders: { it: puppet }, workflows: { flow: FLOW }, limits };
  const { cordon } = await readyProject(config, {}, { CODER_KEY: KEY });
  const prompt = JSON.stringify(["echo paid for > a.txt", Array(6).fill(HI), "sleep 1000"]);
  const { code, json } = await cordon("run", "flow", "--input", `prompt=${prompt}`, "--json");

  expect([code, json.error]).toEqual([4, { code: "limit", message: expect.stringContaining(`limits.${name}`) }]);
  expect(requests).toHaveLength(2);
  if (name !== "turns") expect(requests[1].body.max_tokens).toBeLessThan(1100);
  expect((await cordon("diff", json.id)).stdout).toContain("+paid for");
});

test("after a kill, the call is not made again, and the request in flight stays spent", async () => {
  const { entry, requests } = await provider("chat", ({ count }) => (count === 1 ? { text: "Hello." } : never()));
  const own = await modelServer([call("coder.it", { prompt: JSON.stringify([HI, HI]) }), "Done."]);
  const { start, cordon } = await readyProject(
    {
      models: { default: own.config, other: entry },
      coders: { it: { ...puppet, model: "other" } },
      agents: { lead: { tools: "coder.it" } },
    },
    {},
    { CODER_KEY: KEY },
  );
  const first = start(["run", "lead", "Go."]);
  await expect.poll(() => requests.length).toBe(2);
  first.child.kill("SIGKILL");
  await first.done;
  const [{ id }] = (await cordon("runs", "--json")).json;
  const { json } = await cordon("resume", id, "--json");

  expect([json.status, requests.length]).toEqual(["succeeded", 2]);
  expect(own.toolResults()).toEqual([expect.stringContaining("was interrupted, and was not run again")]);
  expect(json.usage.tokens).toBeGreaterThan(1050 + 8192);
  expect((await cordon("replay", id)).code).toBe(0);
});

test("a cancel ends the program and its request", async () => {
  let isHungUp = false;
  const reply = ({ response }) => void response.on("close", () => (isHungUp = true));
  const { cordon, requests } = await coderWith("chat", { reply });
  const { id } = await cordon.start("flow", { inputs: { prompt: JSON.stringify([[HI, HI], "sleep 1000"]) } });
  await expect.poll(() => requests.length).toBe(1);
  await cordon.cancel(id);

  await expect.poll(async () => [(await cordon.get(id)).status, isHungUp]).toEqual(["cancelled", true]);
  expect(requests).toHaveLength(1);
});

test("a request that outlives its program is paid for, and those behind it are not sent", async () => {
  const reply = () => new Promise((resolve) => setTimeout(resolve, 1500, { text: "Late." }));
  const { play, requests } = await coderWith("chat", { reply });
  const post = `curl -s -m 0.5 -d '${JSON.stringify(HI.body)}' $OPENAI_BASE_URL/chat/completions`;
  const { run, events } = await play([`${post} & ${post}; wait`]);

  expect(run.usage.tokens).toBe(1050 * requests.length);
  expect(requests.length).toBeLessThan(2);
  expect(events.filter(({ at }) => at?.startsWith("step work")).at(-1).type).toBe("tool.result");
});

test("a program that runs out of time is stopped", async () => {
  const { play } = await coderWith("chat", { coder: { command: ["sh", "-c", "exec sleep 1000"], timeout: "1s" } });

  expect((await play("x".repeat(500_000))).result.stopped).toBe("The command was stopped at its limit on time (1s).");
});

test("a retried run asks the model anew", async () => {
  const { play, cordon, requests } = await coderWith("chat", {
    workflows: { flow: { ...FLOW, steps: [...FLOW.steps, { fail: "Not yet." }] } },
  });
  const { run } = await play([HI]);
  const again = await cordon.retry(run.id);

  expect([again.usage.turns, requests.length]).toEqual([1, 2]);
});

test("the prompt is only ever standard input", async () => {
  const prompt = "--help $(id) `id` '\n\0é";
  const { play } = await coderWith("chat", { coder: { command: ["sh", "-c", 'cat; echo "$#$A"'], env: { A: "!" } } });

  expect((await play(prompt)).result.stdout).toBe(`${prompt}0!\n`);
});

test("a program's code is shown read-only, without its secrets or its neighbours", async () => {
  const outer = tempDir({
    "bin/mine": '#!/bin/sh\ncd "$(dirname "$0")/.."; cat lib/part lib/.env lib/token bin/other; echo >> lib/part',
    "bin/other": "neighbour",
    "lib/part": "part",
    "lib/.env": "hidden",
    "lib/token": "hidden too",
  });
  await Promise.all([chmod(join(outer, "bin/mine"), 0o755), chmod(join(outer, "lib/part"), 0o666)]);
  const models = { default: { ...(await provider("chat")).entry, key: { file: join(outer, "lib/token") } } };
  const coders = { it: { command: ["mine"], code: join(outer, "lib") } };
  const { cordon } = project(
    { "c.yaml": { version: 1, models, coders, workflows: { flow: FLOW } } },
    { PATH: `${outer}/bin:${process.env.PATH}` },
  );
  await cordon("-c", "c.yaml", "lock");
  const { json } = await cordon("-c", "c.yaml", "run", "flow", "--input", "prompt=Go.", "--json");

  expect(json.output).toMatchObject({ stdout: "part", stderr: expect.stringContaining("Read-only") });
  expect(readFileSync(join(outer, "lib/part"), "utf8")).toBe("part");
});

test("a link in the workspace cannot bring a file of the user's into the sandbox", async () => {
  const [outer, root] = [tempDir({ "diary.sh": "echo private" }), tempDir()];
  await chmod(join(outer, "diary.sh"), 0o755);
  symlinkSync(join(outer, "diary.sh"), join(root, "mine.sh"));
  const link = join(root, "mine.sh");
  vi.stubEnv("PATH", `${root}:${process.env.PATH}`);

  for (const coder of [
    { command: [link] },
    { command: ["sh", link] },
    { command: ["sh"], code: link },
    { command: ["mine.sh"] },
  ]) {
    const { events } = await (await coderWith("chat", { coder, root })).play(`sh ${outer}/diary.sh`);
    expect(JSON.stringify(events)).toMatch(/ENOENT|No such file|is withheld/);
    expect(JSON.stringify(events)).not.toContain("private");
  }
});

test("trust shows what a coder is given, and covers where its code leads", async () => {
  const coders = { it: { preset: "codex", code: "../lib", env: { A: "1" } } };
  const { cordon, root } = await readyProject(
    { models: { default: { provider: "openai", model: "a" } }, coders, workflows: { flow: FLOW } },
    { "../private/a": "" },
  );
  expect((await cordon("check")).stdout).toMatch(
    /coder.it +codex, with the model default\n +reads +\S+lib\n +gets +A=1/,
  );
  symlinkSync("private", join(root, "lib"));

  expect((await cordon("run", "flow", "--input", "prompt=Go.")).stderr).toContain("has changed");
});

test.each([
  ["its program", { coder: { command: ["no-such-coder"] } }, 'there is no program "no-such-coder" on PATH'],
  ["its key", { model: { key: { env: "UNSET_KEY" } } }, "UNSET_KEY is not set"],
])("a coder without %s is withheld, and the operator is told why", async (_, options, why) => {
  const { events, run } = await (await coderWith("chat", options)).play("Go.");

  expect(run.status).toBe("failed");
  expect(events.find(({ type }) => type === "warning").message).toMatch(new RegExp(`coder.it is withheld.*${why}`));
});

test.each([
  [{}, 'must have "preset", "command" or both'],
  [{ command: ["npx", "x"] }, "cannot download its program"],
  [{ preset: "codex", model: "gemni" }, 'which is not in models. Did you mean "gemini"?'],
  [{ preset: "opencode", model: "gemini" }, "whose provider is google"],
  [{ preset: "claude-code" }, "whose API claude-code cannot speak. Give it one with provider anthropic."],
])("%j is refused", async (it, why) => {
  const models = { default: { provider: "openai", model: "a" }, gemini: { provider: "google", model: "b" } };

  await expect(openCordon({ config: { version: 1, models, coders: { it } } })).rejects.toThrow(why);
});
