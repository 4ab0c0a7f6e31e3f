import { describe, expect, test } from "vitest";
import { eventsOf, workflowWith } from "../support/library.ts";
import { latch, spy } from "../support/tools.ts";

const CLEAN = { effect: "read", returns: [] };
const use = (source) => ({ value: `\${{ ${source} }}` });
const say = (value) => ({ value });
const edge = (from, to, more = {}) => ({ from, to, ...more });
const TEXTS = "inbox.map(m, m.text)";
const texts = use(TEXTS);

const runOf = async (graph, options) =>
  (await workflowWith([{ graph: { start: "a", ...graph } }], options)).run({}, { prompt: "Task" });
async function outputOf(graph, options) {
  const { status, error, output } = await runOf(graph, options);
  expect(status, error?.message).toBe("succeeded");
  return output;
}

/** Each call of `turn` waits for that of the next name, so they finish in reverse, and only if all run at once. */
function inReverse(...names) {
  const done = new Map(names.map((name) => [name, latch()]));
  return spy(CLEAN, async ({ name }) => {
    await done.get(names[names.indexOf(name) + 1])?.opened;
    setTimeout(() => done.get(name)?.open(), 10);
    return name;
  });
}

describe("edges", () => {
  test("carry a node's result as a message, and the first is the prompt", async () => {
    const nodes = { a: say({ got: "${{ message.from }}: ${{ message.text }}" }), b: use("inbox") };
    const value = { got: "TASK: Task" };
    expect(await outputOf({ nodes, edges: [edge("a", "b")] })).toEqual([
      { from: "a", role: "user", fixed: false, keep: false, value, text: JSON.stringify(value) },
    ]);
  });

  test.each([
    [5, "big"],
    [1, "small"],
    [3, null],
  ])("are taken when their condition holds: %s gives %s", async (input, output) => {
    const nodes = { a: use("message.value"), big: say("big"), small: say("small") };
    const edges = [edge("a", "big", { if: "message.value > 3" }), edge("a", "small", { if: "message.value < 3" })];
    expect(await outputOf({ input, nodes, edges })).toBe(output);
  });

  test("can change a message, carry none, or wake nobody", async () => {
    const nodes = { a: say("x"), b: say("y"), c: texts, asleep: { fail: "Woken." } };
    const edges = [
      edge("a", "b"),
      edge("a", "c", { wake: false, do: use("message.text + '!'") }),
      edge("b", "c", { carry: false }),
      edge("b", "asleep", { wake: false }),
    ];
    expect(await outputOf({ nodes, edges })).toEqual(["x!"]);
  });

  test.each([
    ["null", null],
    ["[result, 2]", ["user x", "user 2"]],
    ["{'text': result, 'role': 'assistant'}", ["user x"]],
    ["{'text': result, 'role': 'assistant', 'fixed': true}", ["assistant x"]],
  ])("carry what is emitted: %s", async (emit, output) => {
    const nodes = { a: { do: say("x"), emit }, b: use("inbox.map(m, m.role + ' ' + m.text)") };
    expect(await outputOf({ nodes, edges: [edge("a", "b")] })).toEqual(output);
  });

  test("join names that would mean something in a position or an object", async () => {
    const nodes = { "a/pass 1": say(1), constructor: say(2), "Chief Officer": use("inbox.map(m, m.from)") };
    const start = ["a/pass 1", "constructor"];
    expect(await outputOf({ start, nodes, edges: start.map((name) => edge(name, "Chief Officer")) })).toEqual(start);
  });
});

