// A loop of steps that each add one to a number, with every step on disk before the next begins.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { interleave, target } from "../report.js";
import { kibIn, withScratch } from "../scratch.js";

const ROUNDS = 7;
const [FEW, MANY] = [1000, 10_000];

/** Each sample is a new process. Its environment is empty, so that no variable turns the peer's tracing on. */
function sample(file, directory, steps, mode) {
  const args = [fileURLToPath(new URL(file, import.meta.url)), directory, steps, mode];
  const { stdout, stderr } = spawnSync(process.execPath, args, { env: {}, encoding: "utf8", timeout: 300_000 });
  const { n, calls, ...figures } = JSON.parse(stdout || "{}");
  if (n !== steps || calls !== (mode === "resume" ? 0 : steps)) throw new Error(`${file}: ${stdout}${stderr}`);
  return figures;
}

const running = (file, steps) => () =>
  withScratch((directory) => {
    const { ms, ...rest } = sample(file, directory, steps, "run");
    return { ms, "ms a step": ms / steps, ...rest, "disk KiB": kibIn(directory) };
  });

await withScratch(async (killed) => {
  sample("cordon.js", killed, MANY, "kill");
  const results = await interleave(
    {
      "Cordon, 1,000 steps": running("cordon.js", FEW),
      Cordon: running("cordon.js", MANY),
      LangGraph: running("langgraph.js", MANY),
      "Cordon, resuming": () => sample("cordon.js", killed, MANY, "resume"),
    },
    ROUNDS,
  );

  const ratio = (a, b, key) => results[a][key] / results[b][key];
  console.table(results);
  target("a step, Cordon over LangGraph", ratio("Cordon", "LangGraph", "ms"), 0.5);
  target("resuming at step 10,000, in % of LangGraph's run", 100 * ratio("Cordon, resuming", "LangGraph", "ms"), 5);
  target("time, 10,000 steps over 1,000", ratio("Cordon", "Cordon, 1,000 steps", "ms"), 12);
  target("disk, 10,000 steps over 1,000", ratio("Cordon", "Cordon, 1,000 steps", "disk KiB"), 12);
});
