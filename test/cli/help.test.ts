import { describe, expect, test } from "vitest";
import { VERBS } from "../../src/cli/commands.ts";
import { nameOf } from "../../src/cli/hints.ts";
import { buildProgram } from "../../src/cli/program.ts";
import { wordsOf } from "./support.ts";

const ALL = Object.values(VERBS)
  .flat()
  .map((verb) => [nameOf(verb), verb]);

/** Parses as the program does, and stops where the verb would begin. */
async function parse(words, { isWhole = false } = {}) {
  let [printed, reached] = ["", ""];
  const program = buildProgram(() => Promise.reject(new Error("The verb has begun.")), isWhole ? undefined : words);
  const capture = (command) => {
    command.configureOutput({ writeOut: (text) => (printed += text), getOutHelpWidth: () => 80 });
    command.commands.forEach(capture);
  };
  capture(program);
  program.hook("preAction", (_, verb) => {
    reached = verb.parent === program ? verb.name() : `${verb.parent.name()} ${verb.name()}`;
  });
  const { message } = await program.parseAsync(words, { from: "user" }).catch((error) => error);
  return { printed, reached, message };
}

describe.each(ALL)("%s", (name, { example }) => {
  test("has an example in its help, which the parser takes for this verb", async () => {
    expect((await parse([...name.split(" "), "--help"])).printed).toContain(`Example:\n  cordon ${example}\n`);
    const command = example.replace(/ (\||<|>>?) .*/, "");
    expect(await parse(wordsOf(command))).toMatchObject({ reached: name, message: "The verb has begun." });
  });
});

test.each([["--help"], ["audit --help"], ["help run"]])("`%s` is as the whole parser would print it", async (line) => {
  const { printed } = await parse(wordsOf(line));
  expect(printed).toMatch(/Examples?:\n {2}cordon /);
  expect(printed).toBe((await parse(wordsOf(line), { isWhole: true })).printed);
});

test("only the verbs that print no data go without --json", () => {
  const without = ALL.filter(([, { options = [] }]) => !options.some(({ long }) => long === "--json"));
  expect(without.map(([name]) => name).sort()).toEqual(
    [
      ...["chat", "demo", "serve", "worker"],
      ...["stop", "reload", "login", "logout", "trust", "secret set", "secret remove", "pack create", "pack remove"],
      ...["completion bash", "completion zsh", "completion fish", "completion suggest"],
    ].sort(),
  );
});