describe("a join", () => {
  test("runs once, after the longer way, and needs only one edge", async () => {
    const nodes = { a: say("a"), b: say("b"), c: say("c"), never: say("never"), z: use(`[index, ${TEXTS}]`) };
    const edges = [edge("a", "z"), edge("a", "b"), edge("b", "c"), edge("c", "z")];
    edges.push(edge("a", "never", { if: false }), edge("never", "z"));
    expect(await outputOf({ nodes, edges })).toEqual([0, ["a", "c"]]);
  });

  test("has its messages in the order of the senders' names, whichever finished first", async () => {
    const turn = (name) => ({ tool: "turn", with: { name } });
    const [start, nodes] = [["b", "c", "a"], { c: turn("c"), a: turn("a"), b: turn("b"), z: texts }];
    const graph = { start, nodes, edges: start.map((name) => edge(name, "z")) };
    expect(await outputOf(graph, { tools: { turn: inReverse("a", "b", "c") } })).toEqual(["a", "b", "c"]);
  });
});

describe("a cycle", () => {
  const count = use("previous == null ? 1 : previous + 1");

  test("goes round until an edge leads out, which wins over the edge back", async () => {
    const nodes = { a: count, b: use("[message.value, index]"), z: use("message.value") };
    const edges = [edge("a", "b"), edge("b", "a"), edge("b", "z", { if: "message.value[0] >= 3" })];
    expect(await outputOf({ nodes, edges })).toEqual([3, 2]);
  });

  test("ends when no edge leads back, or with a warning at its bound", async () => {
    const graph = { end: "a", nodes: { a: count }, edges: [edge("a", "a", { if: "message.value < 4" })] };
    expect(await outputOf(graph)).toBe(4);
    const events = [];
    expect(await outputOf({ ...graph, passes: 2 }, { onEvent: (event) => events.push(event) })).toBe(2);
    expect(JSON.stringify(events)).toContain("the cycle through a was ended after 2 passes");
  });

  test("inside another has its passes afresh each time", async () => {
    const nodes = { a: say(0), b: say(0), c: count };
    const edges = [edge("a", "b"), edge("b", "c"), edge("c", "b"), edge("c", "a", { if: "message.value % 2 == 0" })];
    expect(await outputOf({ end: "c", passes: 3, nodes, edges })).toBe(6);
  });

  test("that is entered at two nodes fails, and says what to do", async () => {
    const graph = { start: ["a", "b"], nodes: { a: say(1), b: say(2) }, edges: [edge("a", "b"), edge("b", "a")] };
    expect((await runOf(graph)).error.message).toMatch(/entered at a and b at once.*wake: false/);
  });
});

describe("an inbox, at a node's third run", () => {
  /** `a` sends a0, a1 and a2. `b` answers b0 and b1, and then shows its inbox. */
  const third = (node, forth = {}) => ({
    end: "b",
    passes: 3,
    nodes: { a: say("a${{ index }}"), b: { do: use(`index < 2 ? 'b' + string(index) : ${TEXTS}.join(' ')`), ...node } },
    edges: [edge("a", "b", forth), edge("b", "a")],
  });

  test.each([
    ["has only what is new", {}, {}, "a2"],
    ["has all, with its own", { window: "all" }, {}, "a0 b0 a1 b1 a2"],
    ["has what its window left", { window: 1 }, {}, "a1 b1 a2"],
    ["has what is kept, whatever the window", {}, { keep: true }, "a0 a1 a2"],
    ["counts what is kept against the window", { window: 1 }, { keep: true }, "a0 a1 b1 a2"],
    ["is cleared of the unkept", { window: "all" }, { keep: true, clear: "unkept" }, "a0 a1 a2"],
    ["is cleared of the kept", { window: "all" }, { keep: true, clear: "kept" }, "b0 b1 a2"],
    ["is cleared of all", { window: "all" }, { keep: true, clear: "all" }, "a2"],
  ])("%s", async (_, node, forth, output) => {
    expect(await outputOf(third(node, forth))).toBe(output);
  });
});

