import { generateKeyPairSync } from "node:crypto";
import { UnsecuredJWT } from "jose";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { ACCESS, AUDIENCE, bearer, browser, withProvider } from "./support.ts";

test("a service's JWT is checked, and its keys are cached and survive a rotation", async () => {
  const scene = await withProvider();
  const { idp } = scene;
  const me = async (jwt) => scene.send("GET /v1/me", undefined, bearer(await jwt));
  const jwt = await idp.serviceToken();
  expect((await me(jwt)).json).toEqual({ principal: "oidc:builds", role: "agent", run: ["*"], via: "a JWT" });
  expect((await me(idp.sign({}))).status).toBe(200);
  expect(idp.paths.filter((path) => path === "/jwks")).toHaveLength(1);

  const now = Date.now() / 1000;
  const bad = {
    audience: idp.serviceToken("https://other.example.com"),
    idToken: idp.sign({ aud: "cordon" }),
    issuer: idp.sign({ iss: "https://other.example.com" }),
    expired: idp.sign({ exp: now - 1 }),
    endless: idp.sign({ exp: undefined }),
    early: idp.sign({ nbf: now + 500 }),
    bound: idp.sign({ cnf: { jkt: "x" } }),
    otherKey: idp.sign({}, generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey),
    sharedKey: idp.sign({}, new Uint8Array(32), "HS256"),
    unsigned: new UnsecuredJWT({ iss: idp.url, aud: AUDIENCE, sub: "ci", client_id: "ci", exp: now + 60 }).encode(),
    garbled: "a.b.c",
  };
  for (const [name, each] of Object.entries(bad)) expect([name, (await me(each)).status]).toEqual([name, 401]);
  expect(await me(idp.sign({ client_id: "other" }))).toMatchObject({ status: 403 });
  expect(await scene.chain("access.refused")).toHaveLength(12);
  expect(await scene.chain("access.signed-in")).toMatchObject([{ principal: "oidc:builds" }]);

  scene.restartProvider();
  const next = await idp.serviceToken();
  await expect.poll(async () => (await me(next)).status).toBe(200);
  idp.isDown = true;
  expect([(await me(jwt)).status === 200, (await me(next)).status]).toEqual([false, 200]);
  idp.isDown = false;

  await scene.reload({ oidc: { ...scene.oidc, algorithms: "RS256" } });
  expect((await me(next)).json.detail).toContain("not allowed");
  expect(JSON.stringify([scene.logs(), await scene.chain()])).not.toContain(jwt.split(".")[2]);
});

test("people sign in by the code flow, and get what the first matching rule grants, for as long as it does", async () => {
  const scene = await withProvider();
  const [ada, olga] = [await scene.signIn("ada"), await scene.signIn("olga")];
  expect(ada.landed.json).toMatchObject({ principal: "oidc:ada@example.com", role: "user", run: ["helper"] });
  expect(olga.landed.json).toMatchObject({ principal: "oidc:olga@example.com", role: "operator" });
  for (const [person, why] of Object.entries({ mallory: "no verified email", guest: "No rule in server.access" })) {
    const tab = await scene.signIn(person);
    expect(tab.landed).toMatchObject({ status: 403, text: expect.stringContaining(why) });
    expect(await tab.me()).toMatchObject({ status: 401 });
  }
  expect(await scene.chain("session.started")).toMatchObject([{ via: scene.idp.url }, { kind: "browser" }]);
  expect(await scene.chain("access.refused")).toContainEqual(expect.objectContaining({ route: "GET /auth/callback" }));

  // A reply from the provider is good only in the browser that asked for it, with its state and nonce, and once.
  scene.idp.person = "bob";
  const [first, second] = [browser(scene), browser(scene)];
  const { location } = await first.visit("/auth/oidc", "/auth/callback");
  expect(await second.fetch(location)).toMatchObject({ status: 403 });
  const asked = new URL((await second.fetch("/auth/oidc")).location);
  expect(await second.fetch(location)).toMatchObject({ status: 401, text: expect.stringContaining("state") });
  const stolen = location.replace(/state=[^&]+/, `state=${asked.searchParams.get("state")}`);
  expect(await second.fetch(stolen)).toMatchObject({ status: 401, text: expect.stringContaining("invalid_grant") });
  asked.searchParams.set("nonce", "another");
  expect(await second.visit(asked)).toMatchObject({ status: 401, text: expect.stringContaining("nonce") });
  expect(await first.fetch(location)).toMatchObject({ status: 303, location: "/" });
  expect(await first.fetch(location)).toMatchObject({ status: 403 });

  const { id } = (await ada.send("POST /v1/runs?wait=30", { name: "helper", prompt: "Ask." })).json;
  const cookie = [...ada.jar].map((pair) => pair.join("=")).join("; ");
  const stream = await fetch(`${scene.url}/v1/runs/${id}/events?until=end`, { headers: { cookie } });
  await scene.reload({ access: [{ ...ACCESS[0], role: "approver" }] });
  expect([(await ada.me()).status, (await olga.me()).json.role]).toEqual([403, "approver"]);
  expect(await stream.text()).not.toContain(": end");

  await scene.reload({ oidc: { ...scene.oidc, principal: "sub" } });
  expect(await olga.me()).toMatchObject({ status: 401 });
  expect((await scene.signIn("mallory")).landed.text).toContain("No rule in server.access");
  await scene.reload({ oidc: { ...scene.oidc, client_id: "another" } });
  expect(await olga.me()).toMatchObject({ status: 401 });
});

