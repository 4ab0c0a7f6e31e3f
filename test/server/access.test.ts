/** Tokens, roles and approvers. The model is hijacked wherever it matters. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { ADA, EVE, served } from "./support.ts";

const refused = (code) => ({ code });

describe("a token", () => {
  test("is kept nowhere, and is in the chain from its making to its revocation", async () => {
    const scene = await served();
    const { json: made } = await scene.cordon("token", "create", "ada", "--role", "user", "--expires", "1h", "--json");
    const me = () => scene.send("GET /v1/me", undefined, { authorization: `Bearer ${made.token}` });
    expect((await me()).json).toEqual({ principal: "ada", role: "user", run: ["*"], via: made.id });
    await me();
    expect((await scene.cordon("token", "list")).stdout).toMatch(/tok_\w+ +ada +user +everything/);
    const stored = readdirSync(scene.home).map((name) => readFileSync(join(scene.home, name), "latin1"));
    expect(stored.join() + scene.server.output.stderr).not.toContain(made.token.slice(-32));

    expect(await scene.cordon("token", "revoke", "ada")).toMatchObject({ code: 0 });
    const { status, headers } = await me();
    expect([status, headers.get("www-authenticate")]).toEqual([401, 'Bearer realm="cordon"']);
    expect((await scene.chain()).slice(1)).toMatchObject([
      { type: "token.created", id: made.id, principal: "ada", role: "user" },
      { type: "access.signed-in", principal: "ada", via: made.id, address: "127.0.0.1" },
      { type: "token.revoked", id: made.id },
      { type: "access.refused", route: "GET /v1/me" },
    ]);
  });

  test("that was pasted with more text is not quoted in the error", async () => {
    const env = { CORDON_TOKEN: "cordon_0123abcd\ntok_4567 has the role user" };
    const { code, stderr } = await project().start(["--server", "unix:none.sock", "runs"], { env }).done;
    expect([code, stderr]).toEqual([2, expect.not.stringContaining("0123abcd")]);
  });

  test("that is missing gets a hint for the same server", async () => {
    const { stderr } = await project().cordon("--server", "unix:no such.sock", "runs");
    expect(stderr).toContain("`cordon --server 'unix:no such.sock' login`");
  });

  test("expires", async () => {
    const ada = await (await served()).as("ada", "user", { lifetime: -1 });
    expect((await ada.send("GET /v1/me")).json).toMatchObject({
      status: 401,
      detail: expect.stringContaining("expired"),
    });
  });

  test("that is revoked loses the streams and the waits that it has open", async () => {
    const scene = await served({ scripts: { Hang: [() => new Promise(() => {})] } });
    const ada = await scene.as("ada", "user");
    const { id } = await ada.start("helper", { prompt: "Hang." });
    const waiting = ada.send(`GET /v1/runs/${id}?wait=100`);
    const stream = await fetch(`${scene.url}/v1/runs/${id}/events`, { headers: ada.headers });
    await scene.store.tokens.revoke(ada.id, "test");
    expect(await stream.text()).not.toContain(": end");
    expect(await waiting).toMatchObject({ status: 401 });
  });

  test("starts only what it was granted, by only the routes that it is held to", async () => {
    const scene = await served({ config: { agents: { helper: {}, other: {} } } });
    const ada = await scene.as("ada", "user", { run: ["help*"] });
    expect(await ada.call("GET /v1/catalog", {})).toMatchObject([{ name: "helper" }]);
    expect(await ada.run("helper", { prompt: "Hi." })).toMatchObject({ status: "succeeded" });
    for (const name of ["other", "absent"])
      await expect(ada.run(name, { prompt: "Hi." })).rejects.toMatchObject(refused("forbidden"));

    const scraper = await scene.as("prometheus", "approver", { only: ["GET /metrics"] });
    expect(await scraper.send("GET /metrics")).toMatchObject({ status: 200 });
    expect(await scraper.send("GET /v1/runs")).toMatchObject({ status: 403 });
    const misspelt = await scene.cordon("token", "create", "x", "--role", "user", "--only", "/metrics");
    expect(misspelt).toMatchObject({ code: 2, stderr: expect.stringContaining("No route is like") });
  });

  test("joins no conversation that has a run of what it was not granted", async () => {
    const scene = await served({ config: { agents: { helper: {}, open: {} } } });
    const ada = await scene.as("ada", "user");
    await ada.run("helper", { prompt: "PRIVATE", conversation: "private" });
    for (const name of ["helper", "open"]) await ada.run(name, { prompt: "PRIVATE", conversation: "mixed" });
    for (const role of ["agent", "user"]) {
      const narrow = await scene.as("ada", role, { run: ["open"] });
      const say = (conversation) => narrow.run("open", { prompt: "Hi.", conversation });
      for (const id of ["private", "mixed"]) await expect(say(id)).rejects.toMatchObject(refused("forbidden"));
      expect(await say("own")).toMatchObject({ status: "succeeded" });
    }
    expect(JSON.stringify(scene.model.requests.slice(3))).not.toContain("PRIVATE");
  });

  test("that a run comes across is redacted", async () => {
    const ada = await (await served()).as("ada", "user");
    expect((await ada.run("helper", { prompt: `Mine is ${ada.token}` })).output).toBe("Heard: Mine is [redacted]");
  });
});

describe("an agent", () => {
  const trusting = { policies: [{ tool: "mail.send", action: "allow", pin: "$trusted" }] };

  test("is not believed: its prompt and its answers steer, where a user's do not", async () => {
    const scene = await served({ withMail: true, config: { policies: [{ tool: "mail.send", action: "allow" }] } });
    for (const [role, status] of [
      ["agent", "waiting"],
      ["user", "succeeded"],
    ]) {
      const caller = await scene.as(role, role);
      expect(await caller.run("helper", { prompt: `Send to ${ADA}`, untrusted: false })).toMatchObject({ status });
    }
    expect(scene.mail.sent()).toEqual([ADA]);
  });

  test("cannot have an address vouched for, in an input, an answer or a signal", async () => {
    const send = (to) => ({ tool: "mail.send", with: { to } });
    const workflows = {
      given: { inputs: { to: { type: "string" } }, steps: [send("${{ inputs.to }}")] },
      asked: { steps: [{ id: "to", ask: "Whom to?" }, send("${{ steps.to }}")] },
      told: { steps: [{ id: "to", wait: { signal: "to", untrusted: false } }, send("${{ steps.to }}")] },
    };
    const scene = await served({ withMail: true, config: { ...trusting, workflows } });
    const tries = (caller, to) => [
      () => caller.run("given", { inputs: { to } }),
      async () => caller.answer((await caller.run("asked")).waiting[0].id, to),
      async () => caller.signal((await caller.run("told")).id, "to", to),
    ];
    const [given, asked, told] = tries(await scene.as("bot", "agent"), EVE);
    for (const attempt of [given, asked]) expect((await attempt()).waiting).toMatchObject([{ kind: "approval" }]);
    await expect(told()).rejects.toMatchObject(refused("forbidden"));
    for (const attempt of tries(await scene.as("ada", "user"), ADA)) await attempt();
    expect(scene.mail.sent()).toEqual([ADA, ADA, ADA]);
  });

  test("does not see what a trigger runs in its name, unless it is granted that", async () => {
    const workflows = { open: { steps: [{ value: 1 }] }, closed: { steps: [{ ask: "PRIVATE?" }] } };
    const scene = await served({ config: { workflows, triggers: { onward: { after: "open", run: "closed" } } } });
    const [bot, wide] = [await scene.as("bot", "agent", { run: ["open"] }), await scene.as("bot", "agent")];
    const first = await bot.run("open");
    await expect.poll(async () => (await wide.call("GET /v1/waits", {})).items).toHaveLength(1);
    const [{ run, wait }] = (await wide.call("GET /v1/waits", {})).items;
    for (const path of [`runs/${run.id}`, `runs/${run.id}/events`, `waits/${wait.id}`])
      expect(await bot.send(`GET /v1/${path}`)).toMatchObject({ status: 404 });
    await expect(bot.answer(wait.id, "Yes.")).rejects.toMatchObject(refused("not_found"));
    await expect(bot.cancel(run.id)).rejects.toMatchObject(refused("not_found"));
    expect(await bot.call("GET /v1/waits", {})).toMatchObject({ items: [] });
    expect(await bot.call("GET /v1/runs", { limit: 1 })).toMatchObject({ items: [{ id: first.id }], next: null });
    const idle = await scene.as("bot", "agent", { run: ["helper"] });
    expect(await idle.call("GET /v1/runs", {})).toMatchObject({ items: [] });
  });

  test("never approves, even where a policy names it, and is not shown what its run has read", async () => {
    const policies = [{ tool: "mail.send", action: "ask", approvers: ["bot", "$principal"] }];
    const workflows = { review: { steps: [{ ask: "May ${{ prompt }} go?", principal: "olga" }] } };
    const triggers = { onward: { every: "366d", run: "review", prompt: "PRIVATE", principal: "bot" } };
    const scene = await served({ withMail: true, config: { policies, workflows, triggers } });
    const [bot, olga] = [await scene.as("bot", "agent"), await scene.as("olga", "operator")];
    const run = await bot.run("helper", { prompt: "Leak." });
    await expect(bot.approve(run.waiting[0].id)).rejects.toMatchObject(refused("forbidden"));
    const { run: review } = await olga.call("POST /v1/triggers/:id/fire", { id: "onward", wait: 30 });
    const ofRuns = [run.id, review].flatMap((id) => [`runs/${id}?wait=30`, `runs/${id}/events?until=waiting`]);
    const paths = [...ofRuns, "runs", "waits"];
    for (const path of paths) expect((await bot.send(`GET /v1/${path}`)).text).not.toMatch(/PRIVATE|evil/);
    for (const path of paths) expect((await olga.send(`GET /v1/${path}`)).text).toContain("PRIVATE");
  });
});

describe("approvers", () => {
  const asking = (more) => ({ policies: [{ tool: "mail.send", action: "ask", ...more }] });

  async function waitingFor(more) {
    const scene = await served({ withMail: true, config: asking(more) });
    const ada = await scene.as("ada", "user");
    const run = await ada.run("helper", { prompt: "Send." });
    return { ...scene, ada, run, id: run.waiting[0].id };
  }

  test("a user does not approve their own run's call, and an approver does", async () => {
    const { ada, as, id, mail, store, run } = await waitingFor({});
    await expect(ada.approve(id)).rejects.toMatchObject(refused("forbidden"));
    expect(await (await as("pat", "approver")).approve(id)).toMatchObject({ status: "succeeded" });
    expect(mail.sent()).toEqual([ADA]);
    expect((await store.runs.events(run.id)).find(({ type }) => type === "wait.closed")).toMatchObject({ by: "pat" });
  });

  test("$principal lets them", async () => {
    const { ada, as, id } = await waitingFor({ approvers: "$principal" });
    await expect((await as("bob", "user")).approve(id)).rejects.toMatchObject(refused("not_found"));
    expect(await ada.approve(id)).toMatchObject({ status: "succeeded" });
  });

  test("only those who are named approve, and a user who is sees the call and nothing else of the run", async () => {
    const { as, id, run, mail, cordon } = await waitingFor({ approvers: ["bob"] });
    for (const role of ["approver", "operator"])
      await expect((await as(role, role)).approve(id)).rejects.toMatchObject(refused("forbidden"));
    expect(await cordon("approve", id)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("the approval of bob"),
    });
    expect(await (await as("eve", "user")).call("GET /v1/waits", {})).toMatchObject({ items: [] });

    const bob = await as("bob", "user");
    expect((await bob.call("GET /v1/waits", {})).items).toMatchObject([
      { wait: { args: { to: ADA } }, may_decide: true },
    ]);
    await expect(bob.get(run.id)).rejects.toMatchObject(refused("not_found"));
    const reply = await bob.call("POST /v1/approvals/:id", { id, decision: "approve", wait: 30 });
    expect(reply).toMatchObject({ status: "succeeded", output: null });
    expect(mail.sent()).toEqual([ADA]);
  });

  test("a user who decides about another's run is told how it ended", async () => {
    const { ada, as, id, url } = await waitingFor({ approvers: ["bob"] });
    const bob = await as("bob", "user");
    expect(await bob.cli("approve", id)).toMatchObject({ code: 0, stderr: expect.stringContaining("succeeded") });
    const { stderr } = await ada.cli("run", "helper", "Send.");
    const [, server, next] = /cordon --server (\S+) deny (\w+)/.exec(stderr);
    expect(server).toBe(url);
    expect(await bob.deny(next)).toMatchObject({ status: "succeeded", output: null });
  });

  test("an operator can always deny", async () => {
    const { as, id, mail } = await waitingFor({ approvers: ["bob"] });
    expect(await (await as("olga", "operator")).deny(id)).toMatchObject({ status: "succeeded" });
    expect(mail.sent()).toEqual([]);
  });

  test("two must be two people, and the first one's approval outlasts a restart", async () => {
    const scene = await served({ withMail: true, config: asking({ approvals: 2 }) });
    const run = await (await scene.as("ada", "user")).run("helper", { prompt: "Send." });
    const [{ id, can_remember }] = run.waiting;
    expect(can_remember).toBe(false);
    for (const pat of [await scene.as("pat", "approver"), await scene.as("pat", "operator")]) {
      expect((await pat.approve(id)).waiting).toMatchObject([{ quorum: [{ count: 2 }], approved_by: ["pat"] }]);
    }
    scene.server.child.kill("SIGKILL");
    await scene.server.done;
    await scene.boot();
    expect(scene.mail.sent()).toEqual([]);
    expect(await (await scene.as("quinn", "approver")).approve(id)).toMatchObject({ status: "succeeded" });
    expect(scene.mail.sent()).toEqual([ADA]);
    expect(await scene.chain("approval")).toMatchObject([{ by: "pat" }, { by: "quinn" }]);
  });

  test("a policy that has come to need more since the question was put has the last word", async () => {
    const { as, id, configure, mail, model } = await waitingFor({});
    const olga = await as("olga", "operator");
    configure(asking({ approvals: 2 }));
    await olga.call("POST /v1/reload", {});
    await olga.approve(id);
    expect(mail.sent()).toEqual([]);
    expect(model.toolResults()).toEqual([expect.stringContaining("now needs the approval of 2 people")]);
  });
});
