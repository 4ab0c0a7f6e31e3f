import { expect, test } from "vitest";
import { served } from "../server/support.ts";

const env = { NODE_OPTIONS: `--import=${new URL("long-sleeps.js", import.meta.url)}` };
const workflows = { flow: { steps: [{ value: "private" }] } };

test("a server collects soon after its start and then daily, by the retention in force, until it stops", async () => {
  const scene = await served({ config: { workflows, retention: "forever" }, env });
  const { child, done } = scene.server;
  const logged = (name, key) => scene.logs().flatMap((line) => (line.event === name ? line[key] : []));
  // It also prunes deliveries every half hour, and in a cluster looks for views to remove every ten minutes.
  const sleeps = (minutes) =>
    expect.poll(() => logged("sleep", "minutes").filter((it) => it !== 10 && it !== 30)).toEqual(minutes);
  const ada = await scene.as("ada", "operator");
  const { id } = await ada.call("POST /v1/runs", { name: "flow", wait: 30 });

  await sleeps([1]);
  child.kill("SIGUSR2");
  await sleeps([1, 1440]);
  scene.configure({ workflows, retention: "1ms" });
  await ada.call("POST /v1/reload", {});
  await sleeps([1, 1440, 1440]);
  expect(logged("gc.done", "erased")).toEqual([0]);

  child.kill("SIGUSR2");
  await expect.poll(() => logged("gc.done", "erased")).toEqual([0, 1]);
  expect(await scene.chain("run.erased")).toMatchObject([{ run: id }]);
  child.kill("SIGTERM");
  expect((await done).code).toBe(0);
  expect(scene.logs().filter(({ level }) => level === "error")).toEqual([]);
});
