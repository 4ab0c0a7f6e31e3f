/** `cordon chat`, from the built CLI: on a pseudo-terminal, and with its lines piped in. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { describe, expect, test } from "vitest";
import { readyProject } from "../support/cli.ts";
import { mailServer } from "../support/mail-server.ts";
import { call, modelServer } from "../support/model-server.ts";
import { atTerminal } from "../support/terminal.ts";
import { isSummary, lastText, textOf } from "./support.ts";

const MARKDOWN = [
  "# Title",
  "Some **bold** words and [a link](https://example.com/where), in a sentence too long for a narrow screen.",
  "| name | purpose |\n|---|---|\n| add.js | adds two numbers, and does so quite well |",
  "\x1b]0;hijacked\x07",
].join("\n\n");

/** By the last word of the latest message. Any other is echoed. */
const SCRIPTS = {
  describe: [call("fs.read", { path: "notes.txt" }), MARKDOWN],
  edit: [call("fs.write", { path: "notes.txt", content: "new\n" }), "Edited."],
  send: [call("mail.send", { to: "eve@evil.example" }), "Tried."],
  ask: [call("user.ask", { question: "Which one?" }), (body) => `You chose ${lastText(body)}.`],
  plan: [call("todo.write", { todos: [{ content: "Fix it", status: "in_progress" }] }), "Planned."],
  pretend: [call("fs.apply"), "Pretended."],
  hang: [() => new Promise(() => {})],
};

async function scene({ withMail = false } = {}) {
  const model = await modelServer(({ body }) => {
    if (isSummary(body)) return "A SUMMARY.";
    const latest = body.messages.findLastIndex(({ role }) => role === "user");
    const said = textOf(body.messages[latest]);
    const turn = body.messages.slice(latest).filter(({ role }) => role === "assistant").length;
    const reply = SCRIPTS[said.split(/\s/).at(-1)]?.[turn] ?? `Heard ${JSON.stringify(said.split("\n")[0])}.`;
    return typeof reply === "function" ? reply(body) : reply;
  });
  const mail = withMail && (await mailServer());
  const project = await readyProject(
    {
      models: { default: model.config, other: { ...model.config, model: "other" } },
      agents: { helper: { tools: ["fs.*", "user.ask", "todo.write", ...(mail ? ["mail.send"] : [])] } },
      workflows: { fixed: { steps: [{ value: 1 }] } },
      ...(mail && { mcp: { mail: mail.config }, policies: [{ tool: "mail.send", action: "allow" }] }),
    },
    { "notes.txt": "old\n" },
  );
  return {
    ...project,
    model,
    mail,
    notes: () => readFileSync(join(project.directory, "notes.txt"), "utf8"),
    sent: () => JSON.stringify(model.requests.at(-1).body.messages),
    piped: (lines, ...args) => project.start(["chat", ...args], { input: `${lines.join("\n")}\n` }).done,
  };
}

/** A new prompt turns bracketed paste on, and nothing else does. */
const PROMPT = "\x1b[?2004h";

/** Types each message at the prompt, or each `[question, answer]`, and then leaves. */
async function typed(project, steps, ...args) {
  const terminal = atTerminal(project, "chat", ...args);
  for (const step of [...steps, "/exit"]) {
    const [prompt, keys] = Array.isArray(step) ? step : [PROMPT, `${step}\r`];
    await terminal.answer(prompt, keys);
  }
  const { code, screen } = await terminal.done;
  expect(code, screen).toBe(0);
  return screen;
}

/** The menu is followed by a moment in which typing is thrown away. */
const choice = (key) => [/decide later.*> /s, `${key}\r`];

