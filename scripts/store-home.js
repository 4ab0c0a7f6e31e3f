// Makes a home for test/release/homes with the built product: `node scripts/store-home.js VERSION`.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HOMES, MADE_AT, mount, SECRET } from "../test/release/stored-home.js";

const MADE = ["home/cordon.db", "acts.txt", "token.txt"];
const version = process.argv[2] ?? "";
const folder = join(HOMES, version);
if (!/^\d+\.\d+$/.test(version) || existsSync(join(folder, "home"))) {
  console.error("Give a version, such as 0.2, that has no home yet. A stored home is never made again.");
  process.exit(2);
}
if (!existsSync(folder)) {
  const first = join(HOMES, "0.1");
  for (const name of readdirSync(first).filter((name) => !MADE.some((made) => made.startsWith(name)))) {
    cpSync(join(first, name), join(folder, name), { recursive: true });
  }
}

const directory = mkdtempSync(join(tmpdir(), "cordon-home-"));
process.on("exit", () => rmSync(directory, { recursive: true }));
const { copy, node, cli, env } = mount(version, directory, { host: "maker", time: MADE_AT });

function run([program, ...args], { input, exit = 0, more } = {}) {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    input,
    env: { ...env, ...more },
    encoding: "utf8",
  });
  if (status !== exit) throw error ?? new Error(`${args.slice(-4).join(" ")} ended with ${status}:\n${stderr}`);
  return stdout;
}

const call = (method, args, options) =>
  run([...node, "program.js", method, ...args.map((arg) => JSON.stringify(arg))], options);
const start = (name, options) => call("run", [name, name.endsWith("agent") ? { prompt: "Go." } : {}], options);
const killedAfter = (act) => ({ exit: 137, more: { DIE_AFTER: act } });

run([...cli, "trust"]);
run([...cli, "secret", "set", "model-key"], { input: SECRET });
writeFileSync(join(copy, "token.txt"), run([...cli, "token", "create", "grace", "--role", "operator"]));
run([...cli, "run", "survey"], { exit: 3 });
for (const name of ["remembering-agent", "noting-workflow", "mailing-agent", "mailing-workflow"]) start(name);
for (const name of ["paying-agent", "paying-workflow"]) {
  start(name, killedAfter("pay"));
  call("resume", [JSON.parse(call("list", []))[0].id]);
}
run([...cli, "audit", "verify"]);

if (existsSync(join(copy, "home/cordon.db-wal")))
  throw new Error("The database was not closed, so its file is not whole.");
for (const name of MADE) cpSync(join(copy, name), join(folder, name));
