import { describe, expect, test } from "vitest";
import { z } from "zod";
import { agentWith } from "../support/library.ts";
import { call } from "../support/model-server.ts";
import { spy } from "../support/tools.ts";

/** What becomes of one call that nothing untrusted came before. */
async function outcome({ effect = "act", args = {}, options = {}, ...config }) {
  const pay = spy({ effect });
  const { run, model } = await agentWith({ replies: [call("pay", args), "Done."], tools: { pay }, ...config });
  const { status, waiting } = await run("Go.", options);
  if (status === "waiting") return { ran: pay.calls.length > 0, asked: waiting[0].reason };
  return { ran: pay.calls.length > 0, told: model.toolResults()[0] };
}

const RUNS = { ran: true, told: "Done." };
const ASKS = { ran: false, asked: expect.any(String) };

describe("with no policy", () => {
  test.each([
    ["read", RUNS],
    ["stage", RUNS],
    ["fetch", RUNS],
    ["act", ASKS],
  ])("%s", async (effect, expected) => expect(await outcome({ effect })).toEqual(expected));

  test("a tool that declares nothing is an act whose result has both labels", async () => {
    const { run, cordon } = await agentWith({ replies: [call("t"), call("t", { n: 2 })], tools: { t: spy() } });
    const second = await cordon.approve((await run()).waiting[0].id);
    const source = [{ at: "turn 1/call 1", what: "t" }];
    expect(second.waiting[0].labels).toEqual({ untrusted: source, sensitive: source });
  });
});

describe("a policy", () => {
  test.each([
    ["allow", RUNS],
    ["ask", { ran: false, asked: 'Policy "p" asks about this call.' }],
    ["deny", { ran: false, told: 'Refused: Policy "p" denies this call.' }],
    ["shadow", { ran: false, told: '{"held":true}' }],
  ])("can %s", async (action, expected) => {
    expect(await outcome({ policies: [{ name: "p", action }] })).toEqual(expected);
    expect(await outcome({ policies: [{ name: "p", action }], effect: "read" })).toEqual(expected);
  });

  test("decides only if it is the first to match", async () => {
    const policies = [{ tool: "fs.*", action: "deny" }, { tool: "pay", action: "allow" }, { action: "deny" }];
    expect(await outcome({ policies })).toEqual(RUNS);
  });

  test.each([
    [{ tool: "p*" }, { tool: "f*" }],
    [{ caller: "agent" }, { caller: "other*" }],
    [{ principal: ["bo", "ad*"] }, { principal: "bo" }],
    [{ effect: "act" }, { effect: ["read", "fetch"] }],
    [{ when: "args.amount + 1 <= 100" }, { when: "args.amount > 99.5" }],
    [{ when: "args.amount <= inputs.cap" }, { when: "args.amount < inputs.cap" }],
    [{ when: "principal == 'ada' && caller == 'agent'" }, { when: "'untrusted' in labels" }],
  ])("matches by %j and not by %j", async (hit, miss) => {
    const given = { args: { amount: 99 }, options: { principal: "ada", inputs: { cap: 99 } } };
    expect(await outcome({ ...given, policies: [{ ...hit, action: "allow" }] })).toEqual(RUNS);
    expect(await outcome({ ...given, policies: [{ ...miss, action: "allow" }] })).toEqual(ASKS);
  });

  test.each(["args.missing < 100", "args.amount < 100", "args.amount", "1 / 0 == 1"])(
    "denies when its condition, %s, is an error",
    async (when) => {
      const policies = [{ when, action: "allow" }, { action: "allow" }];
      const refused = { ran: false, told: expect.stringContaining("could not be evaluated") };
      expect(await outcome({ args: { amount: "lots" }, policies })).toEqual(refused);
    },
  );
});

test.each([
  [{ when: "${{}}" }, "is not valid"],
  [{ tool: "pya*" }, "which no server offers"],
  [{ caller: "agnet" }, 'Did you mean "agent"?'],
])("a policy with %j is refused, since it would not match what was meant", async (policy, message) => {
  await expect(outcome({ policies: [{ ...policy, action: "allow" }] })).rejects.toThrow(message);
});

describe("before any policy", () => {
  const policies = [{ action: "allow" }];

  test("a tool that the agent does not list is neither shown nor callable", async () => {
    const tools = { look: spy({ effect: "read" }), wipe: spy() };
    const { run, model } = await agentWith({
      replies: [[call("wipe"), call("fs.read", { path: "package.json" })], "Done."],
      tools,
      agent: { tools: ["look"] },
      policies,
    });
    await run();
    expect(model.requests[0].body.tools.map((tool) => tool.function.name)).toEqual(["look"]);
    expect(model.toolResults()).toEqual(["Refused: There is no tool wipe.", "Refused: There is no tool fs.read."]);
    expect(tools.wipe.calls).toEqual([]);
  });

  test.each([[{ amount: "5" }], [{}], ["{oops"], ["[1]"]])("the arguments %j are refused", async (args) => {
    const pay = spy({ input: z.object({ amount: z.number() }) });
    const { run, model } = await agentWith({ replies: [call("pay", args), "Done."], tools: { pay }, policies });
    await run();
    expect(model.toolResults()[0]).toMatch(/^Refused: Invalid arguments/);
    expect(pay.calls).toEqual([]);
  });

  test("a validator that throws refuses the call", async () => {
    const pay = spy({ input: z.object({}).refine(() => JSON.parse("{")) });
    const { run, model } = await agentWith({ replies: [call("pay"), "Done."], tools: { pay }, policies });
    await run();
    expect(model.toolResults()[0]).toMatch(/^Refused/);
    expect(pay.calls).toEqual([]);
  });
});

test("a result that is too much for the secret scanner is blanked, and the run goes on", async () => {
  const big = spy({ effect: "read" }, () => `sk-${"a".repeat(2 ** 24 - 3)}`);
  const { run, model } = await agentWith({ replies: [call("big"), "Done."], tools: { big } });
  await run();
  expect(model.toolResults()).toEqual(["[redacted]"]);
});
