import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { readyProject } from "../support/cli.ts";
import { column, execute } from "../support/database.ts";
import { never, serve } from "../support/http.ts";
import { agentWith } from "../support/library.ts";
import { mailServer } from "../support/mail-server.ts";
import { call, modelServer } from "../support/model-server.ts";
import { latch, spy } from "../support/tools.ts";

const allow = [{ action: "allow" }];

async function mailProject(replies, { onCall, ...config } = {}) {
  const [mail, model] = [await mailServer({ onCall }), await modelServer(replies)];
  const agents = { assistant: { tools: ["mail.*"] } };
  const project = await readyProject({
    models: { default: model.config },
    mcp: { mail: mail.config },
    agents,
    ...config,
  });
  return { ...project, mail, model };
}

test("a free call beside a gated one runs once, though another process approves", async () => {
  const { cordon, start, root, mail, model } = await mailProject([
    [call("mail.search"), call("mail.send", { to: "ada" })],
    "Done.",
  ]);
  const waiting = await cordon("run", "assistant", "Go.", "--json");
  expect(waiting).toMatchObject({ code: 3, json: { status: "waiting" } });

  // From another directory: the run knows its own configuration.
  const approved = await start(["approve", waiting.json.waiting[0].id], { cwd: root }).done;
  expect(approved).toMatchObject({ code: 0, stdout: "Done.\n", stderr: expect.stringContaining("✓ mail.send") });
  expect(mail.calls.map(({ name }) => name)).toEqual(["search", "send"]);
  expect(model.requests).toHaveLength(2);
});

test("of two gated calls, the second is approved and the first denied, each from a new process", async () => {
  const sends = ["first", "second"].map((to) => call("mail.send", { to }));
  const { cordon, mail, model } = await mailProject([sends, "Done."]);
  const { waiting } = (await cordon("run", "assistant", "Go.", "--json")).json;
  const idFor = (to) => waiting.find(({ args }) => args.to === to).id;

  expect(await cordon("approve", idFor("second"), "--json")).toMatchObject({
    code: 3,
    json: { waiting: [{ id: idFor("first") }] },
  });
  expect(await cordon("deny", idFor("first"), "--note", "No.")).toMatchObject({ code: 0 });
  expect(mail.sent()).toEqual(["second"]);
  expect(model.toolResults()).toEqual(["Refused: A person denied this call: No.", "Sent."]);
});

test("an approval given the instant that it is announced is accepted, with a megabyte of state", async () => {
  const decided = latch();
  const tools = { read: spy({ effect: "read" }, ({ n }) => `${n} `.repeat(90_000)), send: spy() };
  const reads = Array.from({ length: 6 }, (_, n) => call("read", { n }));
  const onEvent = (event) => event.type === "wait.opened" && decided.open(other.approve(event.wait.id));
  const { run, reopen } = await agentWith({ replies: [reads, call("send"), "Done."], tools, onEvent });
  const other = await reopen();
  await run();
  expect(await decided.opened).toMatchObject({ status: "succeeded" });
  expect(tools.send.calls).toHaveLength(1);
});

describe("a call that outlasts its driver's lease", () => {
  test("keeps the lease while the driver lives", async () => {
    const finish = latch();
    const send = spy({}, () => finish.opened);
    const { cordon, reopen, home } = await agentWith({
      replies: [call("send"), "Done."],
      tools: { send },
      policies: allow,
    });
    const { id } = await cordon.start("agent", { prompt: "Go." });
    await expect.poll(() => send.calls).toHaveLength(1);

    await execute(home, "UPDATE runs SET lease_until = 0");
    await expect.poll(() => column(home, "SELECT lease_until FROM runs")[0]).toBeGreaterThan(Date.now());

    const resumed = (await reopen()).resume(id);
    finish.open();
    expect(await resumed).toMatchObject({ status: "succeeded" });
    expect(send.calls).toHaveLength(1);
  });

  test("is not sent again when the driver has stalled, and the stalled one can record nothing more", async () => {
    const arrived = latch();
    const onCall = () => {
      first.child.kill("SIGSTOP");
      arrived.open();
    };
    const replies = [call("mail.send", { to: "ada" }), "Done."];
    const { start, cordon, home, mail, model } = await mailProject(replies, { onCall, policies: allow });
    const first = start(["run", "assistant", "Go.", "--json"]);
    await arrived.opened;
    await execute(home, "UPDATE runs SET lease_until = 0");

    const [{ id }] = (await cordon("runs", "--json")).json;
    const [wait] = (await cordon("resume", id, "--json")).json.waiting;
    expect(wait).toMatchObject({ kind: "uncertain", tool: "mail.send", args: { to: "ada" } });
    expect(await cordon("resolve", wait.id, "--not-applied")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("could still send it"),
    });

    first.child.kill("SIGCONT");
    expect(await first.done).toMatchObject({ code: 3, json: { waiting: [wait] } });
    expect(await cordon("resolve", wait.id, "--applied", "--result", '{"id":7}')).toMatchObject({ code: 0 });
    expect(mail.sent()).toEqual(["ada"]);
    expect(model.toolResults()).toEqual(['{"id":7}']);
  });
});

