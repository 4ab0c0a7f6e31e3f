/** The pages that a newcomer types in, run from top to bottom in one shell, against the built command line. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { providerServer } from "../models/providers.ts";
import { CLI, project } from "../support/cli.ts";
import { BLOCKS, exchangesOf, missingLine } from "./pages.ts";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return String(port);
}

/** A Bash with `cordon` on its path, and no terminal. It ends with the test, as does all that it started. */
function openShell(moreEnv = {}) {
  const { root, directory, env } = project({}, moreEnv);
  writeFileSync(join(root, "cordon"), `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`, { mode: 0o755 });
  const bash = spawn("bash", { cwd: directory, env: { ...env, PATH: `${root}:${env.PATH}` }, detached: true });
  onTestFinished(async () => {
    process.kill(-bash.pid, "SIGKILL");
    await once(bash, "close");
  });
  let transcript = "";
  bash.stdout.setEncoding("utf8").on("data", (text) => {
    transcript += text;
  });
  bash.stdin.write("exec 2>&1\n");
  const END = /<exit (\d+) in (.*)>\n/;

  return {
    directory,
    /** Types a command, and expects this output. A job in the background is waited for until it has printed it. */
    async type(command, shown = "") {
      const from = transcript.length;
      const output = () => transcript.slice(from).replace(END, "");
      const latest = (_, kind) => transcript.match(new RegExp(`${kind}_[0-9a-f]+`, "g")).at(-1);
      bash.stdin.write(`{ ${command.replace(/\b([a-z]{3})_…/g, latest)}\n} </dev/null; echo "<exit $? in $PWD>"\n`);
      await expect.poll(() => transcript.slice(from), { message: command }).toMatch(END);
      const [, code, cwd] = END.exec(transcript.slice(from));
      this.directory = cwd;

      const fault = () => missingLine(shown, output()) && `${missingLine(shown, output())}\nis not in\n${output()}`;
      if (command.endsWith("&")) await expect.poll(fault, { message: command }).toBeUndefined();
      expect.soft(fault(), command).toBeUndefined();
      expect(code, `${command}\n${output()}`).toBe(/# exits (\d+)$/.exec(command)?.[1] ?? "0");
    },
  };
}

test("the tutorial works as it is written, but for its ports", async () => {
  const [chat, server] = await Promise.all([freePort(), freePort()]);
  const shell = openShell();
  for (const block of BLOCKS.filter(({ page }) => page === "docs/tutorial.md")) {
    const { file, append } = block.marks;
    const text = block.text
      .replace(/8025|7878/g, (port) => (port === "8025" ? chat : server))
      .replace("cordon serve", `cordon serve --port ${server}`);
    if (file) writeFileSync(join(shell.directory, file), `${text}\n`);
    else if (append) appendFileSync(join(shell.directory, append), `${text}\n`);
    else if (block.language === "console") {
      for (const { command, shown } of exchangesOf(text)) await shell.type(command, shown);
    }
  }
  const posts = readFileSync(join(shell.directory, "chat.log"), "utf8").match(/^\S+/gm);
  expect(posts).toEqual(["/team", "/team", "/support", "/slow", "/team"]);
});

test("the README's commands work, and so does the tutorial's on a hosted model", async () => {
  const model = await providerServer("anthropic", [{ text: "It is empty." }, { text: "Done." }]);
  const shell = openShell({ ANTHROPIC_BASE_URL: model.entry.url });
  const commands = BLOCKS.filter(({ page, language }) => /^(README|docs\/tutorial)/.test(page) && language === "sh")
    .flatMap(({ text }) => text.replace("=…", "=a-key-for-the-test").split("\n"))
    .filter((line) => /^(cordon|export) /.test(line));
  for (const command of commands) {
    if (command.startsWith("cordon serve")) await shell.type("cordon serve --port 0 &", "Open the console…");
    else await shell.type(command);
  }
  expect(model.requests).toHaveLength(2);
});
