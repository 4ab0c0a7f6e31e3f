// The commands that read a whole home, or might, as it grows.
import { execFileSync } from "node:child_process";
import { cpSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { median } from "../report.js";
import { kibIn } from "../scratch.js";
import { homeWith, largeHome, MOST_RUNS } from "./fill.js";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** The median time of a command in milliseconds. `isRight` is given what it printed. */
function timed(home, command, rounds, isRight) {
  const options = { env: { CORDON_HOME: home }, cwd: home, encoding: "utf8", maxBuffer: 2 ** 28, timeout: 900_000 };
  const sample = () => {
    const start = performance.now();
    const printed = execFileSync(process.execPath, [CLI, ...command.split(" ")], { ...options, stdio: "pipe" });
    const ms = performance.now() - start;
    if (!isRight(printed)) throw new Error(`${command}: ${printed.slice(0, 1000)}`);
    return ms;
  };
  return Math.round(median(Array.from({ length: rounds }, sample)));
}

function measure({ home, count, last }) {
  const json = (isRight) => (printed) => isRight(JSON.parse(printed));
  const copy = `${home}-copy`;
  cpSync(home, copy, { recursive: true });
  const figures = {
    "home, MiB": Math.round(kibIn(home) / 1024),
    "runs, ms": timed(home, "runs", 5, (printed) => printed.includes("succeeded")),
    "runs --json, ms": timed(
      home,
      "runs --json",
      1,
      json((runs) => runs.length === count),
    ),
    "show, ms": timed(home, `show ${last}`, 5, (printed) => printed.includes("inc")),
    "audit verify, ms": timed(
      home,
      "audit verify --json",
      1,
      json(({ ok, runs }) => ok && runs === count),
    ),
    "gc with nothing due, ms": timed(
      home,
      "gc --json",
      1,
      json(({ erased }) => erased.length === 0),
    ),
    "gc of every run, ms": timed(
      copy,
      "gc --older-than 1ms --json",
      1,
      json(({ erased }) => erased.length === count),
    ),
  };
  rmSync(copy, { recursive: true });
  return figures;
}

const [small, large] = [measure(await homeWith(MOST_RUNS / 10)), measure(await largeHome())];
const row = (what) => [what, { [`${MOST_RUNS / 10} runs`]: small[what], [`${MOST_RUNS} runs`]: large[what] }];
console.table(Object.fromEntries(Object.keys(small).map(row)));
