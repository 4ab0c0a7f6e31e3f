// `cordon serve` under load, against a model on loopback that answers at once.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { interleave, target } from "../report.js";
import { withServer } from "./cordon.js";
import { startModel } from "./model.js";

const [ROUNDS, RUNS, TURNS] = [3, 1000, 10];
const model = await startModel();

async function burst(server) {
  const probe = new Worker(new URL("probe.js", import.meta.url), { workerData: server.url, execArgv: [] });
  await once(probe, "message");
  const start = performance.now();
  await server.runs({ count: RUNS, width: RUNS, turns: TURNS });
  const ms = performance.now() - start;
  probe.postMessage("stop");
  const times = (await once(probe, "message"))[0].sort((a, b) => a - b);
  const { "peak MiB": peak } = await server.memory();
  return { ms, "peak MiB": peak, "/healthz p99, ms": times[Math.floor(times.length * 0.99)] };
}

async function loops() {
  const args = [fileURLToPath(new URL("ai-sdk.js", import.meta.url)), model.url, RUNS, TURNS];
  return JSON.parse((await promisify(execFile)(process.execPath, args, { timeout: 300_000 })).stdout);
}

async function longLife(server) {
  const found = {};
  const after = async (what, runs) => {
    await server.runs({ width: 50, turns: 2, ...runs });
    found[what] = await server.memory();
  };
  await after("4,000 ended", { count: 4000 });
  await after("20,000 ended", { count: 16_000 });
  await after("and 10,000 waiting", { count: 10_000, name: "held", status: "waiting" });
  return found;
}

const speed = await interleave({ Cordon: () => withServer(model.url, burst), "AI SDK": loops }, ROUNDS);
console.table(speed);
target("1,000 runs at once, Cordon over the AI SDK", speed.Cordon.ms / speed["AI SDK"].ms, 2);
target("/healthz meanwhile, ms at p99", speed.Cordon["/healthz p99, ms"], 250);

const memory = await withServer(model.url, longLife);
model.close();
console.table(memory);
const [early, late, waiting] = Object.values(memory);
for (const what of ["resident MiB", "live MiB"]) {
  target(`${what}, after 20,000 runs over after 4,000`, late[what] / early[what], 1.1);
  target(`${what} that 10,000 waiting runs add`, waiting[what] - late[what], 20);
}
