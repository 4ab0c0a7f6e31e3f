/** Nodes reach PostgreSQL through a relay, which stands in for an outage. `npm run bench -- faults` has real ones. */
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { served } from "../server/support.ts";
import { clusterEnv } from "../support/postgres.ts";

/** It breaks each connection on which `cuts` picks out something that is sent. */
async function relayed(config: object) {
  const env = clusterEnv();
  const url = new URL(env.CORDON_STORE_URL);
  const [port, relay] = [Number(url.port), { cuts: (_sent: Buffer) => false }];
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: url.hostname, noDelay: true });
    const close = () => near.destroy() && far.destroy();
    for (const socket of [near, far]) socket.on("error", close).on("close", close);
    near.on("data", (sent) => (relay.cuts(sent) ? close() : far.write(sent)));
    far.pipe(near);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  url.port = String(server.address().port);
  return { relay, scene: await served({ config, env: { ...env, CORDON_STORE_URL: url.href } }) };
}

test("a queue is measured, and while the database is down nodes are alive and not ready", async () => {
  const { relay, scene } = await relayed({ server: { running: 0 }, workers: { far: { run: "helper" } } });
  const ada = await scene.as("ada", "operator");
  await ada.call("POST /v1/runs", { name: "helper", prompt: "Hello." });
  const { text } = await ada.send("GET /metrics");
  expect(text).toContain('cordon_queue_depth{tag="default"} 0\ncordon_queue_depth{tag="far"} 1\n');
  expect(text).toMatch(/^cordon_queue_age_seconds\{tag="far"\} \d/m);

  const worker = scene.start(["--config", "served.yaml", "worker", "--tag", "far", "--port", "0"]);
  await expect.poll(() => worker.output.stdout).toMatch(/\n$/);
  await expect.poll(async () => (await ada.send("GET /metrics")).text).toContain('cordon_queue_depth{tag="far"} 0');
  const probe = (path: string) =>
    Promise.all([scene.url, worker.output.stdout.trim()].map(async (url) => (await fetch(url + path)).status));

  relay.cuts = () => true;
  expect(await probe("/healthz")).toEqual([503, 503]);
  expect(await probe("/livez")).toEqual([200, 200]);
  relay.cuts = () => false;
  await expect.poll(() => probe("/healthz")).toEqual([200, 200]);
});

test("a call whose connection to the store breaks is made again, and does not fail its run", async () => {
  const steps = [{ tool: "memory.put", with: { key: "a", value: "b" } }];
  const { relay, scene } = await relayed({ workflows: { note: { steps } } });
  let cuts = 0;
  relay.cuts = (sent) => sent.includes("memory_spaces") && cuts++ === 0;
  const run = await (await scene.as("ada", "operator")).run("note");
  expect(run).toMatchObject({ status: "succeeded" });
  expect(cuts).toBeGreaterThan(1);
});
