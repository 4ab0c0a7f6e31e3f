// `npm run bench [-- NAME...]`. Figures vary from run to run and machine to machine: read the ratios.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { cpus } from "node:os";

const BENCHMARKS = {
  turns: "./turns/main.js",
  help: "./help/main.js",
  homes: "./homes/main.js",
  steps: "./steps/main.js",
  shell: "./shell/main.js",
  memory: "./memory/main.js",
  context: "./context/main.js",
  serve: "./serve/main.js",
  cluster: "./cluster/main.js",
  console: "./console/main.js",
  agentdojo: "./agentdojo/main.js",
  faults: "./faults/main.js",
};
/** It measures nothing, and runs only when it is named. */
const USUAL = Object.keys(BENCHMARKS).filter((name) => name !== "faults");

const names = process.argv.length > 2 ? process.argv.slice(2) : USUAL;
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". There is: ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}
const { dependencies } = JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8"));
if (!Object.keys(dependencies).every((name) => existsSync(new URL(`node_modules/${name}`, import.meta.url)))) {
  // The only install script would compile a second SQLite.
  execSync("npm ci --ignore-scripts --no-audit --no-fund --loglevel=error", {
    cwd: new URL(".", import.meta.url),
    stdio: "inherit",
  });
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
for (const name of names) {
  console.log(`\n# ${name}`);
  await import(BENCHMARKS[name]);
}
