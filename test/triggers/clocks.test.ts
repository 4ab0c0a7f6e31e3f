/** `cron`, `every` and `at`. */
import { expect, test } from "vitest";
import { ECHO, HOOK, triggered, WORKFLOWS } from "./support.ts";

const TELL = { run: "echo", inputs: { it: "${{ payload.time }}" } };
const BERLIN = { ...TELL, cron: "30 2 * * *", timezone: "Europe/Berlin" };
const DAY = 86_400_000;

const clockAt = (time) => ({ NODE_OPTIONS: `--import=${new URL("clock-at.js", import.meta.url)}`, CLOCK_AT: time });
const minutes = (times) => times.map((time) => time.slice(5, 16));
const gaps = (times) => times.slice(1).map((time, i) => Date.parse(time) - Date.parse(times[i]));

test("times that pass while no server runs go by the rule for missed times, across both changes of the clocks", async () => {
  const triggers = {
    // Berlin had no 02:30 on 30 March 2025, and Sydney had two on 6 April.
    berlin: { ...BERLIN, missed: "all" },
    sydney: { ...BERLIN, timezone: "Australia/Sydney", missed: "all" },
    latest: BERLIN,
    skip: { ...BERLIN, missed: "skip" },
    narrow: { ...BERLIN, missed: "all", backlog: 6, overlap: "allow" },
    hourly: { ...TELL, cron: "15 * * * *", missed: "all", filter: "payload.time < '2025-04-03T10'" },
    interval: { ...TELL, every: "3d", missed: "all" },
    once: { ...TELL, at: "2025-04-01T09:00:00+02:00" },
    once_skipped: { ...TELL, at: "2025-04-01T09:00:00+02:00", missed: "skip" },
    once_soon: { ...TELL, at: "2025-04-07T12:00:02Z" },
    bygone: { ...TELL, at: "2025-03-01T00:00:00Z" },
    moved: BERLIN,
  };
  const scene = await triggered({ triggers }, { env: clockAt("2025-03-28T12:00:00Z") });
  const next = async (name) => (await scene.standing(name)).next_at;
  const due = async () => (await scene.olga.call("GET /v1/triggers", {})).filter(({ next_at }) => next_at);
  await expect.poll(due).toHaveLength(Object.keys(triggers).length - 1);
  expect(await next("berlin")).toBe("2025-03-29T01:30:00.000Z");
  const firstInterval = Date.parse(await next("interval"));

  await scene.kill();
  scene.env.CLOCK_AT = "2025-04-07T12:00:00Z";
  scene.configure({ workflows: WORKFLOWS, triggers: { ...triggers, moved: { ...BERLIN, cron: "45 2 * * *" } } });
  await scene.boot();

  const berlin = minutes(await scene.outputs("berlin", 10));
  expect(berlin.slice(0, 3)).toEqual(["03-29T01:30", "03-30T01:00", "03-31T00:30"]);
  expect(berlin).toHaveLength(10);
  const sydney = minutes(await scene.outputs("sydney", 10));
  expect(sydney.slice(-3)).toEqual(["04-04T15:30", "04-05T15:30", "04-06T16:30"]);
  expect(minutes(await scene.outputs("latest", 1))).toEqual(["04-07T00:30"]);
  expect(minutes(await scene.outputs("narrow", 10))).toEqual(berlin);
  // Only the last hundred are made up for.
  expect(minutes(await scene.outputs("hourly", 100))).toEqual(["04-03T08:15", "04-03T09:15"]);
  expect((await scene.outputs("interval", 3)).map(Date.parse)).toEqual([0, 3, 6].map((n) => firstInterval + n * DAY));
  expect(await scene.outputs("once", 1)).toEqual(["2025-04-01T07:00:00.000Z"]);
  expect(await scene.outputs("once_soon", 1)).toEqual(["2025-04-07T12:00:02.000Z"]);

  await expect.poll(() => next("skip")).toBe("2025-04-08T00:30:00.000Z");
  await expect.poll(() => next("moved")).toBe("2025-04-08T00:45:00.000Z");
  await expect.poll(() => next("once_skipped")).toBeUndefined();
  for (const name of ["skip", "moved", "once_skipped", "bygone"]) expect(await scene.states(name), name).toEqual([]);
});

test("a clock ticks while a server runs, through a reload, with no time twice and none left out", async () => {
  const triggers = {
    interval: { ...TELL, every: "1s", missed: "all" },
    cron: { ...TELL, cron: "* * * * * *", missed: "all" },
    slow: { run: "hold", every: "1s" },
  };
  const scene = await triggered({ triggers });
  const [first] = await scene.runs("interval", 1);
  expect(await scene.reload({ triggers })).toMatchObject({ status: 200 });
  const before = (await scene.states("interval")).length;
  for (const name of ["interval", "cron"]) {
    expect(new Set(gaps(await scene.outputs(name, before + 1)))).toEqual(new Set([1000]));
  }

  expect(await scene.store.runs.started(first.id)).toMatchObject({
    principal: "trigger:interval",
    untrusted: { prompt: false, inputs: [] },
    sensitive: [],
  });
  // By default a clock does not start a run beside its last one.
  await expect.poll(async () => (await scene.states("slow")).slice(0, 2)).toEqual(["started", "skipped"]);
});

test("after `remember` a delivery is forgotten, unless it still waits; and one that had its run gets no second", async () => {
  const kept = { ...HOOK, ...ECHO, remember: "1h", filter: "payload != 'noise'" };
  const parked = { ...kept, budget: { runs: 0, period: "1d" } };
  const scene = await triggered({ triggers: { kept, parked } }, { env: clockAt("2025-03-28T12:00:00Z") });
  const fire = (id, payload) => scene.olga.call("POST /v1/triggers/:id/fire", { id, payload, key: payload });
  await Promise.all([fire("kept", "noise"), fire("kept", "once"), fire("parked", "late")]);
  const [first] = await scene.runs("kept", 2);

  await scene.kill();
  scene.env.CLOCK_AT = "2025-03-28T14:00:00Z";
  await scene.boot();
  await expect.poll(() => scene.states("kept")).toEqual([]);
  expect(await scene.states("parked")).toEqual(["waiting"]);
  await fire("kept", "once");
  expect(await scene.runs("kept", 1)).toMatchObject([{ id: first.id }]);
});
