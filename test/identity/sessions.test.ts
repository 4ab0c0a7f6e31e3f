import { join } from "node:path";
import * as oauth from "oauth4webapi";
import { expect, test } from "vitest";
import { served } from "../server/support.ts";
import { readFiles } from "../support/files.ts";
import { sendJson, serve } from "../support/http.ts";
import { bearer, browser } from "./support.ts";

async function pasting(scene, { token }) {
  const tab = browser(scene);
  return Object.assign(tab, { reply: await tab.submit("/auth/sign-in", { token }) });
}

const secretOf = ({ jar }) => [...jar.values()][0];

test("a pasted token gives a session that is bounded by it, and that another site cannot use", async () => {
  const scene = await served();
  const token = await scene.as("ada", "user", { run: ["helper"], lifetime: 600_000 });
  const ada = await pasting(scene, token);
  const [cookie] = ada.reply.headers.getSetCookie();
  expect(cookie).toMatch(/; Path=\/; HttpOnly; SameSite=Lax$/);
  expect(Number(/Max-Age=(\d+)/.exec(cookie)[1])).toBeLessThanOrEqual(600);
  expect((await ada.me()).json).toMatchObject({ principal: "ada", role: "user", run: ["helper"] });
  const secret = secretOf(ada);
  expect(JSON.stringify([await scene.store.sessions.list(), await scene.chain(), scene.logs()])).not.toContain(secret);
  const forged = browser(scene);
  forged.jar.set([...ada.jar.keys()][0], secret.slice(0, -64) + "0".repeat(64));
  expect(await forged.me()).toMatchObject({ status: 401 });
  expect(await scene.send("GET /v1/me", undefined, bearer(secret))).toMatchObject({ status: 401 });
  expect(await ada.send("GET /v1/me", undefined, bearer("wrong"))).toMatchObject({ status: 401 });

  const run = { name: "helper", prompt: `Hi ${secret}` };
  for (const origin of [undefined, "null", "https://evil.example", "http://127.0.0.1:9"]) {
    expect(await ada.send("POST /v1/runs", run, { origin })).toMatchObject({ status: 403 });
    expect(await ada.submit("/auth/sign-out", {}, { origin })).toMatchObject({ status: 403 });
    expect(await forged.submit("/auth/sign-in", { token: token.token }, { origin })).toMatchObject({ status: 403 });
  }
  expect((await ada.send("POST /v1/runs?wait=30", run)).json.output).toBe("Heard: Hi [redacted]");

  for (const next of [
    "//evil.example",
    "/\\evil.example",
    "https://evil.example/",
    "/.//evil.example",
    "/\t/evil.example",
  ]) {
    expect((await forged.submit("/auth/sign-in", { token: token.token, next })).location).toBe("/");
  }
  expect((await forged.submit("/auth/sign-in", { token: token.token, next: "/a?b#c" })).location).toBe("/a?b#c");
  expect((await forged.fetch(`/auth/sign-in?link=${encodeURIComponent('"><script>')}`)).text).not.toContain("<script");
  expect(await forged.submit("/auth/sign-in", { token: "x".repeat(40_000) })).toMatchObject({ status: 413 });

  const reader = await pasting(scene, await scene.as("bob", "user", { only: ["GET *"] }));
  expect(await reader.send("POST /v1/runs", run)).toMatchObject({ status: 403 });
  const kept = new Map(reader.jar);
  expect(await reader.submit("/auth/sign-out")).toMatchObject({ status: 200 });
  expect(reader.jar.size).toBe(0);
  for (const pair of kept) reader.jar.set(...pair);
  expect(await reader.me()).toMatchObject({ status: 401 });

  const eve = await scene.as("eve", "user");
  const { via } = (await forged.me()).json;
  expect((await eve.send("GET /v1/sessions")).json).toEqual([]);
  for (const name of [via, "ada"]) expect(await eve.send(`DELETE /v1/sessions/${name}`)).toMatchObject({ status: 404 });
  expect(await scene.cordon("session", "revoke", via)).toMatchObject({ code: 0 });
  expect([(await forged.me()).status, (await ada.me()).status]).toEqual([401, 200]);
  await scene.store.tokens.revoke(token.id, "test");
  expect(await ada.me()).toMatchObject({ status: 401 });
  await pasting(scene, eve);
  await (await scene.as("olga", "operator")).send("DELETE /v1/tokens/eve");
  expect(await scene.store.sessions.list("eve")).toEqual([]);

  // A link signs in one browser, and only by its button.
  const link = new URL((await scene.cordon("session", "link", "--port", new URL(scene.url).port)).stdout);
  const form = { link: link.searchParams.get("link") };
  const tabs = Array.from({ length: 4 }, () => browser(scene));
  expect(await tabs[0].fetch(link)).toMatchObject({ status: 200 });
  expect(await scene.send("GET /v1/me", undefined, bearer(form.link))).toMatchObject({ status: 401 });
  const tried = await Promise.all(tabs.map((tab) => tab.submit("/auth/sign-in", form)));
  expect(tried.map(({ status }) => status).sort()).toEqual([303, 401, 401, 401]);
  const winner = tabs.find(({ jar }) => jar.size > 0);
  expect((await winner.me()).json.role).toBe("operator");
  scene.configure({ server: { session: "1ms" } });
  await winner.send("POST /v1/reload");
  expect(await winner.me()).toMatchObject({ status: 401 });
});

