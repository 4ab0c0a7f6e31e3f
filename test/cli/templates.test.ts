import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { TEMPLATES } from "../../src/cli/init/templates.ts";
import { project } from "../support/cli.ts";
import { readFiles, tempDir, writeFiles } from "../support/files.ts";
import { installedCli } from "../support/ordinary-user.ts";
import { atTerminal } from "../support/terminal.ts";
import { wordsOf } from "./support.ts";

const CLONE = fileURLToPath(new URL("../..", import.meta.url));

/** The package with only what is installed beside it. Its examples name the port that its stand-ins have taken. */
async function installed() {
  const program = installedCli();
  const root = dirname(dirname(program[1]));
  const [examples, standIns] = [join(root, "examples"), join(root, "examples/stand-ins.js")];
  cpSync(join(CLONE, "examples"), examples, { recursive: true });
  symlinkSync(join(CLONE, "node_modules/zod"), join(root, "node_modules/zod"));
  const child = spawn(process.execPath, [standIns, "0"]);
  onTestFinished(() => void child.kill());
  const [address] = /127\.0\.0\.1:\d+/.exec(String(await once(child.stderr, "data")));
  for (const [path, bytes] of Object.entries(readFiles(examples))) {
    writeFiles(examples, { [path]: String(bytes).replaceAll("127.0.0.1:7391", address) });
  }
  return { program, standIns };
}

test("in an installed package, a template runs by the commands that it prints", async () => {
  const { program, standIns } = await installed();
  const ends = { refunds: 0, research: 3, team: 0 };
  for (const [name, code] of Object.entries(ends)) {
    const { cordon } = project({}, {}, { program });
    const { stderr } = await cordon("init", "--template", name);
    const commands = stderr.match(/(?<=^ {2}).+/gm).map(wordsOf);
    const [first, ...args] = commands.pop();

    expect([first, commands]).toEqual(["cordon", name === "team" ? [] : [["node", standIns]]]);
    expect(await cordon(...args), name).toMatchObject({ code });
  }
});

test("every example is a template, but the one that needs the repository", async () => {
  const folders = readdirSync(join(CLONE, "examples")).filter((name) => !name.includes("."));
  const { json } = await project().cordon("init", "--list", "--json");
  expect([...json.map(({ name }) => name), "score-card"].sort()).toEqual([...folders, "starter"].sort());
});

test("an example goes into the folder that --config names", async () => {
  const { cordon, directory } = project();
  expect((await cordon("init", "-t", "go", "--config", "my go/cordon.yaml", "--json")).json).toMatchObject({
    files: ["my go/agent/main.go", "my go/client/main.go", "my go/cordon.yaml"],
    next: [`cd '${directory}/my go'`, "go run agent/main.go &", expect.any(String), expect.any(String)],
  });
});

test("nothing is written if a name is taken, even by a link to a folder", async () => {
  const [{ cordon, directory }, elsewhere] = [project(), tempDir()];
  symlinkSync(elsewhere, join(directory, "tickets"));
  const { code, stderr } = await cordon("init", "--template", "refunds");
  expect([code, stderr]).toEqual([2, expect.stringContaining("tickets exists already")]);
  expect([readdirSync(directory), readdirSync(elsewhere)]).toEqual([["tickets"], []]);
});

test("a terminal is offered the choice", async () => {
  const made = project();
  const { answer, done } = atTerminal(made, "init");
  await answer("Which template?", "99\r");
  await answer("Which template?", `${TEMPLATES.findIndex(({ name }) => name === "team") + 1}\r`);
  expect([(await done).code, existsSync(join(made.directory, "critic.yaml"))]).toEqual([0, true]);
});
