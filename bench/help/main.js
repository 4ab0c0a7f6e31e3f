// What the command line costs before it does anything.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { interleave, target } from "../report.js";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

const timed =
  (...args) =>
  () => {
    const start = performance.now();
    execFileSync(process.execPath, args, { env: {}, timeout: 10_000 });
    return { ms: performance.now() - start };
  };

const results = await interleave({ "cordon --help": timed(CLI, "--help"), "node -e 0": timed("-e", "0") }, 51);
console.table(results);
target("cordon --help, over node -e 0", results["cordon --help"].ms / results["node -e 0"].ms, 2);
