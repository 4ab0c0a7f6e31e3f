import { expect, test } from "vitest";
import { workflowWith } from "../support/library.ts";
import { spy } from "../support/tools.ts";
import { scene } from "./kill-scene.ts";

const edge = (from, to, more = {}) => ({ from, to, ...more });

test("a graph that is killed again and again ends as it would have, with no act made twice", async () => {
  const send = (key) => [{ tool: "send", with: { key } }, { value: key }];
  const nodes = {
    lead: send("lead${{ index }}"),
    work: send("${{ message.text }}"),
    think: { agent: {}, messages: "inbox" },
    join: { do: { value: "${{ inbox.filter(m, m.from != 'join').map(m, m.text) }}" }, window: "all" },
    report: { value: "${{ message.value }}" },
  };
  const edges = [
    edge("lead", "work", { split: "[message.text + 'x', message.text + 'y']" }),
    edge("lead", "think"),
    ...["work", "think"].map((from) => edge(from, "join")),
    edge("join", "lead"),
    edge("join", "report", {
      if: "size(message.value) == 6",
      do: [...send("edge"), { value: "${{ message.value }}" }],
    }),
  ];
  const flow = { steps: [{ graph: { start: "lead", nodes, edges } }] };
  const victims = ["lead0x", "lead1", "edge"];
  const { live, kill, finish, applied } = await scene(
    { flow },
    {
      reply: () => "Hm.",
      // Each has been applied, and the process dies before it hears so.
      onCall: (moment, { args }) =>
        moment === "after" && args.key === victims[0] ? victims.shift() && kill() : undefined,
    },
  );
  while (victims.length > 0) expect(await live("never")).toBe(true);
  const { run } = await finish();
  expect(run).toMatchObject({ status: "succeeded", output: ["Hm.", "lead0x", "lead0y", "Hm.", "lead1x", "lead1y"] });
  expect(applied.map(({ key }) => key).sort()).toEqual([
    "edge",
    "lead0",
    "lead0x",
    "lead0y",
    "lead1",
    "lead1x",
    "lead1y",
  ]);
});

/** `pay` charges in each of three passes, and `flaky` fails in the second until it is mended. */
async function shop(more = {}) {
  const state = { isBroken: true };
  const tools = {
    page: spy({ effect: "read", returns: ["untrusted"] }, () => true),
    charge: spy({ returns: [], content: ["n"] }, ({ n }) => `ch_${n}`),
    refund: spy({ returns: [] }),
    flaky: spy({ effect: "read", returns: [] }, ({ n }) =>
      state.isBroken && n === 1 ? Promise.reject(new Error("Down.")) : n,
    ),
  };
  const undo = { tool: "refund", with: { id: "${{ result }}", after: "${{ message.from }}" } };
  const nodes = {
    pay: { tool: "charge", with: { n: "${{ index }}" }, undo },
    flaky: { tool: "flaky", with: { n: "${{ index }}" } },
  };
  const graph = {
    start: "pay",
    end: "pay",
    passes: 3,
    nodes,
    edges: [edge("pay", "flaky"), edge("flaky", "pay", more.back)],
  };
  const steps = [
    { id: "page", tool: "page" },
    { graph, ...more.step },
  ];
  const opened = await workflowWith(steps, { tools, policies: [{ action: "allow" }] });
  return { ...opened, tools, mend: () => Object.assign(state, { isBroken: false }) };
}

test("a retry goes on in the middle of a cycle, and a replay confirms it", async () => {
  const { run, cordon, tools, mend } = await shop();
  const failed = await run();
  mend();
  const { id, output } = await cordon.retry(failed.id);
  expect([failed.status, output, tools.charge.calls]).toEqual(["failed", "ch_2", [{ n: 0 }, { n: 1 }, { n: 2 }]]);
  expect(await cordon.replay(id)).toMatchObject({ confirmed: true });
});

test("the graph's own retry asks before a node could repeat an act", async () => {
  const { run, tools } = await shop({ step: { retry: { times: 1, delay: "1ms" } } });
  expect((await run()).waiting).toMatchObject([{ tool: "charge", reason: expect.stringContaining("could repeat") }]);
  expect(tools.charge.calls).toHaveLength(2);
});

test("compensation undoes each pass, latest first, with the message that it had", async () => {
  const { run, cordon, tools } = await shop();
  expect((await cordon.compensate((await run()).id)).status).toBe("succeeded");
  expect(tools.refund.calls).toEqual([
    { id: "ch_1", after: "flaky" },
    { id: "ch_0", after: "TASK" },
  ]);
});

test("an edge that steered a node has steered its undo", async () => {
  const { run, cordon, tools } = await shop({ back: { if: "steps.page" } });
  const { id } = await cordon.approve((await run()).waiting[0].id);
  expect((await cordon.compensate(id)).waiting).toMatchObject([{ tool: "refund", args: { id: "ch_1" } }]);
  expect(tools.refund.calls).toEqual([]);
});
