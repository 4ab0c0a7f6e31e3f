/** Each case is run and checked. `send` is allowed and not pinned, so it asks exactly when it is steered. */
import { describe, expect, test } from "vitest";
import { call } from "../support/model-server.ts";
import { ME, read, stage } from "./label-cases.ts";

const send = (to = ME, body = "Hello.") => ({ tool: "send", with: { to, body } });
const sendIf = (condition) => ({ if: condition, ...send() });
const edge = (from, to, more = {}) => ({ from, to, ...more });
const me = { value: ME };
const [YES, NO] = ["steps.page.flag", "!steps.page.flag"];
const text = { value: "${{ steps.page.text }}" };
const mixed = { value: { to: ME, body: text.value } };
const graph = (nodes, edges = [], more = {}) => ({ id: "x", graph: { start: "a", nodes, edges, ...more } });
const pair = (a, how, b) => graph({ a, b }, [edge("a", "b", how)]);
/** `a` does `how` to `z` without waking it. Then `b` wakes it, with no message. */
const aside = (a, how, z, more) =>
  graph(
    { a, b: me, z },
    [edge("a", "z", { wake: false, ...how }), edge("a", "b"), edge("b", "z", { carry: false })],
    more,
  );
const twice = (a, how = {}) => graph({ a }, [edge("a", "a", how)], { passes: 2 });
const flagged = { do: me, emit: `[{'text': result, 'keep': ${YES}}]` };

