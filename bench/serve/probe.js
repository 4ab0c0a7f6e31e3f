// Asks for /healthz on a new connection every 20 ms, whether or not earlier requests have been answered.
import { once } from "node:events";
import { get } from "node:http";
import { parentPort, workerData } from "node:worker_threads";

async function probe() {
  const start = performance.now();
  const [response] = await once(get(`${workerData}/healthz`, { agent: false }), "response");
  if (response.resume().statusCode !== 200) throw new Error(`/healthz gave ${response.statusCode}.`);
  return performance.now() - start;
}

await probe();
const probes = [];
const timer = setInterval(() => probes.push(probe()), 20);
parentPort.postMessage("ready");
await once(parentPort, "message");
clearInterval(timer);
parentPort.postMessage(await Promise.all(probes));
