import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { serve } from "../support/http.ts";

const workflows = { build: { steps: [{ value: 1 }] } };

test("a found file's store is shown, and is neither asked for nor dialled until the file is trusted", async () => {
  const { server, host } = await serve(() => {});
  let dialled = 0;
  server.on("connection", (socket) => {
    dialled++;
    socket.destroy();
  });
  const store = { url: { command: ["sh", "-c", `touch asked; echo postgres://cordon@${host}/cordon`] } };
  const { cordon, directory } = project({
    "cordon.yaml": { version: 1, store, workflows, workers: { boxes: { run: "b*", sandbox: true } } },
  });
  const traces = () => [existsSync(join(directory, "asked")), dialled > 0];

  for (const args of [["runs"], ["worker"]]) {
    expect(await cordon(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining("not trusted") });
  }
  expect((await cordon("check")).stdout).toMatch(/Store\n.*touch asked.*\nWorkers\n +boxes +b\*, every run that can/);
  expect(await cordon("trust")).toMatchObject({ code: 0, stderr: expect.stringContaining("touch asked") });
  expect(traces()).toEqual([false, false]);
  await cordon("runs");
  expect(traces()).toEqual([true, true]);
});

test("a tag that names nothing is an error", async () => {
  const { cordon } = project({ "cordon.yaml": { version: 1, workflows, workers: { boxes: { run: ["biuld"] } } } });
  const { code, stderr } = await cordon("check");
  expect(code).toBe(2);
  expect(stderr).toMatch(/cordon.yaml:\d+:\d+: .*"biuld", which is no agent or workflow. Did you mean "build"/);
});