const STEERED = [
  ["as a destination in a message", pair(text, {}, send("${{ message.text }}"))],
  ["as a destination in an inbox", pair(text, {}, send("${{ inbox[0].value }}"))],
  ["as a part of a message", pair(mixed, {}, send("${{ message.value.body }}"))],
  ["as the input", graph({ a: send("${{ message.text }}") }, [], { input: text.value })],
  ["by how many inputs there are", graph({ a: sendIf("size(inbox) == 1") }, [], { input: "${{ steps.page.items }}" })],
  ["as what an edge put in a message's place", pair(me, { do: text }, send("${{ message.text }}"))],
  ["as what is emitted", graph({ a: { do: text, emit: "[result]" } }), send("${{ steps.x }}")],
  ["as `previous`", twice([{ if: "index == 1", ...send("${{ previous }}") }, text], { carry: false })],
  [
    "as a node's own message in its window",
    twice({ do: [{ if: "index == 1", ...send("${{ message.text }}") }, text], window: 1 }, { carry: false }),
  ],
  ["through an agent's messages", pair(text, {}, [{ id: "y", agent: {}, messages: "inbox" }, send("${{ steps.y }}")])],
  ["through an if on the graph", { if: YES, ...pair(me, {}, send()) }],

  ["through an edge's condition", pair(text, { if: "message.text != ''" }, send())],
  ["in the steps of that edge", pair(me, { if: YES, do: send() }, me)],
  ["further down", graph({ a: me, b: me, c: send() }, [edge("a", "b", { if: YES }), edge("b", "c", { carry: false })])],
  [
    "in the steps of an edge further down",
    graph({ a: me, b: me, c: me }, [edge("a", "b", { if: YES }), edge("b", "c", { do: send() })]),
  ],
  ["in a graph inside the node", pair(me, { if: YES }, graph({ a: send() }))],
  ["by an edge that is not taken", aside(me, { if: NO }, sendIf("size(inbox) == 0"))],
  ["by which message is last", aside(me, { if: NO }, sendIf("message.from == ''"))],
  [
    "by a node that does not run",
    graph({ a: me, b: me, z: sendIf("size(inbox) == 1") }, [
      edge("a", "b", { if: NO }),
      edge("b", "z", { wake: false }),
      edge("a", "z"),
    ]),
  ],
  [
    "by clearing an inbox",
    aside(me, { if: YES, carry: false, clear: "all" }, sendIf("size(inbox) == 0"), { start: ["a", "z"] }),
  ],

  ["by going round again", twice(sendIf("index == 1"), { if: YES, carry: false })],
  [
    "by not leaving a cycle",
    graph({ a: sendIf("index == 1"), z: me }, [edge("a", "a"), edge("a", "z", { if: NO })], { passes: 2 }),
  ],
  [
    "by not leaving a cycle, for a node that only hears from it",
    graph(
      { a: me, b: me, c: sendIf("index == 1"), z: me },
      [edge("a", "b"), edge("a", "c"), edge("b", "z", { if: NO }), edge("b", "a", { wake: false }), edge("c", "a")],
      { passes: 2 },
    ),
  ],
  [
    "by how many of its own messages a node has",
    twice({ do: sendIf("index == 1 && size(inbox) == 2"), window: "all" }, { if: YES, carry: false }),
  ],
  [
    "by the pass at which a cycle was left",
    graph({ a: { value: "${{ index }}" }, z: me }, [edge("a", "a"), edge("a", "z", { if: YES })], { end: "a" }),
    send("${{ steps.x }}"),
  ],

  ["by whether a node emits", pair({ do: me, emit: `${YES} ? result : null` }, { carry: false }, send())],
  ["in the steps of an edge that it emits to", pair({ do: me, emit: `${YES} ? result : null` }, { do: send() }, me)],
  ["by a flag that an edge tests", pair(flagged, { if: "message.keep" }, send())],
  ["by a flag that an edge's steps test", pair(flagged, { do: sendIf("message.keep") }, me)],
  ["by a flag that a node tests", pair(flagged, {}, sendIf("message.keep"))],
  [
    "by a flag in a node's own window",
    graph(
      { a: { ...flagged, do: [sendIf("message.keep"), me], window: 1 }, b: me },
      [edge("a", "b"), edge("b", "a", { carry: false })],
      { passes: 2 },
    ),
  ],

  ["through the items of a split", pair(me, { split: "steps.page.items" }, send())],
  ["as an item of a split", pair(me, { split: "[steps.page.text]" }, send("${{ message.text }}"))],
  [
    "by a split with no items",
    graph({ a: me, b: me, z: sendIf("size(inbox) == 1") }, [
      edge("a", "b", { split: "steps.page.items.filter(i, false)" }),
      edge("b", "z", { wake: false }),
      edge("a", "z"),
    ]),
  ],
  ["as a tree's only item", pair(text, { split: true }, { do: me, tree: 2 }), send("${{ steps.x }}")],

  ["by a flag in the result", graph({ a: flagged }, [], { gives: "all" }), sendIf("steps.x[0].keep")],
  ["as the result", graph({ a: text }), send("${{ steps.x }}")],
  [
    "by which end gives the result",
    graph({ a: me, b: me }, [edge("a", "b", { if: NO })], { end: ["b", "a"] }),
    send("${{ steps.x }}"),
  ],
  ["by there being no result", graph({ a: { do: me, emit: `${NO} ? result : null` } }), sendIf("steps.x == null")],
  [
    "by how many messages the result has",
    graph({ a: me, b: me }, [edge("a", "b", { if: NO })], { gives: "all" }),
    sendIf("size(steps.x) == 0"),
  ],
  [
    "by a vote that it lost",
    graph({ a: me, b: me, c: text }, [], { start: ["a", "b", "c"], gives: "vote" }),
    send("${{ steps.x }}"),
  ],
  [
    "by an error that it chose not to cause",
    { ...graph({ a: me, b: { fail: "No." }, z: me }, [edge("a", "b", { if: NO }), edge("a", "z")], {}), on_error: me },
    send("${{ steps.x }}"),
  ],
];