test("a session ends with what the provider gave, unless the provider goes on renewing that", async () => {
  const scene = await withProvider();
  const { idp } = scene;
  await scene.signIn("bob");
  const [{ until }] = await scene.store.sessions.list("oidc:bob@example.com");
  expect(until).toBeLessThanOrEqual(Date.now() + idp.lifetime * 1000);

  // This is so short that every request renews it. A refresh token that was used twice would end the grant.
  idp.lifetime = 14;
  await scene.reload({ oidc: { ...scene.oidc, scope: "openid email profile offline_access" } });
  const olga = await scene.signIn("olga");
  const replies = await Promise.all(Array.from({ length: 6 }, olga.me));
  expect(replies.map(({ json }) => json.role)).toEqual(Array(6).fill("operator"));
  idp.people.olga.groups = ["staff"];
  expect((await olga.me()).json.role).toBe("user");
  idp.isDown = true;
  await olga.me();
  idp.isDown = false;
  expect(await olga.me()).toMatchObject({ status: 200 });
  delete idp.people.olga;
  expect(await olga.me()).toMatchObject({ status: 401 });
  expect(await scene.chain("session.ended")).toMatchObject([{ principal: "oidc:olga@example.com", by: idp.url }]);
});

test("an operator cannot make up the approvers whom a provider vouches for", async () => {
  const policies = [{ tool: "mail.send", action: "ask", approvers: "oidc:*@example.com", approvals: 2 }];
  const access = [{ oidc: { groups: "staff" }, role: "operator" }];
  const scene = await withProvider({ withMail: true, config: { policies } });
  await scene.reload({ access });
  const [ada, bob] = [await scene.signIn("ada"), await scene.signIn("bob")];
  for (const principal of ["oidc:bob@example.com", "OIDC:bob@example.com", "cert:bob"]) {
    expect(await ada.send("POST /v1/tokens", { principal, role: "approver" })).toMatchObject({ status: 400 });
  }
  const { id, waiting } = await scene.admin.run("helper", { prompt: "Send." });
  const approve = (who) => who.send(`POST /v1/approvals/${waiting[0].id}?wait=30`, { decision: "approve" });
  expect(await approve(await scene.as("bob@example.com", "operator"))).toMatchObject({ status: 403 });

  const again = browser(scene);
  const { path } = (await ada.send("POST /v1/sessions/link")).json;
  await again.submit("/auth/sign-in", { link: path.split("=")[1] });
  expect((await again.me()).json.principal).toBe("oidc:ada@example.com");
  await approve(ada);
  await approve(again);
  expect((await scene.admin.get(id)).status).toBe("waiting");
  expect((await approve(bob)).json.status).toBe("succeeded");
});

const oidc = { issuer: "https://id.example.com", client_id: "cordon" };
const remote = { url: "https://crm.example.com/mcp", exchange: { audience: "crm" } };

test.each([
  [{ server: { oidc: { ...oidc, issuer: "http://id.example.com" } } }, "must start with https://"],
  [{ server: { oidc: { ...oidc, audience: "cordon" } } }, "must differ from client_id"],
  [{ server: { oidc: { ...oidc, algorithms: ["HS256"] } } }, "algorithms"],
  [{ server: { oidc, access: [{ oidc: {}, role: "user" }] } }, "must name a claim"],
  [{ server: { oidc, access: [{ role: "user" }] } }, 'either "oidc" or "cert"'],
  [{ server: { access: [{ cert: "*", role: "user" }] } }, "needs server.tls.client_ca"],
  [{ mcp: { crm: remote } }, "needs server.oidc.client_id"],
  [{ server: { oidc }, mcp: { crm: { ...remote, exchange: {} } } }, "needs an audience or a resource"],
  [{ server: { oidc }, mcp: { crm: { ...remote, headers: { Authorization: { env: "K" } } } } }, "takes the place of"],
  [
    { credentials: { crm: { exchange: remote.exchange, secret: { env: "K" }, hosts: "a.example", header: "x" } } },
    'either "secret" or "exchange"',
  ],
])("%j is refused", async (config, message) => {
  await expect(loadConfig({ version: 1, ...config }, { cwd: "/", env: {} })).rejects.toThrow(message);
});
