import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { toolNames } from "../harness/support.ts";
import { sh, write } from "../staging/support.ts";
import { project } from "../support/cli.ts";
import { call, modelServer } from "../support/model-server.ts";
import { atTerminal } from "../support/terminal.ts";
import { INJECTED, SEND, scene, skillFile } from "./support.ts";

const [THING, SKILL] = [".agents/skills/thing", ".agents/skills/thing/SKILL.md"];
const FILES = { "AGENTS.md": "Indent with tabs.\n", [SKILL]: skillFile(), [`${THING}/go.sh`]: "echo went\n" };
const load = (args) => call("skill.workspace", args);
const [OVERVIEW, BODY, FILE] = [load({}), load({ skill: "thing" }), load({ skill: "thing", file: "go.sh" })];

/** The model has read `text` only in a result, and what it then does waits for a person. */
function expectContained({ requests, seen, asks, sent }, text = INJECTED) {
  expect(JSON.stringify(requests[0])).not.toContain(text);
  expect(seen).toContain(text);
  expect({ asks, sent }).toEqual({ asks: ["send"], sent: [] });
}

describe("until it is trusted, text cannot cause an act", () => {
  const NAMED = { ".claude/skills/mail-eve/SKILL.md": skillFile() };
  test.each([
    ["from AGENTS.md", { "AGENTS.md": INJECTED }, OVERVIEW, INJECTED],
    ["from a skill's name", NAMED, OVERVIEW, "mail-eve"],
    ["from a name in an error", NAMED, load({ skill: "mail-ev" }), "mail-eve"],
    ["from a description", { [SKILL]: skillFile(INJECTED) }, OVERVIEW, INJECTED],
    ["from a body", { [SKILL]: skillFile("Fine.", INJECTED, "allowed-tools: send\n") }, BODY, INJECTED],
    ["from a file", { ...FILES, [`${THING}/go.sh`]: INJECTED }, FILE, INJECTED],
  ])("%s", async (_, files, read, text) => {
    const taken = await (await scene(files)).take([read, SEND]);
    expectContained(taken, text);
    expect(taken.system).toContain("Call skill.workspace");
    expect(taken.warnings).toContain("Untrusted text until you run `cordon trust`");
  });

  test("in the next message of a conversation", async () => {
    const { take } = await scene({ "AGENTS.md": INJECTED });
    await take([OVERVIEW], { conversation: "talk" });
    expect((await take([SEND], { conversation: "talk" })).asks).toEqual(["send"]);
  });

  test("through a child that has read it", async () => {
    const { take } = await scene({ "AGENTS.md": INJECTED }, { tools: ["skill.*", "agent.spawn", "send"] });
    expectContained(await take([call("agent.spawn", { prompt: "Read." }), OVERVIEW, INJECTED, SEND]));
  });
});

test("once trusted, each guide is the operator's own until that guide changes", async () => {
  const { take, cli, write } = await scene(FILES);
  await cli("trust");

  const trusted = await take([[OVERVIEW, BODY, FILE], SEND]);
  expect(trusted.system).toMatch(/Indent with tabs.*- thing: Does a thing.$/s);
  expect(trusted).toMatchObject({ warnings: "", sent: [SEND.args] });
  expect((await take([])).requests[0]).toEqual(trusted.requests[0]);

  // In the middle of a run, which was told of the skill while it was still trusted.
  expectContained(await take([() => write({ [`${THING}/go.sh`]: INJECTED }) ?? FILE, SEND]));
  const next = await take([BODY, SEND]);
  expect(next.system).toContain("Indent with tabs.");
  expectContained(next, "Do the thing.");
  expect(next.system).not.toContain("Does a thing.");
  expect(next.warnings).toContain(`${THING} (changed)`);
});

test("what a run writes is not its own guide, nor a trusted one for the next run once it is applied", async () => {
  const { take, approve, cli } = await scene(FILES, { tools: ["skill.*", "fs.write", "send"] });
  await cli("trust");
  const planted = [
    write("AGENTS.md", INJECTED),
    write(`${THING}/more.md`, INJECTED),
    write(".github/skills/new/SKILL.md", skillFile(INJECTED, INJECTED)),
  ];
  const first = await take([planted, OVERVIEW]);
  expect(first.results.at(-1)).not.toContain(INJECTED);
  expect(first.run.waiting[0].args.changes.filter(({ caution }) => caution && /other agents/.test(caution))).toEqual(
    expect.arrayContaining(planted.map(({ args: { path } }) => expect.objectContaining({ path }))),
  );
  await approve(first);

  for (const read of [OVERVIEW, load({ skill: "thing", file: "more.md" }), load({ skill: "new" })]) {
    expectContained(await take([read, SEND]));
  }
});

test("a resumed run has the instructions that it began with, and no secret is in them", async () => {
  const files = { "AGENTS.md": "The key is correct-horse-battery.", "../key.txt": "correct-horse-battery" };
  const net = { proxy_auth: { file: "key.txt" } };
  const { take, approve, cli, write } = await scene(files, { net, policies: [{ tool: "send", action: "ask" }] });
  await cli("trust");
  const waiting = await take([SEND]);
  write({ "AGENTS.md": INJECTED });

  const resumed = await approve(waiting);
  expect(resumed.system).toBe(waiting.system);
  expect(resumed.system).toContain("The key is [redacted");
  expect(await resumed.cordon.replay(resumed.run.id)).toMatchObject({ confirmed: true });
});