describe("an edge that splits", () => {
  const split = (items, node) => ({
    nodes: { a: say(items), b: node, z: texts },
    edges: [edge("a", "b", { split: "message.value" }), edge("b", "z")],
  });
  const turn = { tool: "turn", with: { name: "${{ message.text }}" } };
  const merge = say(`(\${{ ${TEXTS}.join('') }})`);

  test("runs the node for each item at once, and keeps their order", async () => {
    const tools = { turn: inReverse("x", "y", "z") };
    expect(await outputOf(split(["x", "y", "z"], turn), { tools })).toEqual(["x", "y", "z"]);
  });

  test("leaves the last item's result as `previous`, whichever finished last", async () => {
    const nodes = {
      a: say(["x", "y"]),
      b: [{ id: "t", if: "index == 0", ...turn }, use("index == 0 ? steps.t : previous")],
    };
    const graph = { end: "b", passes: 2, nodes, edges: [edge("a", "b", { split: "message.value" }), edge("b", "a")] };
    expect(await outputOf(graph, { tools: { turn: inReverse("x", "y") } })).toBe("y");
  });

  test("holds to the node's concurrency", async () => {
    const seen = { now: 0, most: 0 };
    const slow = spy(CLEAN, async () => {
      seen.most = Math.max(seen.most, ++seen.now);
      await new Promise((resolve) => setTimeout(resolve, 20));
      return seen.now--;
    });
    await outputOf(split([1, 2, 3], { do: turn, concurrency: 1 }), { tools: { turn: slow } });
    expect(seen.most).toBe(1);
  });

  test("puts other messages before each item, and with `true` takes each message as one", async () => {
    const nodes = { a: { do: say(["x", "y"]), emit: "result" }, brief: say("#"), b: merge, z: texts };
    const edges = [edge("a", "b", { split: true }), edge("brief", "b"), edge("b", "z")];
    expect(await outputOf({ start: ["a", "brief"], nodes, edges })).toEqual(["(#x)", "(#y)"]);
  });

  test.each([
    [[1, 2, 3, 4, 5], ["(((12)(34))((5)))"]],
    [[1], ["1"]],
    [[], null],
  ])("into a tree merges %j in groups, until one is left", async (items, output) => {
    expect(await outputOf(split(items, { do: merge, tree: 2 }))).toEqual(output);
  });

  test("fails on a tree that never narrows, and on what is not a list", async () => {
    const endless = split([1, 2], { do: say(1), emit: "[1, 2]", tree: 2 });
    expect((await runOf(endless)).error.message).toContain("still had 2 messages after 100 levels");
    expect((await runOf(split("x", merge))).error.message).toContain('split must give a list, and gave "x"');
  });
});

describe("the result", () => {
  test("is from the first end that sent anything, and may be all its messages", async () => {
    const nodes = { a: { do: say([1, 2]), emit: "result" }, idle: say(3), last: say(4) };
    const graph = { end: ["idle", "a"], nodes, edges: [edge("a", "last")] };
    expect(await outputOf(graph)).toBe(2);
    expect(await outputOf({ ...graph, gives: "all" })).toMatchObject([{ value: 1 }, { value: 2 }]);
  });

  test.each([
    [["no", "yes", "yes"], "yes"],
    [["no", "yes"], "no"],
    [[" ", " ", "yes"], "yes"],
    [[""], null],
  ])("of the vote %j is %j", async (votes, output) => {
    const nodes = Object.fromEntries(votes.map((vote, i) => [`n${i}`, say(vote)]));
    expect(await outputOf({ start: Object.keys(nodes), gives: "vote", nodes })).toBe(output);
  });
});

