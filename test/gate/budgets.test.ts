/** Budgets that runs share. Every reply of the test model uses 110 tokens, which cost $0.00012. */
import { describe, expect, test, vi } from "vitest";
import { ledgerOf } from "../support/ledger.ts";
import { agentWith } from "../support/library.ts";
import { latch } from "../support/tools.ts";

const within = (budgets, more = {}) => agentWith({ replies: () => "Done.", budgets, ...more });

/** How many runs succeed before one does not. */
async function runsUntilSpent(run, options) {
  for (let count = 0; count < 10; count++) {
    const { error } = await run("Go.", options);
    if (error) return { count, ...error };
  }
}

describe.each([
  ["tokens", 330, "330 tokens"],
  ["cost_usd", 0.00036, "$0.00036"],
])("of %s", (measure, max, shown) => {
  test.each([
    ["home", { principal: "bob", conversation: "b" }, 0],
    ["principal", { principal: "ada", conversation: "b" }, 0],
    ["principal", { principal: "bob", conversation: "a" }, 3],
    ["conversation", { principal: "ada", conversation: "b" }, 3],
    ["conversation", { principal: "bob", conversation: "a" }, 3],
  ])("one that is spent by a %s leaves %j with %i runs", async (per, other, count) => {
    const { run } = await within([{ per, period: "1d", [measure]: max }]);
    const message = expect.stringContaining(`the budget of this ${per} (${shown} in any 1d)`);
    expect(await runsUntilSpent(run, { principal: "ada", conversation: "a" })).toEqual({
      count: 3,
      code: "limit",
      message,
    });
    expect(await runsUntilSpent(run, other)).toMatchObject({ count });
  });
});

test("a reply is told to stop where the budget does, and the budget renews with its period", async () => {
  const { run, model } = await within([{ per: "home", period: "1h", tokens: 330 }]);
  await runsUntilSpent(run);
  const caps = model.requests.map(({ body }) => body.max_tokens);
  expect([caps[0] < 330, caps[0] - caps[1]]).toEqual([true, 110]);
  const now = Date.now;
  vi.spyOn(Date, "now").mockImplementation(() => now() + 3_600_001);
  expect(await runsUntilSpent(run)).toMatchObject({ count: 3 });
});

test("`principal` says whom one binds", async () => {
  const { run } = await within([{ per: "principal", principal: "bot-*", period: "1d", tokens: 0 }]);
  expect(await run("Go.", { principal: "bot-1" })).toMatchObject({ error: { code: "limit" } });
  expect(await run("Go.", { principal: "ada" })).toMatchObject({ status: "succeeded" });
});

test("runs in two processes at once cannot reserve more than there is", async () => {
  const gate = latch();
  const replies = () => gate.opened.then(() => "Done.");
  const { cordon, reopen, model, home } = await within([{ per: "home", period: "1d", tokens: 2500 }], {
    replies,
    model: { max_output_tokens: 1000 },
  });
  const both = [cordon, await reopen()];
  const runs = Array.from({ length: 10 }, (_, i) => both[i % 2].run("agent", { prompt: "Go." }));
  await expect.poll(async () => (await cordon.list({ status: "failed" })).length + model.requests.length).toBe(10);
  const total = () => ledgerOf(home).reduce((sum, { amount }) => sum + amount, 0);
  expect([model.requests.length, total() <= 2500]).toEqual([3, true]);
  gate.open();
  await Promise.all(runs);
  expect(total()).toBe(330);
});

test("a call that was cut off stays charged at the most that it could have cost, beside the one that repeats it", async () => {
  let isFirst = true;
  const replies = () => (isFirst ? new Promise(() => {}) : "Done.");
  const { cordon, reopen, model, home } = await within([{ per: "home", period: "1d", tokens: 1e6 }], { replies });
  const { id } = await cordon.start("agent", { prompt: "Go." });
  await expect.poll(() => model.requests.length).toBe(1);
  await cordon.close();
  isFirst = false;
  const { usage } = await (await reopen()).resume(id);
  expect(
    ledgerOf(home)
      .map(({ amount }) => amount)
      .sort((a, b) => a - b),
  ).toEqual([110, usage.tokens - 110]);
});
