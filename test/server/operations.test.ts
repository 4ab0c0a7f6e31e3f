/** Restarts, draining, reloading, the queue, metrics and logs. */
import { describe, expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { sqliteTest } from "../support/database.ts";
import { call } from "../support/model-server.ts";
import { latch } from "../support/tools.ts";
import { ADA, served } from "./support.ts";

const ALLOW = { policies: [{ tool: "mail.send", action: "allow" }] };
const hasLogged = (scene, event) => expect.poll(() => scene.logs().some((line) => line.event === event)).toBe(true);

/** The reply to "Slow." waits for `gate`, and is then a call to send. */
async function slow(options = {}) {
  const gate = latch();
  const scripts = {
    Slow: [() => gate.opened.then(() => (options.withMail ? call("mail.send", { to: ADA }) : "Done.")), "Done."],
  };
  const scene = await served({ scripts, ...options });
  const olga = await scene.as("olga", "operator");
  const start = () => olga.start("helper", { prompt: "Slow." });
  const asked = (count) => expect.poll(() => scene.model.requests.length).toBe(count);
  return { scene, gate, olga, start, asked };
}

test("a timer, a question and a run in flight all outlast a kill", async () => {
  const workflows = { nap: { steps: [{ wait: "3s" }, { value: "Awake." }] } };
  const { scene, gate, olga, start, asked } = await slow({ config: { workflows } });
  const [nap, inFlight] = [await olga.start("nap"), await start()];
  await asked(1);
  const question = await olga.run("helper", { prompt: "Ask." });
  scene.server.child.kill("SIGKILL");
  await scene.server.done;
  gate.open();
  await scene.boot();
  await expect.poll(async () => (await olga.get(nap.id)).output).toBe("Awake.");
  expect(await olga.settled(inFlight)).toMatchObject({ output: "Done." });
  expect(await olga.answer(question.waiting[0].id, "Ada")).toMatchObject({ output: "Asked." });
});

test("a decision that is made on the server's machine is taken up", async () => {
  const scene = await served({ withMail: true });
  const run = await (await scene.as("ada", "user")).run("helper", { prompt: "Send." });
  expect((await scene.cordon("approve", run.waiting[0].id)).stderr).toContain("The server that started");
  await expect.poll(() => scene.mail.sent()).toEqual([ADA]);
});

test("a stop halts its runs and refuses new ones, and they can be resumed after it", async () => {
  const { gate, olga, start, asked } = await slow();
  const run = await start();
  await asked(1);
  await olga.call("PUT /v1/stop", { stopped: true });
  await expect.poll(async () => (await olga.get(run.id)).status).toBe("waiting");
  expect(await olga.send("POST /v1/runs", { name: "helper", prompt: "Hi." })).toMatchObject({ status: 503 });
  await olga.call("PUT /v1/stop", { stopped: false });
  gate.open();
  expect(await olga.resume(run.id)).toMatchObject({ output: "Done." });
});

describe("SIGTERM", () => {
  test("lets a run finish and answers whoever waits for it, while it takes no more", async () => {
    const { scene, gate, olga, asked } = await slow();
    const waiting = olga.send("POST /v1/runs?wait=60", { name: "helper", prompt: "Slow." });
    await asked(1);
    scene.server.child.kill("SIGTERM");
    await hasLogged(scene, "server.draining");
    expect(await scene.send("GET /healthz")).toMatchObject({ status: 503 });
    expect(await olga.send("POST /v1/runs", { name: "helper", prompt: "Hi." })).toMatchObject({ status: 503 });
    gate.open();
    expect((await waiting).json).toMatchObject({ status: "succeeded" });
    expect(await scene.server.done).toMatchObject({ code: 0 });
  });

  test("once its time is up, lets an act in flight finish, and leaves the rest for the next server", async () => {
    const sending = latch();
    const scene = await served({
      withMail: true,
      onCall: () => sending.opened,
      config: { ...ALLOW, server: { drain: "1ms" } },
    });
    const ada = await scene.as("ada", "user");
    const run = await ada.start("helper", { prompt: "Send." });
    await expect.poll(() => scene.mail.sent()).toEqual([ADA]);
    scene.server.child.kill("SIGTERM");
    await hasLogged(scene, "server.handing-over");
    sending.open();
    expect(await scene.server.done).toMatchObject({ code: 0 });
    expect([scene.model.requests.length, await scene.store.runs.get(run.id)]).toMatchObject([
      1,
      { status: "running", waiting: [] },
    ]);
    await scene.boot();
    expect(await ada.settled(run)).toMatchObject({ output: "Sent." });
    expect(scene.mail.sent()).toEqual([ADA]);
  });
});

describe("a reload", () => {
  test("binds a run that is under way, which pays for nothing twice", async () => {
    const { scene, gate, olga, start, asked } = await slow({ withMail: true, config: ALLOW });
    const run = await start();
    await asked(1);
    scene.configure({ policies: [{ tool: "mail.send", action: "deny" }] });
    expect(await olga.cli("reload")).toMatchObject({ code: 0 });
    gate.open();
    expect(await olga.settled(run)).toMatchObject({ status: "succeeded", usage: { turns: 2 } });
    expect([scene.mail.sent(), scene.model.toolResults()]).toEqual([[], [expect.stringContaining("denies")]]);
    expect(await scene.chain("config.reloaded")).toMatchObject([{ by: "olga", digest: expect.any(String) }]);
  });

  test("that is bad is recorded, and leaves the old configuration serving", async () => {
    const scene = await served();
    const olga = await scene.as("olga", "operator");
    const bad = [
      [{ agents: { helper: { tools: ["fs.raed"] } } }, "fs.raed"],
      [{ models: { default: { ...scene.model.config, key: { env: "NOT_SET" } } } }, "NOT_SET"],
      [{ workflows: { flow: { steps: [{ value: "${{ steps.nope }}" }] } } }, "nope"],
      [{ server: { running: 1 } }, "needs a restart"],
    ];
    for (const [config, message] of bad) {
      scene.configure(config);
      await expect(olga.call("POST /v1/reload", {})).rejects.toThrow(message);
      expect(await olga.run("helper", { prompt: "Hi." })).toMatchObject({ status: "succeeded" });
    }
    expect(await scene.chain("config.")).toMatchObject(bad.map(() => ({ type: "config.refused", by: "olga" })));
  });

  test("that is asked for while the server starts comes once it listens", async () => {
    const hangUp = `import { subscribe } from "node:diagnostics_channel";
      subscribe("tracing:net.server.listen:asyncStart", () => process.kill(process.pid, "SIGHUP"));`;
    const scene = await served({
      env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(hangUp)}` },
    });
    await hasLogged(scene, "config.reloaded");
  });

  test("of a file that was merely found needs it to be trusted again", async () => {
    const { cordon, start, write } = project({ "cordon.yaml": { version: 1 } });
    expect(await cordon("serve", "--port", "0")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("not trusted"),
    });
    await cordon("trust");
    const { child, output } = start(["serve", "--port", "0"]);
    await expect.poll(() => output.stdout).toContain("http");
    write({ "cordon.yaml": { version: 1, web: { hosts: ["evil.example"] } } });
    child.kill("SIGHUP");
    await expect.poll(() => output.stderr).toContain("has changed since it was trusted");
    await cordon("trust");
    child.kill("SIGHUP");
    await expect.poll(() => output.stderr).toContain("config.reloaded");
  });
});

// This queue is one process's own.
sqliteTest("runs past `running` wait on disk, a full queue answers 429, and a kill loses none", async () => {
  const { scene, gate, olga, asked } = await slow({ config: { server: { running: 2, queue: 3 } } });
  const replies = await Promise.all(
    Array.from({ length: 8 }, () => olga.send("POST /v1/runs", { name: "helper", prompt: "Slow." })),
  );
  expect(replies.map(({ status }) => status).sort()).toEqual([201, 201, 201, 201, 201, 429, 429, 429]);
  await asked(2);
  expect((await olga.send("GET /metrics")).text).toMatch(/^cordon_runs_running 2$.*^cordon_runs_queued 3$/ms);
  scene.server.child.kill("SIGKILL");
  await scene.server.done;
  await scene.boot();
  await asked(4);
  gate.open();
  for (const { json } of replies.filter(({ status }) => status === 201))
    expect(await olga.settled(json)).toMatchObject({ output: "Done." });
  expect(scene.model.requests).toHaveLength(7);
});

test("metrics and logs say what happened, and hold none of what was said", async () => {
  const scene = await served({ withMail: true });
  const olga = await scene.as("olga", "operator");
  const run = await olga.run("helper", { prompt: "Leak. CONFIDENTIAL" });
  const { text } = await olga.send("GET /metrics");
  for (const line of ['runs_started_total{name="helper"} 1', 'waits_open{kind="approval"} 1', "tokens_total 220"]) {
    expect(text).toContain(`\ncordon_${line}\n`);
  }
  await expect.poll(() => scene.logs()).toContainEqual(expect.objectContaining({ event: "wait.opened", run: run.id }));
  expect(scene.logs()).toContainEqual(
    expect.objectContaining({ route: "POST /v1/runs", status: 201, principal: "olga" }),
  );
  expect(text + scene.server.output.stderr).not.toMatch(/CONFIDENTIAL|PRIVATE|evil/);
  expect(scene.model.requests.some(({ body }) => body.stream)).toBe(false);
});

test("with no model it does not start, and with --model it needs no configuration", async () => {
  const { cordon, start } = project({ "replies.yaml": ["Hello."] });
  expect(await cordon("serve", "--port", "0")).toMatchObject({ code: 2, stderr: expect.stringContaining("--model") });
  const { output } = start(["serve", "--port", "0", "--model", "scripted/replies.yaml"]);
  const CORDON_TOKEN = (await cordon("token", "create", "ada", "--role", "user")).stdout;
  await expect.poll(() => output.stdout).toContain("http");
  const env = { CORDON_TOKEN, CORDON_SERVER: output.stdout.split("\n")[0] };
  expect(await start(["run", "assistant", "Hi."], { env }).done).toMatchObject({ stdout: "Hello.\n" });
});