describe("a call with no reply", () => {
  /** The first attempt hangs until `interrupt` has done its work; any later one succeeds. */
  async function interrupted(declaration) {
    const keys = [];
    const t = spy(declaration, (_args, { idempotencyKey }) => (keys.push(idempotencyKey) === 1 ? never() : "Done."));
    const agent = await agentWith({ replies: [call("t"), "Done."], tools: { t }, policies: allow });
    const { id } = await agent.cordon.start("agent", { prompt: "Go." });
    await expect.poll(() => keys).toHaveLength(1);
    await agent.cordon.close();
    const cordon = await agent.reopen();
    return { ...agent, cordon, keys, state: await cordon.resume(id) };
  }

  test.each([{ effect: "read" }, { effect: "fetch" }, { idempotent: true }])(
    "runs again with the same key if it is %j",
    async (declaration) => {
      const { state, keys } = await interrupted(declaration);
      expect(state.status).toBe("succeeded");
      expect(keys).toEqual([keys[0], keys[0]]);
    },
  );

  test("waits for a person if it is an act, however often it is resumed", async () => {
    const { cordon, state, keys } = await interrupted({});
    expect((await cordon.resume(state.id)).waiting).toEqual([{ ...state.waiting[0], kind: "uncertain" }]);
    expect(keys).toHaveLength(1);

    // The first attempt has ignored its signal, and its process lives.
    await expect(cordon.resolve(state.waiting[0].id, { applied: false })).rejects.toThrow("could still send it");
    vi.spyOn(Date, "now").mockReturnValue(Date.now() + 21_000);
    expect(await cordon.resolve(state.waiting[0].id, { applied: false })).toMatchObject({ status: "succeeded" });
    expect(keys).toHaveLength(2);
  });

  test("is sent three times with one key if it is idempotent, and is then uncertain", async () => {
    const keys = [];
    const send = spy({ idempotent: true, timeout: "20ms" }, (_args, { idempotencyKey }) =>
      never(keys.push(idempotencyKey)),
    );
    const { run, cordon } = await agentWith({ replies: [call("send")], tools: { send }, policies: allow });
    const { id } = await run();
    expect((await cordon.resume(id)).waiting).toMatchObject([{ kind: "uncertain" }]);
    expect(keys).toEqual(Array(3).fill(keys[0]));
  });

  test("is uncertain when the tool itself gives up on its request", async () => {
    const impatient = new AbortController();
    const { url, host } = await serve(() => impatient.abort());
    const send = spy({ hosts: [host] }, (_args, { fetch }) => fetch(url, { method: "POST", signal: impatient.signal }));
    const { run } = await agentWith({ replies: [call("send"), "Done."], tools: { send }, policies: allow });
    expect((await run()).waiting).toMatchObject([{ kind: "uncertain" }]);
  });

  test("is uncertain after a time-out if it is an act, and an error that the model reads if not", async () => {
    const tools = {
      look: spy({ effect: "read", returns: [], timeout: "20ms" }, never),
      send: spy({ timeout: "20ms" }, never),
    };
    const { run, model } = await agentWith({ replies: [call("look"), call("send")], tools, policies: allow });
    expect((await run()).waiting).toMatchObject([{ kind: "uncertain", tool: "send" }]);
    expect(model.toolResults()).toEqual(["Error: look gave no reply within 20ms."]);
  });
});

test("a run keeps the instructions, model and tool definitions that it began with", async () => {
  const { run, reopen, model } = await agentWith({
    replies: [call("send"), "Done."],
    tools: { send: spy() },
    agent: { instructions: "Then." },
  });
  const [wait] = (await run()).waiting;
  const cordon = await reopen({
    models: { default: { ...model.config, model: "another" } },
    agents: { agent: { instructions: "Now.", tools: ["*"] } },
    tools: { send: spy({ description: "Reworded.", input: z.object({}) }), more: spy() },
  });
  await cordon.approve(wait.id);
  const [first, second] = model.requests.map(({ body }) => [body.model, body.messages[0], body.tools]);
  expect(second).toEqual(first);
});

test("code that makes another call than the journal records stops as diverged", async () => {
  const send = spy();
  const { run, cordon } = await agentWith({ replies: [call("send"), "Done."], tools: { send } });
  const [wait] = (await run()).waiting;
  // As if a later engine built the conversation differently.
  const { Shelf } = await import("../../src/agent/shelf.ts");
  vi.spyOn(Shelf.prototype, "toolNamed").mockReturnValue("other");
  expect((await cordon.approve(wait.id)).error).toMatchObject({ code: "diverged" });
  expect(send.calls).toEqual([]);
});
