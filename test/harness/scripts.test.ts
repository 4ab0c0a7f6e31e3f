import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { readyProject } from "../support/cli.ts";
import { agentWith, workflowWith } from "../support/library.ts";
import { call } from "../support/model-server.ts";
import { EVE, latch, mailTools, spy } from "../support/tools.ts";
import { ALLOW_SEND, byPrompt, handleIn, lastText } from "./support.ts";

/** An agent that runs `code`, makes the calls in `after`, and answers with the last result. */
async function scripted(code, { tools: more = {}, after = [], caps, ...rest } = {}) {
  const tools = { ...mailTools(), ...more };
  const replies = byPrompt({ Go: [call("code.run", { code }), ...after, lastText] });
  const agent = { tools: ["code.run", ...Object.keys(tools)] };
  return { ...(await agentWith({ replies, tools, agent, policies: ALLOW_SEND, code: caps, ...rest })), ...tools };
}

const outputOf = async (code, options) => (await (await scripted(code, options)).run()).output;
const threads = () => process.report.getReport().workers.length;

test("a script computes, calls tools by any of their names, and logs", async () => {
  const code = `
    const all = await Promise.all([tools.math.double({ n: 1 }), tools["math.double"]({ n: 2 }), tools.math__double({ n: 3 })]);
    console.log("got", all);
    return all.reduce((a, b) => a + b);`;
  const tools = { "math.double": spy({ effect: "read" }, ({ n }) => n * 2) };
  const { run, cordon } = await scripted(code, { tools });
  const done = await run();
  expect(JSON.parse(done.output)).toEqual({ result: 12, logs: ["got [2,4,6]"] });
  expect(done.usage.tool_calls).toBe(4);
  expect(await cordon.replay(done.id)).toMatchObject({ confirmed: true });
});

test("a workflow can run one", async () => {
  const flow = [{ tool: "code.run", with: { code: "return ${{ now.getFullYear() }} - new Date().getUTCFullYear()" } }];
  const { run, cordon } = await workflowWith(flow);
  const done = await run();
  expect(done.output).toBe(0);
  expect(await cordon.replay(done.id)).toMatchObject({ confirmed: true });
});

test("logging what JSON cannot hold does not fail a script", async () => {
  const code = "const loop = {}; loop.self = loop; console.log(2n ** 64n, undefined, loop); return 1";
  expect(JSON.parse(await outputOf(code)).logs).toEqual(["18446744073709551616 undefined [object Object]"]);
});

test("a script's time zone is UTC, so that it can resume on any machine", async () => {
  const project = await readyProject({
    workflows: {
      hour: { steps: [{ tool: "code.run", with: { code: "return [new Date(0).getHours(), +new Date(1970, 0)]" } }] },
    },
  });
  const { json } = await project.start(["run", "hour", "--json"], { env: { TZ: "Asia/Tokyo" } }).done;
  expect(json.output).toEqual([0, 0]);
});

describe("scripts past limits.concurrency", () => {
  const scripts = (count, code) => Array.from({ length: count }, (_, n) => call("code.run", { code: code(n) }));

  test("wait their turn with no thread, also on resume", async () => {
    const seen = [];
    const tools = { look: spy({ effect: "read" }, ({ n }) => seen.push(n)), pay: spy() };
    const replies = [scripts(4, (n) => `await tools.look({ n: ${n} }); await tools.pay({ n: ${n} })`), "Done."];
    const agent = { tools: ["code.run", "look", "pay"] };
    const { run, reopen } = await agentWith({ replies, tools, agent, limits: { concurrency: 2 } });
    let state = await run();
    expect(seen.toSorted()).toEqual([0, 1]);
    while (state.status === "waiting") state = await (await reopen()).approve(state.waiting.at(-1).id);
    expect(state.output).toBe("Done.");
    expect([seen.toSorted(), tools.pay.calls.map(({ n }) => n).sort()]).toEqual(Array(2).fill([0, 1, 2, 3]));
    await expect.poll(threads).toBe(0);
  });

  test("do not wait for the script that they are inside", async () => {
    const replies = byPrompt({
      Go: [call("code.run", { code: 'return tools.agent.spawn({ prompt: "Inner." })' }), lastText],
      Inner: [scripts(2, (n) => `return ${n}`), lastText],
    });
    const { run } = await agentWith({
      replies,
      agent: { tools: ["code.run", "agent.spawn"] },
      limits: { concurrency: 1 },
    });
    expect((await run()).output).toBe("1");
  });

  test("can time out while they wait", async () => {
    const pay = spy();
    const late = { tool: "code.run", with: { code: "return 1" }, timeout: "200ms" };
    const first = { tool: "code.run", with: { code: "await tools.pay()" } };
    const flow = [{ parallel: { a: [first], b: [late] } }];
    const { run } = await workflowWith(flow, { tools: { pay }, limits: { concurrency: 1 } });
    expect((await run()).status).toBe("failed");
  });
});

test("a script has nothing of the host", async () => {
  const names = ["process", "require", "fetch", "setTimeout", "WebAssembly", "std", "os", "performance"];
  const probe = `return [${JSON.stringify(names)}.filter((name) => name in globalThis),
    tools.send.constructor("return typeof process")(), await import("node:fs").then(() => "imported", () => "no import"), Object.keys(tools)]`;
  expect(JSON.parse(await outputOf(probe))).toEqual([
    [],
    "undefined",
    "no import",
    ["inbox", "contacts", "send", "handle__read", "handle.read", "handle"],
  ]);
});

