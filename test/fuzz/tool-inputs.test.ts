/** What the tools read that someone else wrote. None of it is run. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { configSchema } from "../../src/config/schema.ts";
import { passagesOf } from "../../src/tools/knowledge/passages.ts";
import { importServers } from "../../src/tools/mcp/import/import.ts";
import { parseCommandLine } from "../../src/tools/shell/parse.ts";
import { descriptionOf } from "../../src/tools/skill/format.ts";
import { bytesOf, nameFrom } from "../../src/workspace/names.ts";
import { tempDir, writeFiles } from "../support/files.ts";
import { IS_THOROUGH } from "../support/thorough.ts";

const SEARCH = { seed: 1, numRuns: IS_THOROUGH ? 5000 : 200 };

const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces)).map((chosen) => chosen.join(""));

test("another client's MCP servers become a valid configuration without their keys, or a clear error", () => {
  const KEY = "q7Zr2mXw9KpL4vNc8TbY3dHs";
  const marks = [...' /=:@?&#."\n\0', "--", "./", "${", "}", "${env:A}", "${input:a}", "${workspaceFolder}"];
  const text = textOf(KEY, "a", "token", "Bearer ", "https://", ".js", ...marks);
  const name = fc.oneof(
    fc.constantFrom("a", "A", "API_KEY", "Authorization", "fs", "__proto__", "", "é 1"),
    fc.string(),
  );
  const table = fc.dictionary(name, text, { maxKeys: 2 });
  const program = fc.constantFrom("srv", "npx", "uvx", "env", "cmd /c", " ");
  const server = fc.oneof(
    fc.record({ url: text.map((rest) => `https://a.test/${rest}`), headers: table }),
    fc.record({ command: fc.oneof(program, text), args: fc.array(text, { maxLength: 3 }), env: table }),
    fc.dictionary(fc.constantFrom("url", "command", "args", "cwd", "env", "sandbox", "type"), fc.jsonValue()),
  );
  const damage = fc.oneof(
    { weight: 4, arbitrary: fc.constant([0, ""]) },
    fc.tuple(fc.nat(99), textOf(...'{}[],"/*\\')),
  );
  const directory = tempDir();

  const property = fc.property(fc.dictionary(name, server, { maxKeys: 3 }), damage, (servers, [at, extra]) => {
    const json = JSON.stringify({ servers });
    writeFiles(directory, { "mcp.json": json.slice(0, at) + extra + json.slice(at) });
    let imported;
    try {
      imported = importServers("mcp.json", directory);
    } catch (error) {
      return void expect(error).toMatchObject({ code: "config", message: expect.stringMatching(/^mcp\.json/) });
    }
    expect(configSchema.safeParse(parse(imported.yaml)).error).toBeUndefined();
    expect(imported.yaml + imported.notes).not.toContain(KEY);
  });
  fc.assert(property, SEARCH);
});

test.each([1000, 2000, 3000, 4000, 100_000])("such a file that is nested %i deep gets a clear error", (depth) => {
  const directory = tempDir({ "mcp.json": `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}` });

  expect(() => importServers("mcp.json", directory)).toThrow(/^mcp\.json (is nested too deeply|lists no server)/);
});

test("a skill's description is one line, or the error names the file", async () => {
  const front = textOf("description:", "name: a", "---", "a", "*a", "&a", "!!a", ..." \t\r\n\"'|>#[{:\\\0");
  const property = fc.asyncProperty(front, front, async (before, after) => {
    const files = new Map([["SKILL.md", Buffer.from(`---\n${before}\ndescription: ${after}\n---\n`)]]);
    await descriptionOf(files).then(
      (description) => expect(description).toMatch(/^\S(.*\S)?$/),
      ({ message }) => expect(message).toContain("SKILL.md"),
    );
  });
  await fc.assert(property, SEARCH);
});

test("a command line that ends in another command is not plain without it", () => {
  const line = textOf("a", "ls ", "$(", "${", "&&", "<<", "$'", "2>&1", ..." \n;|&()<>{}`\"'\\#$*=!");
  const property = fc.property(line, (text) => {
    const { isPlain, commands } = parseCommandLine(`${text} \n\nlast word`);
    if (isPlain) expect(commands).toContainEqual(["last", "word"]);
  });
  fc.assert(property, SEARCH);
});

test("a document's passages hold all of its text, each with its line", () => {
  const document = textOf("\n", "\n# a", " ", "😀".repeat(400), "a".repeat(701), "word ".repeat(150));
  const property = fc.property(document, (text) => {
    const passages = [...passagesOf("a.md", text)];
    expect(passages.map((passage) => passage.text.replace(/\s/g, "")).join("")).toBe(text.replace(/\s/g, ""));
    for (const passage of passages) {
      expect(passage.text.isWellFormed()).toBe(true);
      expect(text.split("\n")[passage.line - 1]).toContain(passage.text.split("\n")[0]);
    }
  });
  fc.assert(property, SEARCH);
});

test("a file's name comes back from JSON as the same bytes", () => {
  const bytes = fc.array(fc.oneof(fc.uint8Array(), fc.constantFrom("é", "💀", "\uFEFF").map(Buffer.from)));
  const property = fc.property(bytes.map(Buffer.concat), (name) => {
    expect(bytesOf(JSON.parse(JSON.stringify(nameFrom(name))))).toEqual(name);
  });
  fc.assert(property, SEARCH);
});