test("`cordon login` keeps a token for that server alone, until `logout`", async () => {
  const scene = await served();
  const laptop = join(scene.root, "laptop");
  const start = (...args) => scene.start(args, { env: { CORDON_HOME: laptop, CORDON_SERVER: scene.url } });
  const login = start("login");
  await expect.poll(() => login.output.stderr).toContain("it shows");
  const url = new URL(/http\S+/.exec(login.output.stderr)[0]);
  const user_code = url.searchParams.get("user_code");

  const tab = browser(scene);
  expect(await tab.submit("/device", { user_code, decision: "allow" })).toMatchObject({ status: 401 });
  const next = new URL((await tab.visit(url)).url).searchParams.get("next");
  const { location } = await tab.submit("/auth/sign-in", { token: (await scene.as("ada", "user")).token, next });
  expect((await tab.fetch(location)).text).toMatch(new RegExp(`${user_code}.*127.0.0.1.*ada`, "s"));
  expect(await tab.submit("/device", { user_code: user_code.toLowerCase(), decision: "allow" })).toMatchObject({
    status: 200,
  });
  expect(await login.done).toMatchObject({ code: 0, stderr: expect.stringContaining("as ada (user)") });

  const seen = [];
  const other = await serve((request, response) => seen.push(request.headers) && sendJson(response, {}));
  const [here, elsewhere] = await Promise.all([
    start("run", "helper", "Hi.").done,
    start("runs", "--server", other.url).done,
  ]);
  expect(here).toMatchObject({ code: 0, stdout: "Heard: Hi.\n" });
  expect([elsewhere.code, elsewhere.stderr, seen]).toEqual([2, expect.stringContaining(`${other.url} login`), []]);
  for (const bytes of Object.values(readFiles(laptop))) expect(bytes.includes("cordon_ses")).toBe(false);

  expect(await start("logout").done).toMatchObject({ code: 0 });
  expect(await scene.store.sessions.list()).toMatchObject([{ kind: "browser" }]);
  expect(await start("runs").done).toMatchObject({ code: 2 });
});

test("a standard client can use the device grant, and strangers can store and guess only so much", async () => {
  const scene = await served();
  const endpoints = {
    device_authorization_endpoint: `${scene.url}/oauth/device`,
    token_endpoint: `${scene.url}/oauth/token`,
  };
  const [as, client, how] = [
    { issuer: scene.url, ...endpoints },
    { client_id: "x" },
    { [oauth.allowInsecureRequests]: true },
  ];
  const ask = async () =>
    oauth.processDeviceAuthorizationResponse(
      as,
      client,
      await oauth.deviceAuthorizationRequest(as, client, oauth.None(), {}, how),
    );
  const poll = async ({ device_code }) =>
    oauth
      .processDeviceCodeResponse(
        as,
        client,
        await oauth.deviceCodeGrantRequest(as, client, oauth.None(), device_code, how),
      )
      .catch(({ error }) => error);
  const ada = await pasting(scene, await scene.as("ada", "user"));
  const decide = ({ user_code }, decision) => ada.submit("/device", { user_code, decision });

  const [allowed, denied, late] = [await ask(), await ask(), await ask()];
  expect(await poll(allowed)).toBe("authorization_pending");
  await Promise.all([decide(allowed, "allow"), decide(denied, "deny"), decide(late, "allow")]);
  expect(await decide(denied, "allow")).toMatchObject({ status: 403 });
  expect(await poll(denied)).toBe("access_denied");
  expect(await poll({ device_code: `${allowed.user_code}.${"0".repeat(64)}` })).toBe("expired_token");
  const answers = await Promise.all([poll(allowed), poll(allowed), poll(allowed)]);
  const granted = answers.filter((answer) => answer.access_token);
  expect(granted).toHaveLength(1);
  const me = () => scene.send("GET /v1/me", undefined, bearer(granted[0].access_token));
  expect((await me()).json).toMatchObject({ principal: "ada", role: "user" });

  for (let i = 4; i < 30; i++) expect(await ada.fetch("/device?user_code=BBBB-BBBB")).toMatchObject({ status: 403 });
  expect(await decide(await ask(), "allow")).toMatchObject({ status: 429 });
  await ada.submit("/auth/sign-out");
  expect([(await me()).status, await poll(late)]).toEqual([401, "access_denied"]);

  const { devices } = scene.store.sessions;
  const filler = { digest: "", address: "", until: Date.now() + 600_000 };
  await Promise.all(Array.from({ length: 999 }, (_, i) => devices.set(`filler ${i}`, filler)));
  expect((await scene.send("POST /oauth/device")).json.detail).toContain("Too many devices");
  await devices.set("filler 0", { ...filler, until: 1 });
  expect(await scene.send("POST /oauth/device")).toMatchObject({ status: 200 });
  for (let i = 6; i < 30; i++) await scene.send("POST /oauth/device");
  expect((await scene.send("POST /oauth/device")).json.detail).toContain("too many codes");
});
