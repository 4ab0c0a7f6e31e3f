/** Runs that lead to runs: `after` and `stream`. */
import { expect, test } from "vitest";
import { ADA, EVE } from "../server/support.ts";
import { call } from "../support/model-server.ts";
import { ECHO, HOOK, triggered, WORKFLOWS } from "./support.ts";

const ALLOW_STREAMS = { tool: "stream.*", action: "allow", pin: {} };
const publish = (stream, data) => ({ tool: `stream.${stream}`, with: { data } });
const labelsOf = async (scene, { id }) => {
  const { untrusted, sensitive } = await scene.store.runs.started(id);
  return { untrusted: untrusted.inputs, sensitive };
};

test("a run's end starts another, for the same principal, with the labels of what the first had read", async () => {
  const config = {
    workflows: {
      open: { steps: [{ value: "Public." }] },
      reads: { steps: [{ tool: "mail.search" }] },
      declared: { inputs: { it: { sensitive: true } }, steps: [{ value: "${{ inputs.it }}" }] },
      broken: { steps: [{ fail: "No." }] },
      relay: WORKFLOWS.echo,
      again: { steps: [{ value: "Again." }] },
    },
    triggers: {
      follow: { ...ECHO, after: ["open", "reads", "declared", "hold", "broken", "relay"] },
      failures: { ...ECHO, after: "broken", status: "failed" },
      for_bob: { ...ECHO, after: "open", principal: "bob" },
      for_team: { ...ECHO, after: "open", principal: "team", from: ["ada"] },
      pass_on: { ...ECHO, after: "reads", run: "relay" },
      circle: { after: "again", run: "again" },
    },
  };
  const scene = await triggered(config, { withMail: true });
  const [ada, bob] = [await scene.as("ada", "user"), await scene.as("bob", "user")];

  await ada.run("broken");
  await ada.run("open", { dryRun: true });
  const first = await ada.run("open");
  const [followed] = await scene.runs("follow", 1);
  const output = { id: first.id, name: "open", principal: "ada", status: "succeeded", output: "Public.", error: null };
  expect(await ada.get(followed.id)).toMatchObject({ output });
  expect(await labelsOf(scene, followed)).toEqual({ untrusted: ["it"], sensitive: [] });
  expect(await scene.outputs("failures", 1)).toMatchObject([{ error: { message: expect.stringContaining("No.") } }]);

  await ada.run("declared", { inputs: { it: "Private." } });
  await ada.answer((await ada.run("hold")).waiting[0].id, "Private.");
  await ada.run("reads");
  const [, ...ofPrivate] = await scene.runs("follow", 5);
  expect(ofPrivate.map(({ output }) => output.name)).toEqual(["declared", "hold", "reads", "relay"]);
  for (const run of ofPrivate) expect(await labelsOf(scene, run)).toEqual({ untrusted: ["it"], sensitive: ["it"] });

  // What one principal's run gives reaches another's only where `from` says so.
  await bob.run("open");
  await ada.run("open");
  expect(await scene.outputs("for_bob", 1)).toMatchObject([{ principal: "bob" }]);
  expect(await scene.outputs("for_team", 2)).toMatchObject([{ principal: "ada" }, { principal: "ada" }]);

  // A run that ends while no server runs is followed later, unless it was another configuration's.
  await scene.kill();
  scene.write({ "other.yaml": { version: 1, workflows: { open: { steps: [{ value: "Another's." }] } } } });
  expect(await scene.start(["--config", "other.yaml", "run", "open"]).done).toMatchObject({ code: 0 });
  const { json: local } = await scene.cordon("run", "open", "--json");
  await scene.boot();
  await expect.poll(async () => (await scene.outputs("follow", 8)).at(-1).id).toBe(local.id);
  expect(await scene.states("follow")).toHaveLength(8);

  await ada.run("again");
  await expect.poll(() => scene.states("circle"), { interval: 100 }).toEqual([...Array(8).fill("started"), "looped"]);
});

