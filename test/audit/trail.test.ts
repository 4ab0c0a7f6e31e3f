/** What a server's work leaves in an export. */
import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { bearer, withProvider } from "../identity/support.ts";
import { ADA, EVE, served } from "../server/support.ts";
import { sendJson, serve } from "../support/http.ts";
import { call } from "../support/model-server.ts";
import { expectOcsf, exported, linesOf, ofType, printed, runAs } from "./support.ts";

const SECRETS = { MODEL_KEY: "the-model-key", MAIL_KEY: "the-mail-key", HOOK_KEY: "the-hook-key" };

test("the trail says who did what, for whom and with which credential, and holds no content", async () => {
  const config = ({ model, mail }) => ({
    models: { default: { ...model.config, key: { env: "MODEL_KEY" } } },
    mcp: { mail: { ...mail.config, headers: { Authorization: { env: "MAIL_KEY" } } } },
    agents: { lead: { tools: ["helper"], delegate: ["mail.*"] }, helper: { tools: ["mail.*"] } },
    policies: [
      { name: "no-eve", tool: "mail.send", when: `args.to == "${EVE}"`, action: "deny" },
      { name: "ask-first", tool: "mail.send", action: "ask" },
    ],
    triggers: { push: { webhook: "github", secret: { env: "HOOK_KEY" }, run: "helper", prompt: "Pushed." } },
  });
  const scripts = {
    Delegate: [call("helper", { prompt: "Send it." }), "Delegated."],
    Invent: [call("PRIVATE.tool"), `I know ${SECRETS.MODEL_KEY}.`],
  };
  const scene = await served({ withMail: true, env: SECRETS, config, scripts });
  const [olga, ada, pat] = [
    await scene.as("olga", "operator"),
    await scene.as("ada", "user"),
    await scene.as("pat", "approver"),
  ];

  const delegated = await runAs(ada, "Delegate PRIVATE.", "lead");
  await ada.send(`POST /v1/approvals/${delegated.waiting[0].id}`, { decision: "approve" });
  await pat.approve(delegated.waiting[0].id);
  const denied = await runAs(ada, "Send.");
  await pat.send(`POST /v1/approvals/${denied.waiting[0].id}?wait=60`, { decision: "deny", note: "PRIVATE" });
  const [leak, invented, cancelled] = [
    await runAs(ada, "Leak."),
    await runAs(ada, "Invent."),
    await runAs(ada, "Send."),
  ];
  await olga.cancel(cancelled.id);
  await scene.send("GET /v1/runs", undefined, bearer("cordon_PRIVATE"));
  const made = (await olga.send("POST /v1/tokens", { principal: "bot", role: "agent", run: ["helper"] })).json;
  await olga.send(`DELETE /v1/tokens/${made.id}`);
  await olga.send("POST /v1/reload");
  scene.configure({ models: { default: { ...scene.model.config, key: "PRIVATE-literal-key" } } });
  await olga.send("POST /v1/reload");
  scene.configure(config);
  const body = JSON.stringify({ text: "PRIVATE" });
  const signature = `sha256=${createHmac("sha256", SECRETS.HOOK_KEY).update(body).digest("hex")}`;
  const hook = { "x-github-event": "push", "x-github-delivery": "1", "content-type": "application/json" };
  await scene.send("POST /hooks/push", body, hook);
  const delivery = (await scene.send("POST /hooks/push", body, { ...hook, "x-hub-signature-256": signature })).json;
  const fired = (await olga.send("POST /v1/triggers/push/fire", { payload: { text: "PRIVATE" } })).json;
  await expect.poll(() => scene.chain("run.ended")).toHaveLength(7);

  const records = await exported(olga.cli);
  const inRun = ({ id }, type) => ofType(records, type).filter(({ chain }) => chain === id);
  const send = { principal: "ada", tool: "mail.send", path: ["lead", "helper", "mail.send"] };
  expect(inRun(delegated, "run.started")).toMatchObject([
    { principal: "ada", via: expect.stringContaining(ada.id), credentials: ["env:MAIL_KEY"] },
  ]);
  expect(inRun(delegated, "wait.closed")).toMatchObject([{ ...send, decision: "approved", by: "pat" }]);
  expect(inRun(delegated, "tool.intent").at(-1)).toMatchObject({
    ...{ ...send, effect: "act", policy: "ask-first" },
    ...{ approvers: ["pat"], credentials: ["env:MAIL_KEY"] },
  });
  expect(inRun(delegated, "model.intent").map(({ path, credentials }) => `${path} ${credentials}`)).toEqual(
    ["lead", "lead,helper", "lead,helper", "lead"].map((path) => `${path} env:MODEL_KEY`),
  );
  expect(inRun(denied, "wait.closed")).toMatchObject([{ decision: "denied", by: "pat" }]);
  expect(inRun(leak, "tool.result")[1]).toMatchObject({ tool: "mail.send", status: "refused", policy: "no-eve" });
  expect(inRun(invented, "tool.result")).toMatchObject([{ tool: "(not offered)", status: "refused" }]);
  expect(inRun(cancelled, "run.ended")).toMatchObject([{ status: "cancelled", by: "olga" }]);

  expect(ofType(records, "access.signed-in")).toMatchObject(
    ["ada", "pat", "olga"].map((principal) => ({ principal, address: "127.0.0.1" })),
  );
  expect(ofType(records, "access.refused").map(({ principal, route }) => [principal, route])).toEqual([
    ["ada", "POST /v1/approvals/:id"],
    [undefined, "GET /v1/runs"],
    [undefined, "POST /hooks/:id"],
  ]);
  expect(ofType(records, "token.created").at(-1)).toMatchObject({ id: made.id, may_start: ["helper"], by: "olga" });
  expect(ofType(records, "token.revoked")).toMatchObject([{ id: made.id, principal: "bot", by: "olga" }]);
  expect(records.filter(({ type }) => /^(config|server)\./.test(type))).toMatchObject([
    { type: "config.locked" },
    { type: "server.started", credentials: ["env:HOOK_KEY"] },
    { type: "config.reloaded", by: "olga", file: expect.stringMatching(/served\.yaml$/) },
    { type: "config.refused", by: "olga" },
  ]);
  expect(ofType(records, "trigger.fired")).toMatchObject([{ name: "push", delivery: fired.id, by: "olga" }]);
  expect(records).toContainEqual(
    expect.objectContaining({ principal: "trigger:push", via: `trigger push (${delivery.id})` }),
  );

  const events = await exported(olga.cli, "--format", "ocsf");
  expect(events.map(({ unmapped }) => unmapped)).toEqual(records);
  events.forEach(expectOcsf);
  const eventFor = (record) => events[records.indexOf(record)];
  expect(eventFor(inRun(delegated, "tool.intent").at(-1))).toMatchObject({
    ...{ class_uid: 6003, status_id: 0, api: { operation: "mail.send" } },
    actor: { user: { name: "ada" }, app_name: "lead > helper > mail.send" },
    resources: [
      { type: "credential", name: "env:MAIL_KEY" },
      { type: "policy", name: "ask-first" },
    ],
  });
  expect(ofType(records, "access.refused").map(eventFor)).toMatchObject(
    [6003, 3002, 3002].map((class_uid) => ({ class_uid, status_id: 2, src_endpoint: { ip: "127.0.0.1" } })),
  );
  expect(eventFor(inRun(denied, "wait.closed")[0])).toMatchObject({ status_id: 2, actor: { user: { name: "pat" } } });
  expect(eventFor(ofType(records, "token.revoked")[0])).toMatchObject({ type_uid: 300404, entity: { name: made.id } });

  const withContent = await printed(scene.cordon("audit", "export", "--content"));
  expect(ofType(linesOf(withContent), "tool.requested")[1].content.args).toEqual({ to: ADA, body: "Hello." });
  expect(withContent).not.toContain("frozen");
  for (const secret of [...Object.values(SECRETS), made.token, ada.token]) expect(withContent).not.toContain(secret);
  expect(JSON.stringify(events)).not.toMatch(/PRIVATE|example|Hello|Sent|Heard|the-\w+-key|cordon_/);

  // Where credentials are kept is the operator's business, and a token that ships records can be kept from content.
  const journal = async (who) => (await who.send(`GET /v1/runs/${delegated.id}/journal`)).text;
  expect(await journal(olga)).toContain("env:MAIL_KEY");
  expect(await journal(ada)).toContain("tool.intent");
  expect(await journal(ada)).not.toMatch(/env:\w+_KEY/);
  const shipper = await scene.as("siem", "operator", { only: ["GET /v1/audit/records"] });
  expect(await shipper.send("GET /v1/audit/records?limit=1")).toMatchObject({ status: 200, json: { more: true } });
  expect(await shipper.cli("audit", "export", "--content")).toMatchObject({
    stdout: "",
    stderr: expect.stringContaining("not for"),
  });
  expect(await pat.send("GET /v1/audit/records")).toMatchObject({ status: 403 });
});