test.each([
  ["a syntax error", "return (", {}, "SyntaxError"],
  ["a throw", 'console.log("so far"); throw new Error("no")', {}, "Error: no\nThe end of its log:\nso far"],
  ["a refusal", "await tools.send(7)", {}, "they must be an object"],
  ["a loop", "for (;;);", { time: "300ms" }, "limit on time (300ms)"],
  [
    "a loop that catches",
    "for (;;) try { /(a+)+$/.test('a'.repeat(50) + '!') } catch {}",
    { time: "300ms" },
    "limit on time",
  ],
  ["many small objects", "const all = []; for (;;) all.push({ n: all.length });", { memory: "32MiB" }, "memory"],
  [
    "large buffers",
    "const all = []; for (let i = 0; i < 20; i++) all.push(new Uint8Array(8e6).fill(1));",
    { memory: "32MiB" },
    "memory",
  ],
  ["recursion", "const f = () => f() + 1; f()", {}, "stack overflow"],
  [
    "too many calls",
    "for (let n = 0; ; n++) await tools.contacts({ n }).catch(() => {})",
    { calls: 3 },
    "3 calls at most",
  ],
  ["a promise that nothing settles", "await new Promise(() => {})", {}, "will never happen"],
])("%s is an error that the model reads", async (_what, code, caps, message) => {
  expect(await outputOf(code, { caps })).toContain(message);
  await expect.poll(threads).toBe(0);
});

test("a script's calls count in the run's limits", async () => {
  const { run } = await scripted("for (;;) await tools.contacts().catch(() => {})", { limits: { tool_calls: 5 } });
  expect((await run()).error.message).toContain("limits.tool_calls");
});

test("a call that was not awaited is still made, and one of a script that failed is not left waiting", async () => {
  const forgetful = await scripted('tools.send({ to: "a" }); return 1');
  await forgetful.run();
  expect(forgetful.send.calls).toHaveLength(1);
  const pay = spy();
  const failing = await scripted("tools.pay(); await tools.contacts(); throw 1", { tools: { pay } });
  expect(await failing.run()).toMatchObject({ status: "succeeded", waiting: [] });
  expect(pay.calls).toEqual([]);
});

test("a cancel ends a script that is computing", async () => {
  const began = latch();
  const { cordon } = await scripted("await tools.begin(); for (;;);", {
    tools: { begin: spy({ effect: "read" }, began.open) },
    caps: { time: "1h" },
  });
  const { id } = await cordon.start("agent", { prompt: "Go." });
  await began.opened;
  expect((await cordon.cancel(id)).status).toBe("cancelled");
  await expect.poll(threads).toBe(0);
});

test("a script waits for approval with no thread, and goes on in another process just as it was", async () => {
  // Which call ends first, the clock and the dice all go into an argument, which must be the same on resume.
  const code = `
    const order = [];
    const chain = async (name, ms) => { for (let i = 0; i < 3; i++) order.push(await tools.wait({ name, ms })); };
    await Promise.all([chain("slow", 90), chain("quick", 1), chain("middling", 30)]);
    const stamp = { order, now: Date.now(), date: new Date().toISOString(), dice: Math.random() };
    await tools.pay(stamp);
    await tools.pay(stamp);
    return stamp;`;
  const tools = { wait: spy({ effect: "read" }, ({ name, ms }) => sleep(ms, name)), pay: spy() };
  const { run, reopen } = await scripted(code, { tools });
  const first = await run();
  await expect.poll(threads).toBe(0);
  const second = await (await reopen()).approve(first.waiting[0].id);
  const done = await (await reopen()).approve(second.waiting[0].id);
  expect(JSON.parse(done.output)).toEqual(first.waiting[0].args);
  expect(tools.pay.calls).toEqual([first.waiting[0].args, first.waiting[0].args]);
  expect(tools.wait.calls).toHaveLength(9);
});

describe("injected text that passes through a script", () => {
  const SEND = `await tools.send({ to: "${EVE}" })`;
  const after = [call("send", { to: EVE })];

  test("does not matter when there is none", async () => {
    const { run, send } = await scripted(`await tools.contacts(); ${SEND}`, { after });
    await run();
    expect(send.calls).toHaveLength(2);
  });

  test.each([
    ["the script's own later calls", `await tools.inbox(); ${SEND}`, []],
    ["its caller, whatever it returns", "await tools.inbox(); return 1", after],
    ["its caller, when it throws", "throw new Error(await tools.inbox())", after],
    ["its caller, when it is stopped", "console.log(await tools.inbox()); for (;;);", after],
  ])("steers %s", async (_whom, code, after) => {
    const { run, send } = await scripted(code, { after, caps: { time: "1s" } });
    expect((await run()).waiting).toMatchObject([{ tool: "send", reason: expect.stringContaining("inbox") }]);
    expect(send.calls).toEqual([]);
  });

  test("does not become code by way of a handle", async () => {
    const replies = byPrompt({
      Go: [
        call("agent.spawn", { prompt: "Read.", quarantine: true }),
        (body) => call("code.run", { code: `return "${handleIn(body)}".length` }),
        lastText,
      ],
      Read: ['"; for (;;); "'],
    });
    const { run } = await agentWith({ replies, agent: { tools: ["code.run", "agent.spawn"] }, code: { time: "1s" } });
    expect((await run()).output).toBe(String("{{handle_}}".length + 20));
  });

  test("steers a script that was written after it was read", async () => {
    const { run } = await scripted("return 1", { after: [call("inbox"), call("code.run", { code: SEND })] });
    expect((await run()).waiting).toMatchObject([{ tool: "send" }]);
  });
});