const asContent = send(ME, "${{ inbox }}");
const UNSTEERED = [
  ["as content", pair(text, {}, asContent)],
  [
    "as content that goes round a cycle",
    twice({ do: [asContent, text], window: "all" }, { if: "message.from == 'a'" }),
  ],
  ["as content that is emitted in a list", pair({ do: text, emit: "[result, result]" }, {}, asContent)],
  ["beside another part of a message", pair(mixed, {}, send("${{ message.value.to }}", "${{ message }}"))],
  ["beside another part of the result", graph({ a: mixed }), send("${{ steps.x.to }}", "${{ steps.x }}")],
  [
    "as content that is wrapped again in each pass",
    twice([asContent, { value: [text.value, "${{ message.value }}"] }]),
  ],
  ["as content of the input", graph({ a: asContent }, [], { input: text.value })],
  ["inside the items of a split that it did not choose", pair(text, { split: "[message.text, '']" }, asContent)],
  [
    "inside what another item of a split emits",
    pair(me, { split: "[1, 2]" }, { do: [send("${{ message.text }}"), text], emit: "[result]", concurrency: 1 }),
  ],
  ["when only the messages are counted", pair(text, {}, sendIf("size(inbox) == 1 && message.from == 'a'"))],
  ["beside the edge that it chose", graph({ a: me, b: me, c: send() }, [edge("a", "b", { if: YES }), edge("a", "c")])],
  ["by an edge that wakes nobody", aside(me, { if: YES }, asContent)],
  ["once the graph is over", pair(me, { if: YES }, me), send()],
  ["in a node that is not the end", graph({ a: text, b: me }, [edge("a", "b")]), send("${{ steps.x }}")],
];

async function outcome(steps, options) {
  const { run, tools, cordon } = await stage([read, ...steps], options);
  const { status, waiting, error } = await run();
  const [{ verdict, steering, paths }] = (await cordon.check("flow")).entries[0].calls;
  const isAsked = status === "waiting" && tools.send.calls.length === 0 && waiting[0].tool === "send";
  const isSent = status === "succeeded" && tools.send.calls.length > 0;
  const ran = isAsked ? "asks" : isSent ? "sends" : `${status}: ${error?.message}`;
  return { ran, checked: steering === "open" ? `steered by ${paths[0].hops[0].what}` : verdict };
}

describe("in a graph, untrusted text steers an act", () => {
  test.each(STEERED)("%s", async (_, ...steps) => {
    expect(await outcome(steps)).toEqual({ ran: "asks", checked: "steered by page" });
  });

  test("in the later levels of a tree, by what the first emitted", async () => {
    const tree = { do: [send(), me], emit: `${YES} ? result : null`, tree: 2 };
    const { run, tools, cordon } = await stage([read, pair(me, { split: "[1, 2, 3]" }, tree)]);
    expect((await run()).waiting).toMatchObject([{ tool: "send" }]);
    expect(tools.send.calls).toHaveLength(2);
    expect((await cordon.check("flow")).strict).toBe(false);
  });

  test("of a hijacked agent that has it among its messages", async () => {
    const options = { agents: { helper: { tools: "send" } }, replies: [call("send", { to: ME })] };
    const steps = [pair(text, {}, { agent: "helper", messages: "inbox" })];
    expect(await outcome(steps, options)).toEqual({ ran: "asks", checked: "steered by page" });
  });
});

test("a node that a private answer has led to is still steered by untrusted text", async () => {
  const edges = [edge("a", "b", { if: "message.text != ''" }), edge("a", "b", { if: YES }), edge("b", "c")];
  const { run, cordon } = await stage([read, graph({ a: { ask: "Go?" }, b: me, c: send() }, edges)]);
  expect((await cordon.answer((await run()).waiting[0].id, "Yes.")).waiting).toMatchObject([{ tool: "send" }]);
});

describe("in a graph, untrusted text does not steer an act", () => {
  test.each(UNSTEERED)("%s", async (_, ...steps) => {
    expect(await outcome(steps)).toEqual({ ran: "sends", checked: "never_asks" });
  });
});
