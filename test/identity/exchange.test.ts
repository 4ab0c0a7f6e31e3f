import { expect, test } from "vitest";
import { Redactor } from "../../src/secrets/redactor.ts";
import { sendJson, serve } from "../support/http.ts";
import { call } from "../support/model-server.ts";
import { mcpServer, text } from "../tools/support/mcp-server.ts";
import { ACCESS, bearer, withProvider } from "./support.ts";

const LOCK_TOKEN = "only-for-listing";
const lastResult = ({ messages }) => `Got: ${JSON.stringify(messages.at(-1).content)}`;

test("tools act with the principal's own token, which nobody sees, and with no other", async () => {
  const tokenIn = ({ authorization = "" }) => authorization.replace("Bearer ", "");
  const echo = () => text(`I saw ${tokenIn(crm.requests.at(-1).headers)}`);
  const crm = await mcpServer({ look: { run: echo } }, { revision: "2025-11-25" });
  const seen = [];
  const api = await serve((request, response) => {
    seen.push(tokenIn(request.headers));
    sendJson(response, { saw: seen.at(-1) });
  });
  const curl = { command: `curl -s -H "Authorization: Bearer $API_TOKEN" ${api.url}`, network: [api.host] };
  const scene = await withProvider({
    env: { LOCK_TOKEN },
    withMail: true,
    scripts: {
      Look: [call("crm.look"), lastResult],
      Request: [call("web.request", { url: api.url }), lastResult],
      Curl: [call("shell.run", curl), lastResult],
    },
    config: {
      agents: { helper: { tools: ["crm.*", "web.request", "shell.run"] } },
      mcp: { crm: { url: crm.url, exchange: { audience: "crm" }, lock_token: { env: "LOCK_TOKEN" } } },
      web: { hosts: [api.host] },
      credentials: {
        api: { exchange: { audience: "api" }, hosts: api.host, header: "Authorization", variable: "API_TOKEN" },
      },
      policies: [{ tool: "*", action: "allow" }],
    },
  });
  const { idp, admin } = scene;
  expect(new Set(crm.requests.splice(0).map(({ headers }) => tokenIn(headers)))).toEqual(new Set([LOCK_TOKEN]));
  const [ada, bob, jwt] = [await scene.signIn("ada"), await scene.signIn("bob"), await idp.serviceToken()];
  const ci = { send: (route, body) => scene.send(route, body, bearer(jwt)) };
  const runs = [];
  const run = async (who, prompt, beforeApproval) => {
    const { id, waiting } = (await who.send("POST /v1/runs?wait=60", { name: "helper", prompt })).json;
    runs.push(id);
    await beforeApproval?.();
    return (await (waiting[0] ? admin.approve(waiting[0].id) : admin.get(id))).output;
  };
  const owner = (token) => idp.exchanged.find((each) => each.token === token);
  const callers = () => crm.requestsFor("tools/call").map(({ headers }) => owner(tokenIn(headers)).who);

  for (const who of [ada, bob, ci, ada]) expect(await run(who, "Look.")).toContain("I saw [redacted]");
  expect(callers()).toEqual(["ada", "bob", "ci", "ada"]);
  expect(idp.exchanged.map(({ who, audience }) => `${who} ${audience}`)).toEqual(["ada crm", "bob crm", "ci crm"]);
  const inSessions = crm.requests.map(({ headers }) => headers).filter((headers) => headers["mcp-session-id"]);
  expect(new Set(inSessions.map((headers) => headers["mcp-session-id"])).size).toBe(3);
  expect(new Set(inSessions.map((headers) => headers["mcp-session-id"] + headers.authorization)).size).toBe(3);

  expect(await run(bob, "Request.")).toContain("[redacted]");
  expect(await run(ada, "Curl.")).toContain("saw");
  expect(seen.splice(0).map(owner)).toMatchObject([
    { who: "bob", audience: "api" },
    { who: "ada", audience: "api" },
  ]);
  expect((await admin.send(`POST /v1/runs/${runs[0]}/retry`, {})).status).not.toBe(201);

  // Nobody's call goes out without their own credential, though one of theirs is still cached.
  const before = crm.requests.length;
  for (const prompt of ["Look.", "Request.", "Curl."]) {
    expect(await run(admin, prompt)).toMatch(/needs a credential of .*admin.* signed in through the OIDC provider/);
  }
  idp.refuses = "olga";
  expect(await run(await scene.signIn("olga"), "Look.")).toContain("would not exchange their token: invalid_request");
  expect(await run(ada, "Curl.", () => ada.submit("/auth/sign-out"))).toContain("They have none");
  expect(crm.requests).toHaveLength(before);
  expect(await run(bob, "Curl.", () => scene.reload({ access: ACCESS.slice(0, 1) }))).toContain("They have none");
  expect(seen).toEqual([]);
  expect(crm.requests.map(({ headers }) => tokenIn(headers))).not.toContain(LOCK_TOKEN);

  const journals = await Promise.all(runs.map((id) => admin.send(`GET /v1/runs/${id}/journal`)));
  const everything = JSON.stringify([journals, scene.model.requests, scene.logs(), await scene.chain()]);
  expect(everything).toContain("I saw");
  const subjects = (await scene.store.sessions.list()).map(({ basis }) => basis.accessToken);
  for (const secret of [...subjects, ...idp.exchanged.flatMap(({ subject, token }) => [subject, token])]) {
    expect(everything).not.toContain(secret);
  }
});

test("the redactor forgets a token that has lapsed, and no other", () => {
  const redactor = new Redactor();
  redactor.learn("for-good");
  redactor.learn("for-good", 1);
  redactor.learn("lapsed-one", 1);
  redactor.learn("fresh-one", Date.now() + 60_000);
  expect(redactor.text("for-good lapsed-one fresh-one")).toBe("[redacted] lapsed-one [redacted]");
});
