// From a request to a server that drives nothing, until a worker's first call reaches the model.
import { setTimeout as sleep } from "node:timers/promises";
import { median, target } from "../report.js";
import { withCluster } from "./rig.js";

const [WARMING, SAMPLES] = [30, 100];

export async function latency(postgres, model) {
  const times = await withCluster(postgres, model.config, async ({ ask, worker, settled }) => {
    await worker("worker", 8);
    const all = [];
    while (all.length < WARMING + SAMPLES) {
      const start = performance.now();
      const called = model.nextCall().then(() => all.push(performance.now() - start));
      await Promise.all([ask("/v1/runs", { name: "helper", prompt: "1 0" }), called]);
      await settled();
      // It is idle again, and at no fixed point between two polls.
      await sleep(30 + 40 * Math.random());
    }
    return all.slice(WARMING).sort((a, b) => a - b);
  });
  const [p50, p95] = [median(times), times[Math.floor(SAMPLES * 0.95)]].map((ms) => Number(ms.toFixed(1)));
  console.table({ "submission to the first call": { "p50, ms": p50, "p95, ms": p95 } });
  target("submission to the first call, ms at p50", p50, 50);
}
