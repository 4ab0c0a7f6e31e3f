/** Errors that are no run's: a command's, a crash's, a server's and the library's. */
import { expect, test, vi } from "vitest";
import { served } from "../server/support.ts";
import { project } from "../support/cli.ts";
import { agentWith } from "../support/library.ts";

/** Only its being configured protects the first, and only its shape the second. */
const KEY = "planted-4815162342";
const SHAPED = `ghp_${"Ab3dEf6hIj9k".repeat(3)}`;
const model = { provider: "openai-compatible", model: "m", url: "http://127.0.0.1:1/v1", key: { env: "PLANTED" } };

test("a command's error is redacted in its stack and its JSON, and so is a mistake in its options", async () => {
  const files = { "c.yaml": { version: 1, models: { default: model }, agents: { a: {} } } };
  const { cordon } = project(files, { PLANTED: KEY, CORDON_DEBUG: "1" });
  const [failed, misused] = await Promise.all([
    cordon("-c", "c.yaml", "run", `${KEY} ${SHAPED}`, "Go.", "--json"),
    cordon("runs", `--key=${SHAPED}`),
  ]);

  expect(failed.stderr).toMatch(/"\[redacted\] \[redacted\]".*\n +at /);
  expect(failed.json.error.message).toContain('"[redacted] [redacted]"');
  expect(misused.stderr).toContain("unknown option '--key=[redacted]'");
});

test("a server redacts its replies, what its libraries print, and its crash", async () => {
  const env = { PLANTED: KEY, NODE_OPTIONS: `--import=${new URL("faults.js", import.meta.url)}` };
  const scene = await served({ config: { models: { default: model } }, env });
  const { child, done, output } = scene.server;
  scene.configure({ models: { default: { provider: "scripted", script: SHAPED } } });
  const { status, text } = await (await scene.as("ada", "operator")).send("POST /v1/reload", {});
  expect([status, text]).toEqual([409, expect.stringContaining("[redacted]")]);

  child.kill("SIGUSR2");
  await expect.poll(() => output.stderr).toContain("It broke");
  expect(scene.logs().at(-1)).toMatchObject({ event: "library.failed" });
  child.kill("SIGWINCH");
  const { code, stderr } = await done;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^Error: It broke on \[redacted\].\n +at /m)]);
  expect(stderr).not.toContain(KEY);
});

test("the library's warnings are redacted", async () => {
  vi.stubEnv("PLANTED", KEY);
  const warning = vi.spyOn(process, "emitWarning").mockReturnValue();
  const onEvent = ({ type }) => {
    if (type === "run.ended") throw new Error(`It broke on ${KEY}.`);
  };
  await (await agentWith({ replies: ["Done."], model: { key: model.key }, onEvent })).run();

  expect(warning.mock.calls).toEqual([["It broke on [redacted]."]]);
});
