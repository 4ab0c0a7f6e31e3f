/** The HTTP API as a program uses it. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Validator } from "@seriousme/openapi-schema-validator";
import { Ajv2020 } from "ajv/dist/2020.js";
import { describe, expect, test } from "vitest";
import { Client } from "../../dist/client.js";
import { serve } from "../support/http.ts";
import { latch } from "../support/tools.ts";
import { ADA, served } from "./support.ts";

const messagesIn = (text) =>
  text
    .split("\n\n")
    .filter((block) => block.includes("data: "))
    .map((block) => ({ id: /^id: (\d+)/m.exec(block)?.[1], ...JSON.parse(/^data: (.*)/m.exec(block)[1]) }));

test("the contract: a token from the command line, a run, an approval and a cancel", async () => {
  const { cordon, send, mail } = await served({ withMail: true });
  const { stdout } = await cordon("token", "create", "olga", "--role", "operator");
  expect(stdout).toMatch(/^cordon_\w+\n$/);
  const headers = { authorization: `Bearer ${stdout.trim()}` };

  const { status, json: run } = await send("POST /v1/runs?wait=30", { name: "helper", prompt: "Send." }, headers);
  expect([status, run]).toMatchObject([
    201,
    { status: "waiting", principal: "olga", waiting: [{ args: { to: ADA } }] },
  ]);
  const decided = await send(`POST /v1/approvals/${run.waiting[0].id}`, { decision: "approve" }, headers);
  expect(decided.json.status).not.toBe("waiting");
  expect((await send(`GET /v1/runs/${run.id}?wait=30`, undefined, headers)).json).toMatchObject({ output: "Sent." });
  expect(mail.sent()).toEqual([ADA]);

  const { json: other } = await send("POST /v1/runs?wait=30", { name: "helper", prompt: "Send." }, headers);
  expect((await send(`POST /v1/runs/${other.id}/cancel`, undefined, headers)).json.status).toBe("cancelled");
});

test("`wait` gives a run that is still running when its time is up", async () => {
  const gate = latch();
  const scene = await served({ scripts: { Slow: [() => gate.opened.then(() => "Done.")] } });
  const ada = await scene.as("ada", "user");
  const { json } = await ada.send("POST /v1/runs?wait=0.1", { name: "helper", prompt: "Slow." });
  expect(json.status).toBe("running");
  gate.open();
  expect(await ada.settled(json)).toMatchObject({ status: "succeeded", output: "Done." });
});

test("an idempotency key begins one run, for one principal and one request", async () => {
  const scene = await served();
  const [ada, bob] = [await scene.as("ada", "user"), await scene.as("bob", "user")];
  const options = { prompt: "One.", idempotencyKey: "k" };
  const runs = await Promise.all(Array.from({ length: 8 }, () => ada.run("helper", options)));
  expect(new Set(runs.map(({ id }) => id)).size).toBe(1);
  expect(scene.model.requests).toHaveLength(1);
  expect((await bob.run("helper", options)).id).not.toBe(runs[0].id);
  await expect(ada.run("helper", { ...options, prompt: "Two." })).rejects.toMatchObject({ code: "conflict" });
});

test("a client says when it has no server, or gets no reply from it", async () => {
  await expect(new Client({ url: "localhost:7878" }).get("run_1")).rejects.toThrow("needs its server");
  const { url } = await serve((request) => request.socket.destroy());
  await expect(new Client({ url }).get("run_1")).rejects.toMatchObject({
    code: "network",
    message: expect.stringContaining(url),
  });
});

test("runs and waits come in pages", async () => {
  const ada = await (await served()).as("ada", "user");
  const ids = [];
  for (let i = 0; i < 5; i++) ids.unshift((await ada.run("helper", { prompt: i % 2 ? "Hi." : "Ask." })).id);
  const listed = async (options) => (await ada.list(options)).map(({ id }) => id);
  expect([await listed(), await listed({ limit: 2, before: ids[0] })]).toEqual([ids, ids.slice(1, 3)]);
  expect((await ada.call("GET /v1/runs", { limit: 2 })).next).toBe(ids[1]);
  expect((await ada.call("GET /v1/runs", { status: "succeeded", limit: 2 })).next).toBe(null);
  const first = await ada.call("GET /v1/waits", { limit: 2 });
  const second = await ada.call("GET /v1/waits", { limit: 2, cursor: first.next });
  expect([...first.items, ...second.items].map(({ run }) => run.id)).toEqual([ids[0], ids[2], ids[4]]);
  expect(second.next).toBe(null);
});

test("a bad request gets a problem that says what is wrong, and starts nothing", async () => {
  const scene = await served({ config: { server: { max_body: "1MiB" } } });
  const [ada, olga] = [await scene.as("ada", "user"), await scene.as("olga", "operator")];
  const run = { name: "helper", prompt: "Hi." };
  const deep = `{"name":"helper","inputs":{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}}`;
  for (const [who, route, body, status, detail] of [
    [ada, "POST /v1/runs", "{", 400, "must be a JSON object"],
    [ada, "POST /v1/runs", Buffer.from('{"name":"\xff"}', "latin1"), 400, "UTF-8"],
    [ada, "POST /v1/runs", {}, 400, "name is required"],
    [ada, "POST /v1/runs", { ...run, promt: "" }, 400, 'Did you mean "prompt"?'],
    [ada, "POST /v1/runs", { ...run, principal: "olga" }, 400, 'has no "principal"'],
    [ada, "POST /v1/runs", { name: "helper" }, 400, "needs a prompt"],
    [ada, "POST /v1/runs", deep, 400, "levels deep"],
    [ada, "POST /v1/runs?wait=soon", run, 400, "wait must be a number"],
    [ada, "POST /v1/runs?wiat=1", run, 400, 'Did you mean "wait"?'],
    [ada, "POST /v1/runs", { ...run, name: "constructor" }, 404, "There is no agent"],
    [ada, "POST /v1/runs", { ...run, model: "default" }, 403, "Only an operator"],
    [olga, "POST /v1/runs", { ...run, model: "scripted//etc/passwd" }, 400, "an entry of"],
    [ada, "GET /v1/nothing", undefined, 404, "no such route"],
    [ada, "GET /v1/runs/%E0%A4%A", undefined, 404, "There is no run"],
  ]) {
    const { headers, json } = await who.send(route, body);
    expect(json).toMatchObject({ status, detail: expect.stringContaining(detail), title: expect.any(String) });
    expect(headers.get("content-type")).toBe("application/problem+json");
  }
  expect(await scene.store.runs.list()).toEqual([]);
  expect(await ada.send("POST /v1/runs", `\ufeff${JSON.stringify(run)}`)).toMatchObject({ status: 201 });
});

describe("events", () => {
  test("go on from Last-Event-ID", async () => {
    const ada = await (await served()).as("ada", "user");
    const { id } = await ada.run("helper", { prompt: "Hi." });
    const { text, headers } = await ada.send(`GET /v1/runs/${id}/events`);
    const all = messagesIn(text);
    expect(headers.get("content-type")).toBe("text/event-stream");
    expect(all.map(({ id }) => id)).toEqual(all.map((_, i) => String(i + 1)));
    expect([all[0], all.at(-1)]).toMatchObject([{ type: "run.started", frozen: null }, { type: "run.ended" }]);
    const rest = await ada.send(`GET /v1/runs/${id}/events`, undefined, { "last-event-id": "2" });
    expect(messagesIn(rest.text)).toEqual(all.slice(2));
  });

  test("are each heard once through a wait and a kill of the server, with the text as it is written", async () => {
    const scene = await served({ withMail: true });
    const olga = await scene.as("olga", "operator");
    const run = await olga.run("helper", { prompt: "Send." });
    const heard = [];
    const hearing = (async () => {
      for await (const event of olga.events(run.id, { until: "end" })) heard.push(event);
    })();
    await expect.poll(() => heard.at(-1)?.type).toBe("wait.opened");
    scene.server.child.kill("SIGKILL");
    await scene.server.done;
    await scene.boot();
    await expect.poll(() => scene.logs().some(({ route }) => route?.endsWith("/events"))).toBe(true);
    await olga.approve(run.waiting[0].id);
    await hearing;
    expect(heard.flatMap(({ seq }) => seq ?? [])).toEqual(
      (await scene.store.runs.events(run.id)).map(({ seq }) => seq),
    );
    expect(heard.map(({ type, text }) => (type === "text" ? text : "")).join("")).toBe("Sent.");
  });
});

test("the package's client holds a conversation, with an attachment", async () => {
  const scene = await served();
  const client = new Client({ url: scene.url, token: (await scene.as("ada", "user")).token });
  const attachments = [{ name: "a.txt", content: "Grüße" }];
  expect((await client.run("helper", { prompt: "One.", conversation: "c", attachments })).output).toContain("Grüße");
  await client.run("helper", { prompt: "Two.", conversation: "c" });
  expect(JSON.stringify(scene.model.requests.at(-1).body)).toContain("One.");
  await (await scene.as("bob", "user")).run("helper", { prompt: "Three.", conversation: "c" });
  expect(JSON.stringify(scene.model.requests.at(-1).body)).not.toContain("One.");
});

test("the OpenAPI document is valid, and real replies match it", async () => {
  const scene = await served({ withMail: true, files: { "notes.txt": "old\n" } });
  const olga = await scene.as("olga", "operator");
  const document = await olga.call("GET /openapi.json", {});
  expect(await new Validator().validate(document)).toEqual({ valid: true });

  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(document, "api");
  const [leak, edit] = [await olga.run("helper", { prompt: "Leak." }), await olga.run("helper", { prompt: "Edit." })];
  let checked = 0;
  for (const [path, { get }] of Object.entries(document.paths)) {
    if (
      !get?.responses[200]?.content["application/json"] ||
      /memories\/|oauth|well-known|a2a|receipt|triggers\/|workflows|totals/.test(path)
    )
      continue;
    const at = `api#/paths/${encodeURIComponent(path.replaceAll("/", "~1"))}/get/responses/200/content/application~1json/schema`;
    const id = path.includes("/runs/") ? leak.id : edit.waiting[0].id;
    const { json } = await olga.send(`GET ${path.replace("{id}", id)}`);
    expect([path, ajv.validate(at, json), ajv.errors]).toEqual([path, true, null]);
    checked++;
  }
  expect(checked).toBeGreaterThan(15);
});

describe("the command line, with --server", () => {
  test("runs, shows, approves and undoes, with no home of its own", async () => {
    const scene = await served({ files: { "notes.txt": "old\n" } });
    const [ada, olga] = [await scene.as("ada", "user"), await scene.as("olga", "operator")];
    const notes = () => readFileSync(join(scene.directory, "notes.txt"), "utf8");

    const { code, json: run, stderr } = await ada.cli("run", "helper", "Edit.", "--json");
    expect([code, stderr]).toEqual([3, expect.stringContaining("fs.write")]);
    const [id, wait] = [run.id.slice(0, 10), run.waiting[0].id.slice(0, 10)];
    expect((await ada.cli("diff", id)).stdout).toContain("+new");
    expect(await ada.cli("approve", wait)).toMatchObject({ code: 2, stderr: expect.stringContaining("not yours") });
    expect(await olga.cli("approve", wait)).toMatchObject({ code: 0, stdout: "Edited.\n" });
    expect(notes()).toBe("new\n");
    expect((await ada.cli("show", id)).stdout).toContain("approved by olga");
    expect(await olga.cli("undo", id)).toMatchObject({ code: 0 });
    expect(notes()).toBe("old\n");
    expect((await ada.cli("runs", "--json")).json).toMatchObject([{ id: run.id }]);
    expect(() => readFileSync(join(scene.root, "elsewhere/cordon.db"))).toThrow("ENOENT");
  });

  test("signals, retries and checks a workflow", async () => {
    const steps = [
      { id: "paid", wait: { signal: "paid" } },
      { if: "${{ inputs.n == 1 }}", fail: "Too few." },
      { value: "${{ inputs.note }}" },
    ];
    const inputs = { n: { type: "number" }, note: { type: "string" } };
    const scene = await served({ config: { workflows: { flow: { inputs, steps } } } });
    const { cli } = await scene.as("olga", "operator");
    const { json: run } = await cli("run", "flow", "-i", "n=1", "-i", "note=007", "--json");
    expect(await cli("signal", run.id, "paid")).toMatchObject({ code: 1, stderr: expect.stringContaining("Too few.") });
    expect(await cli("retry", run.id, "-i", "n=2")).toMatchObject({ code: 0, stdout: "007\n" });
    expect(await cli("check", "flow")).toMatchObject({ code: 0, stderr: expect.stringContaining("flow is valid") });
  });

  test("says what is wrong with the address or the token", async () => {
    const scene = await served();
    const { token } = await scene.as("ada", "user");
    const fails = async (args, CORDON_TOKEN, message) =>
      expect((await scene.start(args, { env: { CORDON_TOKEN } }).done).stderr).toContain(message);
    await fails(["runs", "--server", scene.url], "", "CORDON_TOKEN");
    await fails(["runs", "--server", scene.url], `${token}0`, "not known here");
    await fails(["runs", "--server", "localhost:1"], token, "takes a URL");
    await fails(["lock", "--server", scene.url], token, "cannot be sent to a server");
    await fails(["reload"], token, "for a running server");
  });
});