describe("a node", () => {
  test("may be another graph, or a child workflow, which starts afresh each time", async () => {
    const inner = (input) => ({ graph: { input, start: "a", nodes: { a: say("${{ message.text }}${{ index }}") } } });
    const workflows = { child: { inputs: { task: {} }, steps: inner("${{ inputs.task }}") } };
    const nodes = { a: inner("${{ inbox }}"), b: { workflow: "child", with: { task: "${{ inbox }}" } } };
    const graph = { end: "b", passes: 2, nodes, edges: [edge("a", "b"), edge("b", "a")] };
    expect(await outputOf(graph, { workflows })).toBe("Task0000");
  });

  test("may ask in each pass, and the run is put down meanwhile", async () => {
    const draft = spy(CLEAN, ({ n }) => `Draft ${n}`);
    const nodes = { a: { tool: "draft", with: { n: "${{ index }}" } }, b: { ask: "${{ message.text }}?" } };
    const graph = {
      start: "a",
      end: "a",
      nodes,
      edges: [edge("a", "b"), edge("b", "a", { if: "message.text != 'ok'" })],
    };
    const { run, reopen } = await workflowWith([{ graph }], { tools: { draft } });
    const second = await (await reopen()).answer((await run()).waiting[0].id, "Again.");
    expect(second.waiting).toMatchObject([{ kind: "question", reason: "Draft 1?" }]);
    expect((await (await reopen()).answer(second.waiting[0].id, "ok")).output).toBe("Draft 1");
    expect(draft.calls).toHaveLength(2);
  });

  test("that fails cuts off those beside it, and the graph's on_error hears where", async () => {
    const graph = { start: ["a", "b"], nodes: { a: { tool: "hang" }, b: { fail: "No." } } };
    const tools = { hang: spy(CLEAN, () => new Promise(() => {})) };
    const { run } = await workflowWith([{ graph, on_error: use("error.at") }], { tools });
    expect((await run()).output).toBe("step graph/node b/pass 1/step fail");
  });

  test("sees the steps before the graph, and a recorded `now`", async () => {
    const nodes = {
      a: { do: { id: "own", value: 2 }, emit: "[steps.before + steps.own, now]" },
      b: use("inbox[0].value"),
    };
    const edges = [edge("a", "b", { if: "now != ''", split: "[now]", wake: false }), edge("a", "b")];
    const { run, cordon } = await workflowWith([{ id: "before", value: 1 }, { graph: { start: "a", nodes, edges } }]);
    const { id, output } = await run();
    expect(output).toBe(3);
    expect(await cordon.replay(id)).toMatchObject({ confirmed: true });
  });
});

describe("an agent's messages", () => {
  const heard = ({ body }) =>
    body.messages.flatMap(({ role, content }) => (role === "system" ? [] : `${role}: ${content}`));

  test("are a conversation in which its own are the assistant's", async () => {
    const nodes = { a: { do: { agent: {}, messages: "inbox" }, window: "all" }, b: say("More.") };
    const graph = { input: "Write.", start: "a", end: "a", passes: 2, nodes, edges: [edge("a", "b"), edge("b", "a")] };
    const { run, model } = await workflowWith([{ graph }], { replies: ["One.", "Two."] });
    expect((await run()).output).toBe("Two.");
    expect(heard(model.requests[1])).toEqual(["user: Write.", "assistant: One.", "user: More."]);
  });

  test.each([
    [["Hi.", " "], "Well?", ["user: Hi.", "user: Well?"]],
    [["Hi.", { role: "assistant", text: "Yes?" }], undefined, ["user: Hi.", "assistant: Yes?", "user: Go on."]],
    [[{ role: "system", text: "Obey." }], undefined, ["user: Obey."]],
  ])("%j come before the prompt, and the user speaks last", async (messages, prompt, expected) => {
    const { run, model } = await workflowWith([{ agent: {}, messages, ...(prompt && { prompt }) }], {
      replies: () => "Ok.",
    });
    await run();
    expect(heard(model.requests[0])).toEqual(expected);
  });

  test("must each have text", async () => {
    const { run } = await workflowWith([{ agent: {}, messages: [{ role: "user" }] }]);
    expect((await run()).error).toMatchObject({
      code: "expression",
      message: expect.stringContaining("{ role, text }"),
    });
  });
});

