import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { served } from "../server/support.ts";
import { project } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";
import { eventsOf, openCordon } from "../support/library.ts";
import { spy } from "../support/tools.ts";
import { FLOW, provider } from "./support.ts";

/** A program outside the workspace. It is large enough to be read as a stream, and each version has the same size and mtime. */
function installed() {
  const path = join(tempDir(), "mine.sh");
  const install = (word) => {
    fs.writeFileSync(path, `echo ${word}; exit\n${"#".repeat(1_100_000)}`);
    fs.utimesSync(path, 1e9, 1e9);
  };
  install("one");
  return { path, install, coders: { it: { command: ["sh", path] } } };
}

test("a coder is withheld until it is locked and once it changes, and the lock, the doctor and the server say so", async () => {
  const { coders, install } = installed();
  const scene = await served({ config: { coders, workflows: { flow: FLOW } } });
  const ada = await scene.as("ada", "operator");
  const locks = () => ada.call("GET /v1/locks", {});
  const run = () => ada.call("POST /v1/runs", { name: "flow", inputs: { prompt: "Go." }, wait: 60 });
  const finding = (status, said) => ({ check: "coder", name: "it", status, detail: expect.stringContaining(said) });

  expect(await locks()).toEqual([finding("broken", "is not locked. Run `cordon lock`.")]);
  expect((await run()).status).toBe("failed");

  expect((await scene.cordon("lock")).stderr).toMatch(/coder.it: 1 piece of code locked\n +\+ code \S+mine.sh sha256-/);
  await ada.call("POST /v1/reload", {});
  expect([await locks(), (await run()).output.stdout]).toEqual([[finding("ok", "matches")], "one\n"]);

  install("two");
  const { stderr } = await scene.cordon("run", "flow", "--input", "prompt=Go.");
  expect(stderr).toMatch(/coder.it is withheld. its code has changed.*run `cordon lock`.*~ code \S+mine.sh/s);
  expect((await scene.cordon("doctor", "--json")).json.checks).toContainEqual(finding("broken", "has changed"));
});

test("a program is read once for many calls, and a change between two calls of a run is found", async () => {
  const { coders, install, path } = installed();
  const models = { default: { ...(await provider("chat")).entry, key: undefined, provider: "openai-compatible" } };
  const work = (prompt) => ({ tool: "coder.it", with: { prompt } });
  const { cordon: cli, directory, write } = project({ "c.yaml": { version: 1, models, coders } });
  await cli("-c", "c.yaml", "lock");
  const workflows = { flow: { steps: [work("a"), work("b"), { tool: "upgrade" }, work("c")] } };
  write({ "c.yaml": { version: 1, models, coders, workflows, workspace: { path: "." } } });

  // The program was installed a while ago.
  const { now } = Date;
  vi.spyOn(Date, "now").mockImplementation(() => now() + 3000);
  const reading = vi.spyOn(fs, "createReadStream");
  syncBuiltinESMExports();
  onTestFinished(() => {
    reading.mockRestore();
    syncBuiltinESMExports();
  });
  const upgrade = spy({ effect: "read" }, () => install("two"));
  const cordon = await openCordon({ config: join(directory, "c.yaml"), tools: { upgrade } });
  const events = await eventsOf(cordon, (await cordon.run("flow")).id);

  expect(events.flatMap(({ outcome }) => outcome?.value?.stdout ?? [])).toEqual(["one\n", "one\n"]);
  expect(events.find(({ type }) => type === "warning").message).toContain("its code has changed");
  expect(reading.mock.calls.filter(([file]) => file === path)).toHaveLength(2);
});