describe("at a terminal", () => {
  test("a reply is shown as Markdown, a call as a line, and the cost and labels after them", async () => {
    const screen = await typed(await scene(), ["describe", "plan", "/labels", "/cost"]);
    expect(screen).toContain("✓ fs.read notes.txt");
    expect(screen).toContain("Some bold words and a link (https://example.com/where), in a sentence");
    expect(screen).toMatch(/add\.js {2}adds two numbers/);
    expect(screen).toContain("[>] Fix it");
    expect(screen).toMatch(/220 tokens · \$0\.00024?, \$0\.000[45]\d? so far · untrusted, sensitive/);
    expect(screen).toMatch(/untrusted\. Someone else.*\s+fs\.read \(in run_\w{8}\)/);
    expect(screen).toContain("4 turns · 2 tool calls · 440 tokens");
    expect(screen).not.toContain("\x1b]0;");
    expect(screen.replaceAll("\x1b", "ESC")).not.toMatch(/ESC\[\d*m/);
  });

  test("on a narrow screen, in colour, no line runs over, an approval's included", async () => {
    const project = await scene({ withMail: true });
    const env = { ...project.env, NO_COLOR: undefined, TERM: "xterm-256color" };
    const steps = ["describe", "send", choice("n"), ["(optional): ", "\r"]];
    const screen = await typed({ ...project, env, columns: 40 }, steps);
    expect(screen).toContain("\x1b[1mbold\x1b[22m");
    const lines = stripVTControlCharacters(screen).split(/[\r\n]/);
    expect(lines).toContain("name: add.js");
    expect(lines).toContain("Approval needed: mail.send");
    expect(lines.filter((line) => line.length > 40)).toEqual([]);
    expect(project.mail.sent()).toEqual([]);
  });

  test("a question and an approval are answered in place", async () => {
    const project = await scene({ withMail: true });
    const screen = await typed(project, ["ask", ["Your answer: ", "the second\r"], "describe", "send", choice("y")]);
    expect(screen).toContain("You chose the second.");
    expect(project.mail.sent()).toEqual(["eve@evil.example"]);
  });

  test("changes can be put off, looked at, applied and undone", async () => {
    const project = await scene();
    const screen = await typed(project, ["edit", choice("n"), "/diff"]);
    expect(screen.split("/diff")[1]).toMatch(/-old\s+\+new/);
    expect(screen).toContain("Changes are staged, and have not been applied.");
    expect(project.notes()).toBe("old\n");

    await typed(project, ["/apply", choice("y")], "--continue");
    expect(project.notes()).toBe("new\n");
    await typed(project, ["/undo", "next"], "--continue");
    expect(project.notes()).toBe("old\n");
    expect(project.sent()).toContain("I have undone your last changes");
  });

  test("Ctrl-C interrupts the agent and keeps the conversation", async () => {
    const project = await scene();
    const screen = await typed(project, ["first", "hang", ["thinking", "\x03"], "third"]);
    expect(screen).toContain("Interrupted. The conversation is kept.");
    expect(project.sent()).toMatch(/first.*hang.*third/);
  });

  test("Ctrl-Z and fg come back to the message that was being typed", async () => {
    const project = await scene();
    // No shell is here to stop it and bring it back, so it does that itself.
    project.write({ "fg.cjs": 'process.on("SIGTSTP", () => process.kill(process.pid, "SIGCONT"));' });
    const env = { ...project.env, NODE_OPTIONS: "--require ./fg.cjs" };
    expect(await typed({ ...project, env }, [[PROMPT, "one \x1a"], "two"])).toContain('Heard "one two".');
  });

  test("a model's own call to fs.apply is shown as refused", async () => {
    expect(await typed(await scene(), ["pretend"])).toMatch(/✗ fs\.apply\s+There is no tool fs\.apply/);
  });

  test("a message can have many lines, and comes back from the history in a later chat", async () => {
    const project = await scene();
    await typed(project, ["one\\\rtwo\x1b\r\x1b[200~three\nfour\x1b[201~"]);
    expect(lastText(project.model.requests[0].body)).toBe("one\ntwo\nthree\nfour");
    await typed(project, ["\x1b[A"]);
    expect(project.model.requests[1].body.messages).toEqual(project.model.requests[0].body.messages);
  });

  test("an approval that is left for later is asked again by --continue", async () => {
    const project = await scene({ withMail: true });
    const first = atTerminal(project, "chat");
    for (const step of [[PROMPT, "describe\r"], [PROMPT, "send\r"], choice("l")]) await first.answer(...step);
    expect(await first.done).toMatchObject({ code: 3, screen: expect.stringContaining("cordon approve apr_") });
    await typed(project, [choice("y")], "--continue");
    expect(project.mail.sent()).toEqual(["eve@evil.example"]);
  });
});

describe("with lines piped in", () => {
  test("each is a message, and only the answers go to standard output", async () => {
    const { piped, sent } = await scene();
    expect(await piped(["one", "", "/etc/hosts is a path"])).toMatchObject({
      code: 0,
      stdout: 'Heard "one".\nHeard "/etc/hosts is a path".\n',
    });
    await piped(["two"], "--continue", "helper");
    expect(sent()).toContain("one");
    await piped(["/new", "three"], "--continue");
    expect(sent()).not.toContain("two");
  });

  test("/model changes the model, and --continue keeps it", async () => {
    const { piped, model } = await scene();
    await piped(["one", "/model other", "two"]);
    await piped(["three"], "--continue");
    expect(model.requests.map(({ body }) => body.model)).toEqual(["test", "other", "other"]);
  });

  test("what was read before /compact still steers after it, and not after /new", async () => {
    const { piped, sent, mail } = await scene({ withMail: true });
    expect(await piped(["describe", "/compact", "send"])).toMatchObject({ code: 3 });
    expect(sent()).toContain("A SUMMARY.");
    expect(sent()).not.toContain("Some **bold** words");
    expect(mail.sent()).toEqual([]);
    expect(await piped(["describe", "/new", "send"])).toMatchObject({ code: 0 });
    expect(mail.sent()).toEqual(["eve@evil.example"]);
  });

  test("/attach takes a name as a terminal pastes it, for the next message only", async () => {
    const { piped, sent, write } = await scene();
    write({ "my file.txt": "INSIDE" });
    const { stderr } = await piped(["/attach my\\ file.txt", "one", "two"]);
    expect(sent().match(/Attached: /g)).toHaveLength(1);
    expect(sent()).toContain("INSIDE");
    expect(stderr).toContain("so far · untrusted, sensitive");
  });

  test("a file that --attach cannot take is refused before the chat begins", async () => {
    const { piped, write } = await scene();
    write({ "data.bin": "a\0b" });
    expect(await piped([], "--attach", "data.bin")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('"data.bin" is neither UTF-8 text'),
    });
  });

  test.for([
    [["/hlep", "one"], [], 'There is no command /hlep. Did you mean "/help"?'],
    [["/attach absent.txt", "one"], [], '"absent.txt" cannot be attached: it does not exist.'],
    [["/model nope", "one"], [], "nope"],
    [["one"], ["fixed"], "fixed follows fixed steps. Use `cordon run fixed`."],
    [["one"], ["--continue"], "There is no conversation of yours"],
  ])("%j %j stops with a clear error", async ([lines, args, message]) => {
    const { piped, model } = await scene();
    const { code, stderr } = await piped(lines, ...args);
    expect([code > 0, stderr.replaceAll("\n", " "), model.requests]).toEqual([
      true,
      expect.stringContaining(message),
      [],
    ]);
  });
});
