// Brings a clone to a state in which it runs: installs when the lock has changed, and builds when a source has.
// It imports nothing from node_modules, which may not exist yet.
import { execSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";

/** Standard output is left to whatever this prepares for. */
function run(command) {
  execSync(command, { stdio: ["ignore", process.stderr, process.stderr] });
}

function changedAt(path) {
  return existsSync(path) ? statSync(path).mtimeMs : 0;
}

if (
  changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json") ||
  !existsSync("node_modules/tsdown")
) {
  run("npm install --no-save --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error");
}
if (spawnSync(process.execPath, ["-e", 'require("better-sqlite3")(":memory:")']).status !== 0) {
  console.error("Setting up SQLite. Where it has to be compiled, this takes a few minutes.");
  run("npm rebuild better-sqlite3");
}

const sources = ["src", "console"].flatMap((top) =>
  readdirSync(top, { recursive: true }).map((name) => `${top}/${name}`),
);
const newest = Math.max(...[...sources, "package.json", "package-lock.json", "tsdown.config.js"].map(changedAt));
if (newest > changedAt("dist/cordon.schema.json")) run("node scripts/build.js");
