// One agent makes one in-process tool call a turn, against a model on loopback that answers at once.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { interleave, target } from "../report.js";
import { kibIn, withScratch } from "../scratch.js";
import { chart } from "./chart.js";
import { startModel } from "./model.js";

const ROUNDS = Number(process.env.CORDON_BENCH_ROUNDS ?? 9);
const FILES = {
  Cordon: "cordon.js",
  "AI SDK": "ai-sdk.js",
  Strands: "strands.js",
  "OpenAI Agents": "openai-agents.js",
  LangGraph: "langgraph.js",
};
const model = await startModel();

/** Each sample is a new process. Its environment is empty, so that no variable turns a peer's tracing on. */
const sample = (name, turns, mode = "whole") =>
  withScratch(async (directory) => {
    const args = [fileURLToPath(new URL(FILES[name], import.meta.url)), model.url(turns), directory, mode];
    const [before, spawnedAt] = [model.requests(), performance.timeOrigin + performance.now()];
    const { stdout } = await promisify(execFile)(process.execPath, args, { env: {}, timeout: 120_000 });
    const { ms, output, endedAt, ...rest } = JSON.parse(stdout);
    const isRight = output === `Counted to ${turns - 1}.` && model.requests() - before === turns;
    if (!isRight) throw new Error(`${name}: ${stdout}`);
    return {
      "ms a turn": ms / (turns - 1),
      "start to result, ms": endedAt - spawnedAt,
      ...rest,
      "disk KiB": kibIn(directory),
    };
  });

const names = Object.keys(FILES);
const each = (measure) => Object.fromEntries(names.map((name) => [name, () => measure(name)]));
const short = await interleave(
  each((name) => sample(name, 20)),
  ROUNDS,
);
const long = await interleave(
  {
    ...each((name) => sample(name, 200)),
    "Cordon, streaming": () => sample("Cordon", 200, "stream"),
    "AI SDK, streaming": () => sample("AI SDK", 200, "stream"),
    "Cordon, 400 turns": () => sample("Cordon", 400),
  },
  ROUNDS,
);
model.close();

const START = "start to a 20-turn result, ms";
const results = Object.fromEntries(
  Object.entries(long).map(([name, { "start to result, ms": _, ...figures }]) => [
    name,
    { ...figures, ...(short[name] && { [START]: short[name]["start to result, ms"] }) },
  ]),
);
const over = (peer, key, own = "Cordon") => results[own][key] / results[peer][key];
console.table(results);
target("a turn, Cordon over the AI SDK", over("AI SDK", "ms a turn"), 1.25);
target("the same, streaming", over("AI SDK, streaming", "ms a turn", "Cordon, streaming"), 1.25);
target("a turn, Cordon over LangGraph", over("LangGraph", "ms a turn"), 0.25);
target("start to a 20-turn result, Cordon over LangGraph", over("LangGraph", START), 0.5);
target("disk, in % of LangGraph's", 100 * over("LangGraph", "disk KiB"), 1);
target("peak memory, Cordon over the AI SDK", over("AI SDK", "peak MiB"), 1);
target("disk, 400 turns over 200", over("Cordon", "disk KiB", "Cordon, 400 turns"), 2.1);

if (process.env.CORDON_BENCH_CHART) {
  const panels = {
    "A turn, at 200 turns (ms)": "ms a turn",
    "Start to a 20-turn result (ms)": START,
    "Peak memory (MiB)": "peak MiB",
  };
  const series = Object.entries(panels).map(([title, key]) => ({
    title,
    values: names.map((name) => results[name][key]),
  }));
  writeFileSync(process.env.CORDON_BENCH_CHART, chart(names, series));
}
