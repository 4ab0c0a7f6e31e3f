import { describe, expect, test, vi } from "vitest";
import { breakInserts } from "../support/database.ts";
import { never, sendJson } from "../support/http.ts";
import { agentWith } from "../support/library.ts";
import { call } from "../support/model-server.ts";
import { latch, spy } from "../support/tools.ts";

const forever = ({ turn }) => call("t", { turn });
const several = (count) => Array.from({ length: count }, (_, n) => call("t", { n }));
const allow = [{ action: "allow" }];
const reached = (name) => ({
  status: "failed",
  error: { code: "limit", message: expect.stringContaining(`limits.${name}`) },
});

test("turns: a model that never stops is called exactly that often", async () => {
  const { run, model } = await agentWith({
    replies: forever,
    tools: { t: spy({ effect: "read" }) },
    limits: { turns: 3 },
  });
  expect(await run()).toMatchObject({ ...reached("turns"), usage: { turns: 3, tool_calls: 3, tokens: 330 } });
  expect(model.requests).toHaveLength(3);
});

test.each(["tool_calls", "acts"])("%s: parallel calls cannot overshoot", async (name) => {
  const t = spy({ returns: [] });
  const { run } = await agentWith({ replies: [several(20)], tools: { t }, policies: allow, limits: { [name]: 3 } });
  const ended = await run();
  expect(ended).toMatchObject({ ...reached(name), waiting: [] });
  expect(t.calls.length).toBeLessThanOrEqual(3);
});

test.each(["tool_calls", "acts"])("%s: all of it can be used", async (name) => {
  const t = spy({ returns: [] });
  const { run } = await agentWith({ replies: forever, tools: { t }, policies: allow, limits: { [name]: 3 } });
  expect(await run()).toMatchObject(reached(name));
  expect(t.calls).toHaveLength(3);
});

test("tool_calls: refused calls count too", async () => {
  const { run } = await agentWith({ replies: forever, limits: { tool_calls: 4 } });
  expect(await run()).toMatchObject({ ...reached("tool_calls"), usage: { tool_calls: 4 } });
});

test("approvals: a person cannot be worn down, and a resume does not reset the count", async () => {
  const { run, reopen } = await agentWith({ replies: forever, tools: { t: spy() }, limits: { approvals: 2 } });
  const second = await (await reopen()).deny((await run()).waiting[0].id);
  expect(await (await reopen()).deny(second.waiting[0].id)).toMatchObject({ ...reached("approvals"), waiting: [] });
});

describe.each([
  ["tokens", 500, (tokens) => tokens],
  ["cost_usd", 0.001, (tokens) => tokens * 2e-6],
])("%s", (name, limit, priced) => {
  test("the provider is told to stop where the budget does", async () => {
    const { run, model } = await agentWith({ replies: ["Done."], limits: { [name]: limit } });
    await run();
    const { max_tokens } = model.requests[0].body;
    expect(priced(max_tokens)).toBeLessThan(limit);
    expect(priced(max_tokens)).toBeGreaterThan(limit * 0.9);
  });

  test("a prompt that it cannot pay for is never sent", async () => {
    const { run, model } = await agentWith({ replies: ["Done."], limits: { [name]: limit } });
    expect(await run("word ".repeat(2000))).toMatchObject(reached(name));
    expect(model.requests).toEqual([]);
  });

  test("a reply that it cuts short fails the run, and is charged", async () => {
    const choices = [{ message: { role: "assistant", content: "Half" }, finish_reason: "length" }];
    const replies = ({ response }) =>
      sendJson(response, { choices, usage: { prompt_tokens: 20, completion_tokens: 400 } });
    const { run } = await agentWith({ replies, limits: { [name]: limit } });
    expect(await run()).toMatchObject({ ...reached(name), usage: { tokens: 420 } });
  });
});

test("a run that is killed just after the budget cut its reply short still fails", async () => {
  const choices = [{ message: { role: "assistant", content: "Half" }, finish_reason: "length" }];
  const { run, cordon, home } = await agentWith({
    replies: ({ response }) => sendJson(response, { choices }),
    limits: { tokens: 500 },
  });
  const mend = await breakInserts(home, "events", "run.ended");
  await expect(run()).rejects.toMatchObject({ code: "store" });
  await mend();
  expect(await cordon.resume((await cordon.list())[0].id)).toMatchObject(reached("tokens"));
});

test("a model call that was never settled counts at the most that it could have cost", async () => {
  const { cordon, model } = await agentWith({ replies: never, model: { max_output_tokens: 5000 } });
  const { id } = await cordon.start("agent", { prompt: "Go." });
  await expect.poll(() => model.requests).toHaveLength(1);
  expect((await cordon.cancel(id)).usage.tokens).toBeGreaterThan(5000);
});

describe("duration", () => {
  test("aborts a call in flight", async () => {
    const { run } = await agentWith({ replies: never, limits: { duration: "100ms" } });
    expect(await run()).toMatchObject(reached("duration"));
  });

  test("counts work, across resumes, and not waiting", async () => {
    const now = Date.now.bind(Date);
    let skipped = 0;
    vi.spyOn(Date, "now").mockImplementation(() => now() + skipped);
    const work = () => {
      skipped += 40 * 60_000;
    };
    const t = spy({}, work);
    const { run, cordon } = await agentWith({ replies: forever, tools: { t }, limits: { duration: "1h" } });
    let state = await run();
    while (state.status === "waiting") {
      skipped += 10 * 3_600_000;
      state = await cordon.approve(state.waiting[0].id);
    }
    expect(state).toMatchObject({ ...reached("duration"), waiting: [] });
    expect(t.calls).toHaveLength(2);
  });
});

test("concurrency: that many calls are in flight at once, and no more", async () => {
  const full = latch();
  let [inFlight, most] = [0, 0];
  const t = spy({ effect: "read" }, async () => {
    most = Math.max(most, ++inFlight);
    if (inFlight === 3) setImmediate(full.open);
    await full.opened;
    inFlight--;
  });
  const { run } = await agentWith({ replies: [several(10), "Done."], tools: { t }, limits: { concurrency: 3 } });
  expect(await run()).toMatchObject({ status: "succeeded" });
  expect([most, t.calls.length]).toEqual([3, 10]);
});

describe("the breaker", () => {
  test.each([
    ["one call", () => call("t"), 5],
    ["one call within a turn", () => Array(40).fill(call("t")), 5],
    ["two calls by turns", ({ turn }) => call("t", { side: turn % 2 }), 10],
  ])("ends a run that repeats %s with the same result", async (_what, replies, most) => {
    const t = spy({ effect: "read" });
    expect(await (await agentWith({ replies, tools: { t } })).run()).toMatchObject(reached("repeats"));
    expect(t.calls.length).toBeLessThanOrEqual(most + 1);
  });

  test("lets a run poll while the result keeps changing", async () => {
    const t = spy({ effect: "read" }, () => t.calls.length);
    const { run } = await agentWith({ replies: ({ turn }) => (turn < 12 ? call("t") : "Done."), tools: { t } });
    expect(await run()).toMatchObject({ status: "succeeded" });
  });
});