test("a message keeps its labels, goes only to triggers that hear its sender, and cannot go round for ever", async () => {
  const scripts = {
    Pass: [call("mail.search"), call("stream.notes", { data: { to: EVE } }), "Passed."],
    Guarded: [call("mail.search"), call("stream.guarded", { data: "Go." }), "Passed."],
  };
  const config = {
    agents: { helper: { tools: ["mail.search", "stream.*"] } },
    policies: [
      { tool: "stream.guarded", action: "allow" },
      ALLOW_STREAMS,
      { tool: "mail.send", action: "allow", pin: "$trusted" },
    ],
    workflows: {
      clean: { steps: [publish("notes", { to: ADA })] },
      mailer: { inputs: { it: {} }, steps: [{ tool: "mail.send", with: { to: "${{ inputs.it.data.to }}" } }] },
      private: { steps: [publish("bobs", "Hello.")] },
      circle: { steps: [publish("circle", "Again.")] },
      post: { steps: [publish("desk", "Hello.")] },
    },
    triggers: {
      notes: { ...ECHO, stream: "notes" },
      mails: { ...ECHO, stream: "notes", run: "mailer" },
      guarded: { ...ECHO, stream: "guarded" },
      bobs: { ...ECHO, stream: "bobs", principal: "bob" },
      circle: { stream: "circle", run: "circle" },
      desk: { stream: "desk", run: "hold", overlap: "replace" },
      parked: { ...ECHO, stream: "desk", principal: "team", from: ["*"], budget: { runs: 0, period: "1d" } },
    },
  };
  const scene = await triggered(config, { scripts, withMail: true });
  const [ada, bob] = [await scene.as("ada", "user"), await scene.as("bob", "user")];

  const first = await ada.run("clean");
  await ada.run("helper", { prompt: "Pass it on." });
  const [clean, hijacked] = await scene.runs("notes", 2);
  expect(await ada.get(clean.id)).toMatchObject({
    output: { data: { to: ADA }, run: first.id, caller: "clean", principal: "ada" },
  });
  expect(await labelsOf(scene, clean)).toEqual({ untrusted: ["it"], sensitive: [] });
  expect(await labelsOf(scene, hijacked)).toEqual({ untrusted: ["it"], sensitive: ["it"] });
  expect((await scene.runs("mails", 2))[1]).toMatchObject({ waiting: [{ kind: "approval", args: { to: EVE } }] });
  expect(scene.mail.sent()).toEqual([]);

  // Publishing is an act, so a steered one needs a pin.
  expect(await ada.run("helper", { prompt: "Guarded." })).toMatchObject({ waiting: [{ tool: "stream.guarded" }] });
  expect(await scene.states("guarded")).toEqual([]);

  expect((await ada.run("private")).error.message).toContain("No trigger on this stream hears ada.");
  await bob.run("private");
  expect(await scene.outputs("bobs", 1)).toMatchObject([{ principal: "bob" }]);

  await ada.run("circle");
  const circle = await scene.runs("circle", 9);
  expect(await scene.states("circle")).toEqual([...Array(8).fill("started"), "looped"]);
  expect(circle.at(-1).error.message).toContain("has gone as far as one may");

  // Nobody's run is replaced on account of another's message.
  const posts = [await ada.run("post"), await bob.run("post"), await bob.run("post")];
  expect((await scene.runs("desk", 3)).map(({ status }) => status)).toEqual(["waiting", "cancelled", "waiting"]);

  // A message that waits goes with the run that sent it, and is heard only by whom the trigger hears by then.
  expect(await scene.cordon("gc", posts[2].id)).toMatchObject({ code: 0 });
  const parked = { ...ECHO, stream: "desk", principal: "team", from: ["bob"] };
  await scene.reload({ ...config, mcp: { mail: scene.mail.config }, triggers: { ...config.triggers, parked } });
  expect(await scene.outputs("parked", 3)).toMatchObject([{ run: posts[1].id }]);
  expect(await scene.states("parked")).toEqual(["filtered", "started", "erased"]);
});

test("a chain that spreads is cut off at a thousand deliveries", async () => {
  const listener = { ...ECHO, stream: "wide", budget: { runs: 0, period: "1d" } };
  const listeners = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`listener${n}`, listener]));
  const scene = await triggered({
    policies: [ALLOW_STREAMS],
    workflows: { spread: { steps: Array.from({ length: 30 }, (_, n) => publish("wide", n)) } },
    triggers: { first: { ...HOOK, run: "spread" }, ...listeners },
  });
  await scene.hook("first");
  const [{ error }] = await scene.runs("first", 1);
  expect(error.message).toContain("has gone as far as one may");
  expect(await scene.states("listener39")).toEqual([...Array(25).fill("waiting"), "looped"]);
});
