/** Running things as someone other than root, also when the tests are root's and the clone is root's alone to read. */
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { project } from "./cli.ts";
import { tempDir } from "./files.ts";

const CLONE = fileURLToPath(new URL("../..", import.meta.url));

export const IS_ROOT = process.getuid() === 0;

/** Options for `spawn`. Under root they name an id that has no account, and that differs between test processes. */
export const ORDINARY = IS_ROOT ? { uid: 61_000 + (process.pid % 3000), gid: 61_000 + (process.pid % 3000) } : {};

/** Gives a directory, with all that it holds now, to the ordinary user. */
export function handOver(directory) {
  if (IS_ROOT) execFileSync("chown", ["-hR", `${ORDINARY.uid}:${ORDINARY.gid}`, directory]);
  return directory;
}

/** This Node, or a copy in `directory` if it lies where others cannot reach, as it does under root's nvm. */
export function reachableNode(directory) {
  const isOpen = (path) => path === "/" || (statSync(path).mode & 0o001 && isOpen(dirname(path)));
  if (!IS_ROOT || isOpen(process.execPath)) return process.execPath;
  cpSync(process.execPath, join(directory, "bin/node"));
  return join(directory, "bin/node");
}

/** A copy of the built package that anyone can run, for the length of the test: `[node, cli]`. */
export function installedCli() {
  const directory = tempDir();
  const copy = (from, to) => cpSync(from, join(directory, to), { recursive: true, dereference: true });
  for (const name of ["dist", "package.json"]) copy(join(CLONE, name), name);
  const home = (name) => dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
  for (const name of ["bindings", "file-uri-to-path"]) copy(home(name), `node_modules/${name}`);
  for (const part of ["package.json", "lib", "build/Release/better_sqlite3.node"]) {
    copy(join(home("better-sqlite3"), part), `node_modules/better-sqlite3/${part}`);
  }
  const node = reachableNode(directory);
  chmodSync(handOver(directory), 0o755);
  return [node, join(directory, "dist/cli.js")];
}

/** As `project`, but its files are the ordinary user's, and `cordon(...args)` runs as that user. */
export function ordinaryProject(files = {}, moreEnv = {}) {
  const made = project(files, moreEnv, { program: installedCli(), user: ORDINARY });
  handOver(made.root);
  const write = (more) => {
    made.write(more);
    handOver(made.directory);
  };
  return { ...made, write };
}