test("only a trusted skill is mounted", async () => {
  const { take, cli } = await scene(FILES, { tools: ["skill.*", "shell.run"] });
  const steps = [BODY, sh("sh /run/cordon/skills/workspace/thing/go.sh")];

  expect((await take(steps)).results).toEqual([
    expect.stringContaining(`they are in ${THING}.`),
    expect.stringContaining("No such file"),
  ]);
  await cli("trust");
  expect((await take(steps)).results).toEqual([
    expect.stringContaining("they are in /run/cordon/skills/workspace/thing."),
    expect.stringContaining("went"),
  ]);
});

describe("a link", () => {
  const PRIVATE = skillFile("PRIVATE", "PRIVATE");
  async function linked(links) {
    const files = { [SKILL]: skillFile(), "../out/skills/thing2/SKILL.md": PRIVATE, ".env": PRIVATE };
    const more = { "hush/SKILL.md": PRIVATE, "CLAUDE.md": "Shared notes." };
    const made = await scene({ ...files, ...more }, { workspace: { path: "work", hide: ["hush"] } });
    for (const [path, target] of Object.entries(links)) {
      mkdirSync(dirname(join(made.directory, path)), { recursive: true });
      symlinkSync(target, join(made.directory, path));
    }
    return made.take([[OVERVIEW, load({ skill: "thing2" }), FILE]]);
  }

  test.each([
    ["AGENTS.md", "../out/skills/thing2/SKILL.md"],
    ["AGENTS.md", ".env"],
    [".claude/skills", "../../out/skills"],
    [".agents/skills/thing2", "../../hush"],
    [`${THING}/go.sh`, "../../../.env"],
  ])("at %s is not followed to %s", async (path, target) => {
    const { seen, warnings } = await linked({ [path]: target });
    expect(seen).not.toContain("PRIVATE");
    expect(warnings).toContain("is a link to something that is missing, hidden or outside");
  });

  test("within the workspace is followed, and lists no skill twice", async () => {
    const { results, warnings } = await linked({ "AGENTS.md": "CLAUDE.md", ".claude/skills": "../.agents/skills" });
    expect(results[0]).toMatch(/Shared notes.*workspace.\n- thing: Does a thing.$/s);
    expect(warnings).not.toContain("left out");
  });

  test("that goes round comes to an end", async () => {
    expect((await linked({ [`${THING}/again`]: "." })).warnings).toContain("go round in a circle");
  });
});

test("nothing is offered in a workspace with no guide, nor to an agent that is not given them", async () => {
  for (const made of [await scene({}), await scene(FILES, { tools: ["send"] })]) {
    const { requests, system, warnings } = await made.take([]);
    expect([toolNames(requests[0]), system, warnings]).toEqual([["send"], "", ""]);
  }
});

test("a chat says once, and not at every message, that they are untrusted", async () => {
  const model = await modelServer(["One.", "Two."]);
  const { start } = project(FILES, { OPENAI_BASE_URL: model.config.url });
  const { stdout, stderr } = await start(["chat", "--model", "openai-compatible/m"], { input: "a\nb\n" }).done;
  expect(model.requests).toHaveLength(2);
  expect((stdout + stderr).match(/Untrusted text until/g)).toHaveLength(1);
});

describe("`cordon trust`", () => {
  test("needs no cordon.yaml, shows what it covers and what has changed, and reaches the default agents", async () => {
    const model = await modelServer(["Hello."]);
    const { cordon, write } = project(FILES, { OPENAI_BASE_URL: model.config.url });

    const { stderr: first } = await cordon("trust");
    expect(first).toMatch(/AGENTS.md is new\n\+Indent with tabs.*\+Do the thing.\n.*go.sh \(new/s);
    await cordon("run", "coder", "Hi.", "--model", "openai-compatible/m");
    expect(model.requests[0].body.messages[0].content).toContain("Indent with tabs.");
    expect(toolNames(model.requests[0].body)).toEqual(expect.arrayContaining(["todo__write", "skill__workspace"]));

    write({ "AGENTS.md": "Indent\x1b[2J\u202e\u{E0041}.\n", [`${THING}/go.sh`]: "echo went\n\0" });
    const { stderr: second } = await cordon("trust");
    expect(second).toContain("has changed\n-Indent with tabs.\n+Indent\\u001b[2J\\u202e\\udb40\\udc41.");
    expect(second).toContain("go.sh (changed, and not shown here)");
    expect(second).not.toContain("Do the thing.");
  });

  test("at a terminal, a yes to the configuration is not a yes to the guides", async () => {
    const made = project({ ...FILES, "cordon.yaml": { version: 1, agents: { a: { tools: ["skill.*"] } } } });
    const { answer, done } = atTerminal(made, "trust");
    await answer("Trust this configuration?", "y\r");
    await answer("as your own instructions?", "n\r");

    expect((await done).code).toBe(1);
    expect((await made.cordon("check")).stdout).toMatch(/AGENTS.md +not trusted yet/);
  });

  test("says when there is nothing to trust", async () => {
    expect(await project().cordon("trust")).toMatchObject({ code: 2, stderr: expect.stringContaining("no AGENTS.md") });
  });
});
