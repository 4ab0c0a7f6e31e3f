/** What an imported graph does when it runs. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, modelServer } from "../support/model-server.ts";
import { node, openedGraph } from "./support.ts";

const relay = (id, more) => node(id, "passthrough", {}, more);
const edge = (from, to, more = {}) => ({ from, to, ...more });
const agentOn = (model, id, config = {}, more = {}) =>
  node(id, "agent", { provider: "openai", name: "test", base_url: model.config.url, role: id, ...config }, more);
const said = ({ body }) => body.messages.slice(1).map(({ role, content }) => `${role}: ${content}`);

async function runner(graph, options) {
  const { cordon, ...rest } = await openedGraph({ start: graph.nodes[0].id, ...graph }, options);
  const run = (task) => cordon.run("main", { inputs: { task } });
  const outputOf = async (task) => {
    const { error, output } = await run(task);
    expect(error).toBeFalsy();
    return output;
  };
  return { cordon, run, outputOf, ...rest };
}

const overEdge = (settings) => runner({ nodes: [relay("A"), relay("B")], edges: [edge("A", "B", settings)] });
const keyword = (config) => ({ type: "keyword", config });

test.each([
  [keyword({ any: ["yes", "ok"], none: ["but"] }), ["yes", "so ok"], ["YES", "yes but"]],
  [keyword({ none: ['a"\\b'], case_sensitive: "no" }), ["ab"], ['A"\\B']],
  [keyword({ regex: ["^\\w+\\d$"] }), ["été2", "a2\n"], ["a 2"]],
  [keyword({ regex: ["(?x) a{2,} # twice\n \\Z"], case_sensitive: false }), ["bAA"], ["aab"]],
  [keyword({ regex: ["^a$|^(b$)"] }), ["a\n", "b\n"], ["a\nb"]],
  [keyword({ any: ["\\${{ x }}"] }), ["a \\${{ x }}"], ["x"]],
  ["should_stop_loop", ["Verdict : done"], ["verdict: go. verdict: stop", "stop"]],
  ["need_reflection_loop", ["nothing"], ["VERDICT:STOP"]],
  [{ type: "function", config: { name: "code_fail" } }, ["==CODE EXECUTION FAILED=="], ["fine"]],
  ["contains_keyword", ["A Trigger"], ["trig"]],
  ["length_greater_than_5", ["123456"], ["😀😀😀😀😀"]],
  [false, [], ["anything"]],
])("the condition %j", async (condition, passing, failing) => {
  const { outputOf } = await overEdge({ condition });
  for (const text of passing) expect(await outputOf(text)).toBe(text);
  for (const text of failing) expect(await outputOf(text)).toBe(null);
});

test.each([
  [{ pattern: "(a)(?P<n>\\d)", group: "n" }, "a1 a2", "1"],
  [{ pattern: "(a)(\\d)", multiple: true, template: "<{match}>" }, "a1 a2", "<a1>\n<a2>"],
  [{ pattern: "^b(.*)", group: 1, multiline: true, dotall: true, case_sensitive: false }, "a\nB\nc", "\nc"],
  [{ pattern: "(?<=😀)(?P<n>b)(?P=n)", group: "n", case_sensitive: false }, "😀é😀Bb", "B"],
  [{ pattern: "(\\d)+$" }, "1 and 42\n", "42"],
  [{ pattern: "x" }, "abc", "abc"],
  [{ pattern: "x", on_no_match: "default", default_value: "${{ none }}" }, "abc", "${{ none }}"],
  [{ pattern: "x", on_no_match: "drop" }, "abc", null],
])("regex_extract with %j", async (config, text, expected) => {
  const { outputOf } = await overEdge({ process: { type: "regex_extract", config } });
  expect(await outputOf(text)).toBe(expected);
});

test.each([
  [{ type: "regex", config: { pattern: "<q>:\\s*(.*)" } }, "<q>: a\n<q>: b", ["<q>: a", "<q>: b"]],
  [{ type: "regex", config: { pattern: "z" } }, "whole", ["whole"]],
  [
    { type: "regex", config: { pattern: "(?s).{1,20000}" } },
    "x".repeat(30_000),
    ["x".repeat(20_000), "x".repeat(10_000)],
  ],
  [{ type: "json_path", config: { json_path: "a.0" } }, '{"a": [["x", {"y": 1}]]}', ["x", '{"y":1}']],
  [{ type: "json_path", config: { json_path: "a.b" } }, '{"a": 1}', ['{"a": 1}']],
  [{ type: "json_path" }, "not JSON", ["not JSON"]],
])("a map that splits by %j", async (split, text, units) => {
  const model = await modelServer(() => "ok");
  const dynamic = { type: "map", split, config: { max_parallel: 1 } };
  const { outputOf } = await runner({ nodes: [relay("A"), agentOn(model, "B")], edges: [edge("A", "B", { dynamic })] });
  await outputOf(text);
  expect(model.requests.map(said)).toEqual(units.map((unit) => [`user: ${unit}`]));
});

test("a tree reduces in groups, and a vote takes the commonest answer", async () => {
  const model = await modelServer(({ body }) => `(${body.messages.slice(1).map(({ content }) => content)})`);
  const dynamic = { type: "tree", split: { type: "regex", config: { pattern: "\\d" } }, config: { group_size: 2 } };
  const tree = await runner({ nodes: [relay("A"), agentOn(model, "B")], edges: [edge("A", "B", { dynamic })] });
  expect(await tree.outputOf("1234")).toBe("((1,2),(3,4))");
  const nodes = ["no", "yes", "yes"].map((content, i) => node(3 - i, "literal", { content }));
  expect(await (await runner({ nodes, is_majority_voting: true })).outputOf("?")).toBe("yes");
});

test.each([
  ["loop_counter", { max_iterations: 3 }, "Loop limit reached (3)", (n) => n === 3],
  ["loop_timer", { max_duration: 0.05, message: "Up." }, "Up.", (n) => n >= 2 && n < 100],
])("a %s ends a loop", async (type, config, message, isRight) => {
  const model = await modelServer(() => new Promise((resolve) => setTimeout(resolve, 20, "Again.")));
  const edges = [edge("A", "B"), edge("B", "A"), edge("B", "Gate"), edge("Gate", "A"), edge("Gate", "End")];
  const { outputOf } = await runner({
    nodes: [agentOn(model, "A"), relay("B"), node("Gate", type, config), relay("End")],
    edges,
  });
  expect(await outputOf("Go.")).toBe(message);
  expect(model.requests.length).toSatisfy(isRight);
});

test("a human is asked, with the inbox, and what is typed stays text", async () => {
  const { cordon, run } = await runner({ nodes: [node("H", "human", { description: "Well, ${{ inputs }}?" })] });
  const {
    waiting: [question],
  } = await run("A draft.");
  expect(question).toMatchObject({
    kind: "question",
    reason: "Well, ${{ inputs }}?\n\n=== INPUT FROM TASK (user) ===\n\nA draft.",
  });
  expect((await cordon.answer(question.id, "${{ 1 + 1 }}")).output).toBe("${{ 1 + 1 }}");
});

test("a subgraph starts afresh on the inbox, with its own variables, and gives all that its last node sent", async () => {
  const model = await modelServer(() => "Seen.");
  const child = {
    vars: { WHO: "child" },
    graph: {
      start: ["In", "Say"],
      nodes: [
        relay("In"),
        node("Say", "literal", { content: "${WHO} of ${PARENT}", role: "assistant" }),
        node("Out", "passthrough", { only_last_message: false }),
      ],
      edges: [edge("In", "Out"), edge("Say", "Out")],
    },
  };
  const nodes = [
    node("S", "subgraph", { type: "file", config: { path: "parts/child.yaml" } }),
    agentOn(model, "A"),
    relay("Z"),
  ];
  const options = {
    files: { "parts/child.yaml": child },
    vars: { WHO: "parent", PARENT: "${OTHER}" },
    overrides: { OTHER: "Ada" },
  };
  await (await runner({ nodes, edges: [edge("S", "A"), edge("A", "Z")] }, options)).outputOf("Hello.");
  expect(model.requests.map(said)).toEqual([["user: Hello.", "assistant: child of Ada", "user: Go on."]]);
});

test("an inline subgraph starts where no edge leads, and sees who sent its messages", async () => {
  const inner = node("S", "subgraph", { type: "config", config: { nodes: [node("H", "human")] } });
  const { run } = await runner({ nodes: [relay("First"), inner], edges: [edge("First", "S")] });
  expect((await run("Hello.")).waiting[0].reason).toContain("=== INPUT FROM First (user) ===\n\nHello.");
});

test("an agent reflects, remembers and recalls, and its failure is its answer", async () => {
  const model = await modelServer(({ body, response }) => {
    const name = body.messages[0].content;
    if (name === "Broken") return void response.writeHead(400).end("{}");
    return { Writer: "A draft.", Reader: "Read." }[name] ?? "Polished.";
  });
  const thinking = { type: "reflection", config: { reflection_prompt: "Improve it." } };
  const memory = [
    { name: "board", type: "blackboard", config: {} },
    { name: "docs", type: "file", config: { file_sources: [{ path: "docs", file_types: [".md"] }] } },
  ];
  const nodes = [
    agentOn(model, "Writer", { thinking, memories: [{ name: "board", read: false }] }),
    node("Ask", "literal", { content: "Whales?" }),
    agentOn(model, "Reader", { memories: [{ name: "board" }, { name: "docs" }] }),
    agentOn(model, "Broken", { thinking, memories: [{ name: "board" }] }),
  ];
  const files = { "docs/deep/a.md": "Whales sing.", "docs/b.txt": "Whales fly." };
  const edges = [edge("Writer", "Ask"), edge("Ask", "Reader"), edge("Reader", "Broken")];
  const { outputOf } = await runner({ nodes, edges, memory }, { files });
  expect(await outputOf("Write.")).toMatch(/^Error calling model test: .*400/);
  expect(JSON.stringify(model.requests[1].body.messages)).toMatch(/Writer.*Write\..*A draft\..*Improve it\./);
  expect(said(model.requests[2]).join("\n")).toMatch(
    /^user: From memory:\nPolished\.\s+From memory:\nWhales sing\.\s+(user: )?Whales\?$/,
  );
});

test("Python runs in the sandbox, and its failure takes the failing edge", async () => {
  const nodes = [node("Run it", "python", { timeout_seconds: 30 }), node("Bad", "passthrough")];
  const { cordon, run } = await runner({
    nodes,
    end: ["Bad", "Run it"],
    edges: [edge("Run it", "Bad", { condition: "code_fail" })],
  });
  const answerTo = async (task) => cordon.approve((await run(task)).waiting[0].id);
  expect(await answerTo("Try:\n```python\n  import os\n  print('$(id)', os.listdir('.'))\n```")).toMatchObject({
    output: "$(id) ['Run_it.py']\n",
  });
  expect((await answerTo("raise SystemExit('No.')")).output).toMatch(
    /^==CODE EXECUTION FAILED==\n.*\nExit code: 1\nNo\./,
  );
});

test("each unit of a map runs its own program, even one too long for a command", async () => {
  const model = await modelServer(() => "Seen.");
  const dynamic = { type: "map", split: { type: "regex", config: { pattern: ".+" } } };
  const { run } = await runner({
    nodes: [relay("A"), node("Run", "python"), agentOn(model, "Z")],
    edges: [edge("A", "Run", { dynamic }), edge("Run", "Z")],
  });
  await run("print(1)\nprint('é')");
  await run(`print(len("${"x".repeat(90_000)}"))`);
  expect(model.requests.map(said)).toEqual([["user: 1\n", "user: é\n"], ["user: 90000\n"]]);
});

test("code_save_and_run writes the files of a message and runs main.py", async () => {
  const { cordon, run, directory } = await overEdge({
    process: { type: "function", config: { name: "code_save_and_run" } },
  });
  const fence = (name, code) => `**${name}**\n\`\`\`python\n${code}\n\`\`\`\n`;
  const { waiting } = await run([fence("main.py", "import lib.x"), fence("lib/x.py", "print(42)")].join("And:\n"));
  const { output } = await cordon.approve(waiting[0].id);
  expect(output).toMatch(/^main\.py\n.*lib\/x\.py\n.*42\n\nThe software run successfully without errors\.$/s);
  expect(readFileSync(join(directory, "workspace/lib/x.py"), "utf8")).toBe("print(42)\n");
  expect((await run("No code.")).output).toBe("No code.");
});

test("a hijacked agent has the pack's functions, and must ask before a command reaches the network", async () => {
  const model = await modelServer([
    call("chatdev.report_create_chapter", { title: "One", level: 1, content: "Text." }),
    call("shell.run", { command: "pip install x", network: ["pypi.org"] }),
  ]);
  const tooling = [
    { type: "function", config: { tools: [{ name: "deep_research:All" }, { name: "uv_related:All" }] } },
  ];
  const { run } = await runner({ nodes: [agentOn(model, "A", { tooling })] });
  expect(await run("Go.")).toMatchObject({ status: "waiting", waiting: [{ tool: "shell.run" }] });
  expect(model.toolResults()).toEqual([expect.stringContaining("One")]);
});
