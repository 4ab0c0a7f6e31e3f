import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { readyProject } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";
import { agentWith } from "../support/library.ts";
import { call, modelServer } from "../support/model-server.ts";
import { fakeNetwork, PUBLIC, secureSite, site, tunnelling } from "./support/network.ts";

const BASIC = `Basic ${btoa("user:pass-word")}`;

describe("TLS", () => {
  const reach = (server, route) =>
    fakeNetwork({ hosts: ["a.test"], dns: { "a.test": [PUBLIC] }, ports: { 443: server }, route }).fetch(
      "https://a.test/",
    );

  test("a configured authority is trusted, for the name that was asked for", async () => {
    const server = await secureSite("DNS:a.test");
    await reach(server, { ca: server.ca });

    expect(server.requests).toMatchObject([{ servername: "a.test" }]);
  });

  test("an unknown authority is refused before anything is sent, whatever the environment says", async () => {
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    vi.spyOn(process, "emitWarning").mockReturnValue();
    const server = await secureSite("DNS:a.test");

    await expect(reach(server)).rejects.toMatchObject({
      code: "network",
      message: expect.stringMatching(/self.signed/),
    });
    expect(server.requests).toEqual([]);
  });

  test("a certificate for the dialled address does not do for the name", async () => {
    const server = await secureSite(`DNS:b.test,IP:${PUBLIC},IP:127.0.0.1`);

    await expect(reach(server, { ca: server.ca })).rejects.toThrow("does not match certificate's altnames");
  });
});

describe("a proxy", () => {
  async function behindProxy({ status, except = [], scheme = "http" } = {}) {
    const [plain, secure] = [await site(), await secureSite("DNS:a.test,DNS:outside.test")];
    const proxy = tunnelling(await (scheme === "http" ? site() : secureSite("DNS:proxy.test")), secure, status);
    const credentials = async () => "user:pass-word";
    const network = fakeNetwork({
      hosts: ["a.test", "inside.test", "outside.test"],
      dns: { "a.test": [PUBLIC], "inside.test": ["10.0.0.1"], "proxy.test": ["10.0.0.2"] },
      ports: { 80: plain, 443: secure, 3128: proxy },
      route: { ca: secure.ca + (proxy.ca ?? ""), proxy: { url: `${scheme}://proxy.test:3128`, except, credentials } },
    });
    return { ...network, proxy, plain, secure };
  }

  test.each(["http", "https"])("over %s is handed plain HTTP whole, and tunnels the rest", async (scheme) => {
    const { fetch, proxy, secure, dialled } = await behindProxy({ scheme });
    await fetch("http://a.test/page?q=1");
    await fetch("https://a.test/page", { headers: { authorization: "secret" } });

    expect(proxy.requests).toMatchObject([
      { method: "GET", url: "http://a.test/page?q=1", headers: { host: "a.test", "proxy-authorization": BASIC } },
      { method: "CONNECT", url: "a.test:443", headers: { "proxy-authorization": BASIC } },
    ]);
    expect(proxy.requests[1].headers).not.toHaveProperty("authorization");
    expect(secure.requests[0].headers).not.toHaveProperty("proxy-authorization");
    expect(dialled).toEqual(["10.0.0.2:3128", "10.0.0.2:3128"]);
  });

  test.each([
    ["http://inside.test/", "is a private address"],
    ["https://inside.test/", "is a private address"],
    ["http://evil.test/", "is not among the hosts"],
    ["http://proxy.test:3128/", "is not among the hosts"],
  ])("is not asked for %s", async (url, why) => {
    const { fetch, dialled } = await behindProxy();

    await expect(fetch(url)).rejects.toThrow(why);
    expect(dialled).toEqual([]);
  });

  test("is not left to decide what an address with two final dots means", async () => {
    const route = { proxy: { url: "http://10.0.0.2:3128", except: [], credentials: async () => undefined } };
    const { fetch, dialled } = fakeNetwork({ hosts: ["*"], route });

    await expect(fetch("https://10.0.0.1../")).rejects.toThrow("is not among the hosts");
    expect(dialled).toEqual([]);
  });

  test("is left to resolve a listed name that does not resolve here", async () => {
    expect((await (await behindProxy()).fetch("https://outside.test/")).ok).toBe(true);
  });

  test("that refuses a tunnel is not gone round", async () => {
    const { fetch, dialled } = await behindProxy({ status: 407 });

    const message = "Cannot connect to a.test:443: the proxy answered 407.";
    await expect(fetch("https://a.test/")).rejects.toMatchObject({ code: "network", message });
    expect(dialled).toEqual(["10.0.0.2:3128"]);
  });

  test.each([
    ["a.test", 0],
    ["*.test", 0],
    ["a.test:443", 1],
    ["b.test", 2],
  ])("with no_proxy %s carries %i of two requests, and no site gets its credentials", async (entry, count) => {
    const { fetch, proxy, plain, secure } = await behindProxy({ except: [entry] });
    await fetch("http://a.test/");
    await fetch("https://a.test/");

    expect(proxy.requests).toHaveLength(count);
    expect(JSON.stringify([plain.requests, secure.requests])).not.toContain(BASIC);
  });
});

test("net in the configuration sets the proxy, its credentials, its exceptions and the authority", async () => {
  vi.stubEnv("PROXY_LOGIN", "user:pass-word");
  const secure = await secureSite("IP:127.0.0.1");
  const [proxy, host] = [tunnelling(await site(), secure), `127.0.0.1:${secure.port}`];
  const replies = [call("web.fetch", { url: `https://${host}/` }), "Done."];
  const { model, reopen } = await agentWith({ replies, agent: { tools: ["web.fetch"] }, web: { hosts: [host] } });
  const ca = join(tempDir({ "corp.pem": secure.ca }), "corp.pem");
  const no_proxy = [new URL(model.config.url).host];
  const cordon = await reopen({ net: { proxy: proxy.url, proxy_auth: { env: "PROXY_LOGIN" }, no_proxy, ca } });
  await cordon.run("agent", { prompt: "Go." });

  expect(model.toolResults()).toEqual(["ok"]);
  expect(proxy.requests).toMatchObject([{ method: "CONNECT", url: host, headers: { "proxy-authorization": BASIC } }]);
});

test("the environment's proxy variables are ignored", async () => {
  const model = await modelServer(["Done."]);
  const proxy = tunnelling(await site(), undefined, 502);
  const env = { HTTP_PROXY: proxy.url, http_proxy: proxy.url, ALL_PROXY: proxy.url, NODE_USE_ENV_PROXY: "1" };
  const { cordon } = await readyProject({ models: { default: model.config }, agents: { agent: {} } }, {}, env);

  expect((await cordon("run", "agent", "Go.")).stdout).toBe("Done.\n");
  expect(proxy.requests).toEqual([]);
});
