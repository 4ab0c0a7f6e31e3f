// A loop of steps that each add one to a number, with each committed to the same PostgreSQL before the next begins.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { interleave, target } from "../report.js";

const [ROUNDS, WARMING, STEPS] = [9, 200, 1000];

export async function steps({ url }) {
  const scratch = mkdtempSync(join(tmpdir(), "cordon-steps-"));
  const env = { DATABASE_URL: url, CORDON_HOME: join(scratch, "home"), CORDON_MASTER_KEY: "ab".repeat(32) };
  const sample = (file) => async () => {
    const args = [fileURLToPath(new URL(file, import.meta.url)), WARMING, STEPS];
    const { stdout } = await promisify(execFile)(process.execPath, args, { env, cwd: scratch, timeout: 120_000 });
    const { n, ms } = JSON.parse(stdout);
    if (n !== WARMING + STEPS + 1) throw new Error(`${file}: ${stdout}`);
    return { "ms a step": ms / STEPS };
  };
  try {
    const results = await interleave({ Cordon: sample("cordon-steps.js"), DBOS: sample("dbos-steps.js") }, ROUNDS);
    console.table(results);
    target("a step, Cordon over DBOS", results.Cordon["ms a step"] / results.DBOS["ms a step"], 1);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
