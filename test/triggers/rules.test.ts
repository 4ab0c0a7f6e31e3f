/** What every trigger has: a filter, a principal, an overlap rule, a budget and a backlog. */
import { expect, test } from "vitest";
import { latch } from "../support/tools.ts";
import { ECHO, HOOK, triggered } from "./support.ts";

const HOLD = { ...HOOK, run: "hold" };

test("filters, principals and overlap rules", async () => {
  const triggers = {
    large: { ...HOOK, ...ECHO, filter: "${{ payload.n > 1 }}", principal: "ada" },
    vague: { ...HOOK, ...ECHO, filter: "payload.n" },
    allow: HOLD,
    skip: { ...HOLD, overlap: "skip" },
    queue: { ...HOLD, overlap: "queue", filter: "!has(payload.noise)", backlog: 2 },
    replace: { ...HOLD, overlap: "replace" },
    unattended: { ...HOOK, run: "helper", prompt: "Send.", on_ask: "deny" },
  };
  const scene = await triggered({ triggers }, { withMail: true });
  const { hook, olga, runs, states } = scene;
  const statuses = async (name, count) => (await runs(name, count)).map(({ status }) => status);
  const finish = (run) => olga.answer(run.waiting[0].id, "Yes");

  for (const payload of [{ n: 1 }, {}, { n: 2 }]) await hook("large", payload);
  const [large] = await runs("large", 3);
  expect(await states("large")).toEqual(["filtered", "failed", "started"]);
  expect(await (await scene.as("ada", "user")).get(large.id)).toMatchObject({ output: { n: 2 } });
  expect(await (await scene.as("bob", "user")).send(`GET /v1/runs/${large.id}`)).toMatchObject({ status: 404 });
  expect(await scene.chain("run.started")).toMatchObject([{ via: expect.stringMatching(/^trigger large \(dlv_/) }]);
  await hook("vague", { n: "yes" });
  expect(await runs("vague", 1)).toEqual([]);
  expect(await scene.deliveries("vague")).toMatchObject([{ error: "The filter gave neither true nor false." }]);

  for (const name of ["allow", "skip", "replace"]) await Promise.all([hook(name), hook(name)]);
  expect(await statuses("allow", 2)).toEqual(["waiting", "waiting"]);
  expect(await statuses("replace", 2)).toEqual(["cancelled", "waiting"]);
  await finish((await runs("skip", 2))[0]);
  await hook("skip");
  await expect.poll(() => states("skip")).toEqual(["started", "skipped", "started"]);

  await hook("queue");
  const [first] = await runs("queue", 1);
  await hook("queue", {}, { id: "second" });
  // What the filter drops does not wait its turn, and so leaves room.
  await hook("queue", { noise: true });
  await expect.poll(() => states("queue")).toEqual(["started", "waiting", "filtered"]);
  expect(await hook("queue")).toMatchObject({ status: 202 });
  expect(await hook("queue")).toMatchObject({ status: 429 });
  expect(await hook("queue", {}, { id: "second" })).toMatchObject({ status: 202 });
  await finish(first);
  await expect.poll(() => states("queue")).toEqual(["started", "started", "filtered", "waiting"]);

  await hook("unattended");
  expect(await statuses("unattended", 1)).toEqual(["succeeded"]);
  expect(scene.mail.sent()).toEqual([]);
});

test("budgets and waiting deliveries outlast a kill and a stop, and go by the configuration as reloaded", async () => {
  const rationed = { ...HOOK, ...ECHO, filter: "payload != 0", budget: { runs: 2, period: "1d" } };
  const triggers = {
    rationed,
    brief: { ...HOOK, ...ECHO, budget: { runs: 1, period: "1s" } },
    thrifty: { ...HOOK, run: "helper", prompt: "Hi.", budget: { tokens: 0, period: "1d" } },
    free: { ...HOOK, run: "helper", prompt: "Hi." },
  };
  const scene = await triggered({ triggers });
  const { hook, olga, outputs, states } = scene;

  await hook("thrifty");
  expect(await scene.runs("thrifty", 1)).toMatchObject([
    { error: { code: "limit", message: expect.stringContaining("the trigger thrifty") } },
  ]);
  expect(scene.model.requests).toEqual([]);
  await hook("free");
  expect(await outputs("free", 1)).toEqual(["Heard: Hi."]);

  for (const n of [1, 2]) await hook("brief", n);
  for (const n of [1, 2, 3, 4]) await hook("rationed", n);
  await expect.poll(() => states("rationed")).toEqual(["started", "started", "waiting", "waiting"]);
  await scene.kill();
  await scene.boot();
  // Deliveries are looked at in order, so once this one has been filtered those before it have been left to wait.
  await hook("rationed", 0);
  await expect.poll(() => states("rationed")).toEqual(["started", "started", "waiting", "waiting", "filtered"]);
  expect(await outputs("brief", 2)).toEqual([1, 2]);

  await olga.call("PUT /v1/stop", { stopped: true });
  await scene.reload({ triggers: { rationed: { ...rationed, budget: { runs: 9, period: "1d" }, principal: "ada" } } });
  expect(await hook("free")).toMatchObject({ status: 404 });
  await hook("rationed", 0);
  await expect
    .poll(async () => (await states("rationed")).slice(2))
    .toEqual(["waiting", "waiting", "filtered", "filtered"]);
  await olga.call("PUT /v1/stop", { stopped: false });
  expect(await outputs("rationed", 6)).toEqual([1, 2, 3, 4]);
  expect(await scene.store.runs.list({ principal: "ada" })).toHaveLength(2);
});

test("triggers leave half of the queue for people, and a server that drains takes no more deliveries", async () => {
  const gate = latch();
  const config = {
    server: { running: 1, queue: 8 },
    triggers: { flood: { ...HOOK, run: "helper", prompt: "Slow.", filter: "!has(payload.noise)" } },
  };
  const scene = await triggered(config, { scripts: { Slow: [() => gate.opened.then(() => "Done.")] } });
  for (let n = 0; n < 10; n++) await scene.hook("flood");
  await scene.hook("flood", { noise: true });
  await expect.poll(async () => (await scene.states("flood")).at(-1)).toBe("filtered");
  expect(await scene.states("flood")).toContain("waiting");
  expect(await scene.olga.start("echo", { inputs: { it: 1 } })).toMatchObject({ status: "running" });

  scene.server.child.kill("SIGTERM");
  await expect.poll(() => scene.server.output.stderr).toContain("server.draining");
  expect(await scene.hook("flood")).toMatchObject({ status: 503 });
  gate.open();
  expect(await scene.server.done).toMatchObject({ code: 0 });
  await scene.boot();
  expect(await scene.outputs("flood", 11)).toEqual(Array(10).fill("Done."));
});
