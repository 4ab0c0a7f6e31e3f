/** What is turned away before any route is looked at, and where the server listens. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";
import { served } from "./support.ts";

/** With `body`, the request is begun and never finished. */
async function raw(url, { body, ...options } = {}) {
  const request = (url.startsWith("https") ? httpsRequest : httpRequest)(url, { agent: false, ...options });
  if (body === undefined) request.end();
  else request.on("error", () => {}).write(body);
  const [response] = await once(request, "response");
  return {
    status: response.statusCode,
    text: await text(response),
    certificate: request.socket.getPeerCertificate?.(),
  };
}

test("a name that is not the server's, and another origin, are refused even with a good token", async () => {
  const scene = await served({ config: { server: { url: "https://cordon.example.com" } } });
  const { headers } = await scene.as("olga", "operator");
  const statusWith = async (more) => (await raw(`${scene.url}/v1/me`, { headers: { ...headers, ...more } })).status;
  const good = [
    { host: "localhost:9" },
    { host: "cordon.example.com" },
    { origin: scene.url },
    { origin: "https://cordon.example.com" },
  ];
  const bad = [
    { host: "evil.example" },
    { host: "localhost.evil.example" },
    { origin: "https://evil.example" },
    { origin: "null" },
    { origin: "http://localhost:9" },
  ];
  expect(await Promise.all(good.map(statusWith))).toEqual(good.map(() => 200));
  expect(await Promise.all(bad.map(statusWith))).toEqual(bad.map(() => 403));
  expect(await raw(`${scene.url}/healthz`, { headers: { host: "10.1.2.3" } })).toMatchObject({ status: 200 });
});

test("a stranger, a wrong role and too large a body are answered while the body is still to come", async () => {
  const scene = await served({ config: { server: { max_body: "1KiB" } } });
  const { headers } = await scene.as("ada", "user");
  const statusOf = async (path, more, body = "{") =>
    (await raw(scene.url + path, { method: "POST", headers: more, body })).status;
  expect(await statusOf("/v1/runs", {})).toBe(401);
  expect(await statusOf("/v1/tokens", headers)).toBe(403);
  expect(await statusOf("/v1/runs", { ...headers, "content-length": 1025 })).toBe(413);
  expect(await statusOf("/v1/runs", headers, " ".repeat(1025))).toBe(413);
});

test("each principal has its own rate, and its own number of open requests", async () => {
  const scene = await served({ config: { server: { requests_per_minute: 5, connections: 1 } } });
  const [ada, adaAgain, bob] = [
    await scene.as("ada", "user"),
    await scene.as("ada", "user"),
    await scene.as("bob", "user"),
  ];
  for (let i = 0; i < 5; i++) expect(await ada.send("GET /v1/me")).toMatchObject({ status: 200 });
  const { status, headers } = await adaAgain.send("GET /v1/me");
  expect([status, Number(headers.get("retry-after")) > 0]).toEqual([429, true]);

  const { id } = await bob.run("helper", { prompt: "Ask." });
  const stream = await fetch(`${scene.url}/v1/runs/${id}/events`, { headers: bob.headers });
  expect([stream.status, (await bob.send("GET /v1/me")).json.detail]).toEqual([
    200,
    expect.stringContaining("open at once"),
  ]);
  await stream.body.cancel();
});

test("a flood of strangers is counted, not recorded one by one, and hides no one else's refusal", async () => {
  const scene = await served();
  const ada = await scene.as("ada", "user");
  for (let i = 0; i < 70; i++) await scene.send("GET /v1/runs");
  await ada.send("GET /v1/tokens");
  scene.server.child.kill("SIGTERM");
  await scene.server.done;
  const refusals = await scene.chain("access.refused");
  expect([refusals.length, refusals.at(-1).principal]).toEqual([61, "ada"]);
  expect(await scene.chain("access.flooded")).toMatchObject([{ count: 10 }]);
});

test("X-Forwarded-For is believed only from a declared proxy", async () => {
  for (const [proxy, address] of [
    [[], "127.0.0.1"],
    [["127.0.0.0/8", "10.0.0.1"], "203.0.113.7"],
  ]) {
    const scene = await served({ config: { server: { proxy } } });
    await (await scene.as("ada", "user")).send("GET /v1/me", undefined, {
      "x-forwarded-for": "1.1.1.1, 203.0.113.7, 10.0.0.1",
    });
    expect(await scene.chain("access")).toMatchObject([{ address }]);
  }
});

test.each([
  [{ host: "0.0.0.0", url: "https://a.example" }, "needs `tls`, or a `proxy`"],
  [{ host: "::", proxy: "10.0.0.1" }, "needs the `url`"],
  [{ host: "0.0.0.0", proxy: "10.0.0.1", url: "http://a.example" }, "must start with https://"],
  [{ tls: { cert: "c.yaml", key: "c.yaml" } }, "in PEM form"],
])("%j is refused at the start", async (server, message) => {
  const { cordon } = project({ "c.yaml": { version: 1, server } });
  expect(await cordon("serve", "--config", "c.yaml", "--port", "0")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test("over TLS, a reload takes up a new certificate", async () => {
  const directory = tempDir();
  const tls = { cert: join(directory, "cert.pem"), key: join(directory, "key.pem") };
  const issue = (name) => {
    const kind = [
      "-newkey",
      "ec",
      "-pkeyopt",
      "ec_paramgen_curve:P-256",
      "-nodes",
      "-addext",
      "subjectAltName=IP:127.0.0.1",
    ];
    execFileSync("openssl", ["req", "-x509", ...kind, "-subj", `/CN=${name}`, "-keyout", tls.key, "-out", tls.cert], {
      stdio: "ignore",
    });
    return readFileSync(tls.cert);
  };
  issue("first");
  const scene = await served({ config: { server: { tls } }, env: { NODE_EXTRA_CA_CERTS: tls.cert } });
  const ada = await scene.as("ada", "user");
  expect(await ada.cli("run", "helper", "Hi.")).toMatchObject({ code: 0, stdout: "Heard: Hi.\n" });
  const ca = issue("second");
  await expect(raw(`${scene.url}/healthz`, { ca })).rejects.toThrow("self-signed");
  scene.server.child.kill("SIGHUP");
  await expect.poll(() => raw(`${scene.url}/healthz`, { ca })).toMatchObject({ status: 200 });
});

test("on a Unix socket it authenticates all the same, and starts again after a kill", async () => {
  const socket = join(tempDir(), "s");
  const scene = await served({ config: { server: { socket } } });
  expect([scene.url, statSync(socket).mode & 0o777]).toEqual([`unix:${socket}`, 0o660]);
  expect(await raw("http://x/v1/me", { socketPath: socket })).toMatchObject({ status: 401 });
  expect(await scene.cordon("serve")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("something else is listening"),
  });
  scene.server.child.kill("SIGKILL");
  await scene.server.done;
  await scene.boot();
  expect(await (await scene.as("ada", "user")).cli("run", "helper", "Hi.")).toMatchObject({ stdout: "Heard: Hi.\n" });
});
