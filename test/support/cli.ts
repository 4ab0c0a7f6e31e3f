import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { storeEnv } from "./database.ts";
import { tempDir, writeFiles } from "./files.ts";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** A working directory with these files and a home of its own, and the built CLI to run in it. */
export function project(files = {}, moreEnv = {}, { program = [process.execPath, CLI], user = {} } = {}) {
  const root = tempDir();
  const [directory, home] = [join(root, "work"), join(root, "home")];
  const env = { PATH: process.env.PATH, HOME: root, CORDON_HOME: home, ...moreEnv };
  mkdirSync(directory);
  writeFiles(directory, files);

  /** `done` resolves to `{ code, signal, stdout, stderr }`, with `json` when `--json` was given. */
  const start = (args, { input = "", env: more = {}, cwd = directory } = {}) => {
    const all = { ...storeEnv(more.CORDON_HOME ?? env.CORDON_HOME), ...env, ...more };
    const child = spawn(program[0], [program[1], ...args], { ...user, cwd, env: all });
    const [output, chunks] = [
      { stdout: "", stderr: "" },
      { stdout: [], stderr: [] },
    ];
    for (const name in output) {
      child[name].on("data", (chunk) => {
        chunks[name].push(chunk);
        output[name] = Buffer.concat(chunks[name]).toString();
      });
    }
    child.stdin.on("error", () => {}).end(input);
    const done = once(child, "close").then(([code, signal]) => {
      const json = args.includes("--json") && output.stdout ? JSON.parse(output.stdout) : undefined;
      return { code, signal, ...output, json, bytes: Buffer.concat(chunks.stdout) };
    });
    onTestFinished(() => child.kill("SIGKILL") && done);
    return { child, output, done };
  };
  const cordon = (...args) => start(args).done;
  return { root, directory, home, env, start, cordon, write: (more) => writeFiles(directory, more) };
}

/** A project whose cordon.yaml is trusted and locked. */
export async function readyProject(config, files = {}, env = {}) {
  const ready = project({ "cordon.yaml": { version: 1, ...config }, ...files }, env);
  for (const verb of config.mcp ? ["trust", "lock"] : ["trust"]) {
    const { code, stderr } = await ready.cordon(verb);
    expect(code, stderr).toBe(0);
  }
  return ready;
}