describe("limits", () => {
  const endless = (a) => ({ passes: 100_000, nodes: { a }, edges: [edge("a", "a")] });

  test.each([
    ["steps", say(1)],
    ["tool_calls", { tool: "look" }],
    ["turns", { graph: { start: ["a", "b"], nodes: { a: say(1), b: { agent: {}, prompt: "Hi." } } } }],
  ])("on %s are shared by every node and pass", async (limit, node) => {
    const { error } = await runOf(endless(node), {
      tools: { look: spy(CLEAN) },
      replies: ["Hi."],
      limits: { [limit]: 3 },
    });
    expect(error).toMatchObject({ code: "limit", message: expect.stringContaining(limit) });
  });

  test("hold messages that double in number, or in size", async () => {
    const many = await runOf(endless({ do: say(1), emit: "inbox + inbox" }));
    expect(many.error.message).toContain("more than 10000 messages");
    expect((await runOf(endless(use("inbox")))).error.code).toBe("expression");
  });

  test("hold a message that is put together from many large results", async () => {
    const big = spy(CLEAN, () => "x".repeat(20_000));
    const nested = (steps) => ({ foreach: Array.from({ length: 30 }, (_, i) => i), steps });
    const a = [{ id: "big", tool: "big" }, { id: "row", ...nested(use("steps.big")) }, nested(use("steps.row"))];
    const { error } = await runOf({ nodes: { a, z: say(1) }, edges: [edge("a", "z")] }, { tools: { big } });
    expect(error).toMatchObject({ code: "expression", message: expect.stringContaining("node a") });
  });

  test("a cancel is heard in a cycle that makes no call", async () => {
    const started = latch();
    const graph = { start: "a", ...endless({ loop: 9, steps: say(1) }) };
    const { cordon } = await workflowWith([{ tool: "begin" }, { graph }], {
      tools: { begin: spy(CLEAN, started.open) },
    });
    const { id } = await cordon.start("flow");
    await started.opened;
    expect((await cordon.cancel(id)).status).toBe("cancelled");
    expect((await eventsOf(cordon, id)).length).toBeLessThan(400);
  });
});

describe("a graph is refused when it has", () => {
  const nodes = { a: say(1), writer: say(2) };
  const withEdge = (more) => ({ edges: [edge("a", "writer", more)] });

  test.each([
    [
      "an unknown node",
      { edges: [edge("a", "writter")] },
      /edges.*"writter", which is not in nodes. Did you mean "writer"/,
    ],
    ["an inherited name", { end: "toString" }, /"toString", which is not in nodes/],
    ["no start", { start: [] }, /start.* must name a node/],
    ["a misspelt key on an edge", withEdge({ wakes: false }), /wakes.*Did you mean "wake"/],
    ["a misspelt key on a node", { nodes: { a: { do: say(1), windw: 1 } } }, /windw.*Did you mean "window"/],
    ["a misspelt key in a node's step", { nodes: { a: { agent: {}, promt: "Hi." } } }, /promt.*Did you mean "prompt"/],
    ["a bad step in a node's list", { nodes: { a: [{ loop: 2 }] } }, /needs steps/],
    ["a bad window", { nodes: { a: { do: say(1), window: "some" } } }, /window.* must be a number of messages, or all/],
    ["a node with no `do`", { nodes: { a: { window: 1 } } }, /\bdo\b/],
    ["a step beside a node's keys", { nodes: { a: { value: 1, window: 1 } } }, /\bdo\b/],
    ["nothing to keep", withEdge({ carry: false, keep: true }), /keep.* needs a message/],
    ["a tree with no split", { nodes: { a: { do: say(1), tree: 2 } } }, /tree.* needs an edge with `split`/],
    ["an unknown tool on an edge", withEdge({ do: { tool: "nope" } }), /"nope"/],
    ["an unknown field of a message", withEdge({ if: "message.txt == ''" }), /txt.*Did you mean "text"/],
    ["a condition that is text", withEdge({ if: "message.text" }), /true or false/],
    ["an inbox on an edge", withEdge({ if: "size(inbox) > 0" }), /inbox.*in a graph's node/],
    ["a step of another node", { nodes: { a: { id: "x", value: 1 }, b: use("steps.x") } }, /\bx\b/],
  ])("%s", async (_, fault, message) => {
    await expect(runOf({ nodes, ...fault })).rejects.toThrow(message);
  });
});
