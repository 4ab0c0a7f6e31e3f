import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import { CLI } from "./cli.ts";
import { storeEnv } from "./database.ts";

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** Runs the CLI in a project on a real pseudo-terminal, which util-linux's `script` provides. */
export function atTerminal({ directory, env, columns = 200 }, ...args) {
  const command = `stty cols ${columns}; exec ${[process.execPath, CLI, ...args].map(quote).join(" ")}`;
  const child = spawn("script", ["-qefc", command, "/dev/null"], {
    cwd: directory,
    env: { NO_COLOR: "1", ...storeEnv(env.CORDON_HOME), ...env },
  });
  let [screen, seen] = ["", 0];
  child.stdout.setEncoding("utf8").on("data", (text) => {
    screen += text;
  });
  const done = once(child, "close").then(([code]) => ({ code, screen }));
  onTestFinished(() => child.kill("SIGKILL") && done);
  return {
    done,
    /** Waits for a prompt that has not been answered yet, and types. */
    async answer(prompt, keys) {
      await expect.poll(() => screen.slice(seen)).toMatch(prompt);
      seen = screen.length;
      child.stdin.write(keys);
    },
  };
}
