import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { load, refusal } from "./support.ts";

const CLEAN = `version: 1
agents:
  first:
    instructions: |
      Be brief.
      Grüße!
    tools: [fs.read]
  second:
    instructions: |
      Be brief.
      Grüße!
    tools: [fs.list]
`;

const MERGED = `version: 1
x-base: &base
  instructions: "Be brief.\\nGrüße!\\n"
  tools: [fs.read]
agents:
  first: *base
  second:
    <<: *base
    tools: [fs.list]
`;

test.each([
  ["a byte order mark", `\uFEFF${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["CR alone", CLEAN.replaceAll("\n", "\r")],
  ["document markers", `---\n${CLEAN}...\n`],
  ["an empty document after it", `${CLEAN}---\n`],
  ["anchors and merge keys", MERGED],
  ["a list of merges", MERGED.replace("<<: *base", "<<: [*base, { tools: [] }]")],
  ["JSON indented with tabs", JSON.stringify(parse(CLEAN), null, "\t")],
])("a file with %s loads as a clean one does", async (_, text) => {
  // Its memory is named for its path.
  expect({ ...(await load(text)), memory: null }).toEqual({ ...(await load(CLEAN)), memory: null });
});

test("a byte order mark and CRLF do not move a position", async () => {
  expect(await refusal("\uFEFFversion: 2\r\nwbe: {}\r\n")).toMatch(/^cordon.yaml:1:10: .*\ncordon.yaml:2:1: /);
});

test("a mistake that arrives through a merge is shown where it was written", async () => {
  const text = "version: 1\nx-base: &base { tols: [] }\nagents: { a: { <<: *base } }";
  expect(await refusal(text)).toBe('cordon.yaml:2:17: unknown key "tols" in agents.a. Did you mean "tools"?');
});

test.each([
  ["a:\n\tb: 1", "2:1: Tabs are not allowed as indentation. Indent with spaces."],
  ["a: Note: be brief", 'Check the indentation, and quote text that holds ": ".'],
  ["to: [*@example.com]", "1:6: this alias has no complete anchor before it. If it is a pattern, put it in quotes."],
  [`a: { to: \${{ inputs.me }} }`, "Put the value in quotes."],
  [`\`\`\`yaml\n${CLEAN}\`\`\``, "Remove the Markdown fence."],
  [CLEAN.replace(" ", "\u00a0"), "Replace the no-break space with a plain one."],
  ["a: 1\na: 2", '2:1: the key "a" is given twice.'],
  ["a: 1\n---\nb: 2", "2:1: a second document starts here."],
  ["a: 1\nlimits: !!set { turns }", "2:9: Unresolved tag."],
  ["a: 1\nb: { <<: 3 }", '2:6: "<<" takes a mapping or a list of mappings'],
  ["__proto__: { version: 1 }", '1:1: "__proto__" cannot be a key.'],
  ["a: {{ name }}", "a key must be text."],
  [Buffer.from(`\uFEFF${CLEAN}`, "utf16le"), "is not UTF-8 text. Save it as UTF-8."],
])("bad YAML is explained: %#", async (text, expected) => {
  expect(await refusal(text)).toContain(expected);
});

describe("a file that is built to exhaust the reader is refused", () => {
  const levels = (count, line) => Array.from({ length: count }, (_, i) => `x-${i + 1}: &a${i + 1} ${line(`*a${i}`)}`);
  const chain = (count, line) => ["x-0: &a0 { k: lol }", ...levels(count, line)].join("\n");

  test.each([
    ["over 1 MiB", `${CLEAN}#${"x".repeat(2 ** 20)}`, "is larger than the limit of 1 MiB."],
    ["deep brackets", "[".repeat(500_000), "nested more than 64 levels deep."],
    ["deep lists", "- ".repeat(200_000), "nested more than 64 levels deep."],
    ["deep through aliases", chain(100, (alias) => `[${alias}]`), "nested more than 64 levels deep."],
    ["an alias bomb", chain(12, (alias) => `[${Array(9).fill(alias)}]`), "expand to more than 4 MiB."],
    ["a merge bomb", chain(12, (alias) => `{ <<: [${Array(9).fill(alias)}] }`), "expand to more than 4 MiB."],
    ["countless aliases", `a: &a 1\nb: [${Array(1001).fill("*a")}]`, "more than 1000 aliases."],
    ["an alias inside its own anchor", "a: &a [*a]", "no complete anchor"],
  ])("%s", async (_, text, expected) => {
    expect(await refusal(text)).toContain(expected);
  });
});
