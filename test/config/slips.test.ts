/** What people really type. It is read as they meant it, or refused with its cause. */
import { expect, test } from "vitest";
import { tempDir } from "../support/files.ts";
import { load, refusal, report } from "./support.ts";

const file = (text) => `version: 1\n${text}\n`;
const policy = (line) => file(`policies:\n  - action: deny\n    ${line}`);
const model = (line) => file(`models:\n  default:\n    provider: openai\n    model: m\n    ${line}`);
const step = (...lines) => file(`workflows:\n  w:\n    steps:\n      - ${lines.join("\n        ")}`);
const input = (schema) => file(`agents: { a: { inputs: { mail: ${schema} } } }`);

test.each([
  [policy("when: ! has(args.to)"), '4:13: YAML drops the "!" before this.'],
  [step("value: 1", "if: ! inputs.quiet"), 'YAML drops the "!" before this.'],
  [policy("principal: “bo”"), "4:16: policies[0].principal has curly quotes"],
  [policy("command: “rm *”"), "has curly quotes"],
  [file("workspace: { hide: [‘secrets/*’] }"), "has curly quotes"],
  [policy("command: rm *\u00a0"), "ends with an unseen space"],
  [policy("principal: ada, bo"), "Write several as a list"],
  [file("budgets:\n  - per: principal\n    principal: ada, bo\n    period: 1d\n    tokens: 1"), "as a list"],
  [input("{ untrustd: true }"), 'is not a label. Did you mean "untrusted"?'],
  [input("{ Sensitive: true }"), 'Did you mean "sensitive"?'],
  [input("{ untrusted: no }"), "untrusted must be true or false."],
  [input("{ properties: { body: { untrusted: true } } }"), "has no effect on a part of an input."],
  [step("switch: prompt", "cases: { 007: { value: 1 } }"), "YAML reads this key as the number 7."],
  [model("url: http://${HOST}/v1"), "has a ${VARIABLE}, and those are not filled in."],
  [model('headers: { X-Org: "${ORG}" }'), "not filled in. Write { env: NAME }"],
  [file('mcp: { s: { command: [s], env: { ROOT: "${HOME}/x" } } }'), "not filled in. Write { env: NAME }"],
  [file('sandbox: { env: { PYTHONPATH: "${PYTHONPATH}:lib" } }'), "not filled in."],
])("a slip that would change what a file means is refused: %#", async (text, expected) => {
  expect(await refusal(text)).toContain(expected);
});

test.each([
  [Buffer.from(file(""), "utf16le"), "1:2: this is not UTF-8 text."],
  [file("agents:\n  a:\n    instructions:\u00a0Be brief."), "4:5: a no-break space does not count"],
  [file("agents:\n\u00a0\u00a0a: {}"), "3:1: a no-break space does not count"],
  ["version:1\nagents: {}", 'Is a space missing after a ":"'],
  [file("web:\n  hosts: [example.com],"), "Remove the comma."],
  [file('workspace:\n  path: "C:\\Users\\ada"'), "in single quotes."],
  [`<<<<<<< HEAD\n${file("")}`, "Resolve the merge conflict."],
  [model("key: { env: ${KEY} }"), "Put the value in quotes."],
  [file("limits:\n  tokens: 2,000,000"), "with no quotes, unit or comma."],
  [file("limits:\n  turns: ${TURNS}"), "Nothing is filled in here"],
  [policy("when: args.to == “ada”"), "it has curly quotes."],
  [policy('when: args.to = "a or b"'), "to compare, write == or !=."],
  [policy('when: args.a == "=" and args.b'), "write &&, || and !"],
])("a message names the cause: %#", async (text, expected) => {
  expect(await refusal(text)).toContain(expected);
});

test.each([
  file("agents:\n  a:\n    instructions: “Bonjour\u00a0!” costs ${PRICE}."),
  policy('when: "! has(args.to)"'),
  input("{ properties: { sensitive: { type: boolean }, flags: { default: { untrusted: true } } } }"),
  file('mcp: { s: { command: [sh, -c, "exec ${SHELL}"] } }'),
])("what only looks like a slip is kept: %#", async (text) => {
  expect((await report(tempDir({ "cordon.yaml": text }))).ok).toBe(true);
});

test("a switch has a case for null", async () => {
  const { workflows } = await load(step("switch: prompt", "cases: { null: { value: 1 }, True: { value: 2 } }"));
  expect(Object.keys(workflows.w.steps[0].cases)).toEqual(["null", "true"]);
});