test("sessions, exchanged tokens and calls to remote agents are in both exports", async () => {
  const seen = [];
  const api = await serve((request, response) => {
    seen.push(request.headers.authorization.replace("Bearer ", ""));
    sendJson(response, {}, request.url === "/rpc" ? 403 : 200);
  });
  const scene = await withProvider({
    env: { HOTEL_KEY: "the-hotel-key" },
    scripts: { Book: [call("web.request", { url: api.url }), call("a2a.hotel", { message: "A room." }), "Done."] },
    config: {
      agents: { helper: { tools: ["web.request", "a2a.hotel"] } },
      web: { hosts: [api.host] },
      credentials: { api: { exchange: { audience: "api" }, hosts: api.host, header: "Authorization" } },
      a2a: { hotel: { url: `${api.url}/rpc`, headers: { Authorization: { env: "HOTEL_KEY" } } } },
      policies: [{ tool: "*", action: "allow", pin: { url: api.url, method: "GET" } }],
    },
  });
  const ada = await scene.signIn("ada");
  let run = await runAs(ada, "Book.");
  while (run.waiting[0]?.kind === "approval") run = await scene.admin.approve(run.waiting[0].id);
  await ada.submit("/auth/sign-out");
  await scene.signIn("guest");

  const events = (await scene.admin.send("GET /v1/audit/records?format=ocsf")).json.items;
  events.forEach(expectOcsf);
  const [records, principal] = [events.map(({ unmapped }) => unmapped), "oidc:ada@example.com"];
  expect(ofType(records, "tool.intent")).toMatchObject([
    { principal, path: ["helper", "web.request"], credentials: ["exchange:api"] },
    { principal, path: ["helper", "a2a.hotel"], credentials: ["env:HOTEL_KEY"] },
  ]);
  expect(ofType(records, "server.started")).toMatchObject([{ credentials: ["env:CLIENT_SECRET"] }]);
  const session = { uid: ofType(records, "session.started")[0].id };
  expect(events.filter(({ message }) => message.startsWith("session."))).toMatchObject([
    { type_uid: 300201, status_id: 1, user: { name: principal }, session },
    { type_uid: 300202, status_id: 1, user: { name: principal }, session },
  ]);
  expect(events.filter(({ message }) => message === "access.refused")).toMatchObject([
    { type_uid: 300201, status_id: 2 },
  ]);
  expect(seen).toHaveLength(2);
  for (const secret of [...seen, scene.idp.exchanged[0].subject]) expect(JSON.stringify(events)).not.toContain(secret);
});
