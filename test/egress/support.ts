import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { connect as startTls } from "node:tls";
import { onTestFinished } from "vitest";
import { credentials as credentialsSection } from "../../src/config/credentials.ts";
import { sandbox as sandboxSection } from "../../src/config/sandbox.ts";
import { Egress } from "../../src/sandbox/egress.ts";
import { accountFor, Sandbox } from "../../src/sandbox/sandbox.ts";
import { Redactor } from "../../src/secrets/redactor.ts";
import { Secrets } from "../../src/secrets/secrets.ts";
import { tempDir } from "../support/files.ts";
import { fakeNetwork, PUBLIC } from "../tools/support/network.ts";

export const SECRET = "s3cr3t/Of+The$&Operator";

/** Binds `SECRET` to `hosts`, as `$TOKEN`. */
export const bound = (hosts, more = {}) => ({ api: { secret: { env: "API" }, hosts, variable: "TOKEN", ...more } });

const CONFIG = sandboxSection.parse({});
let sandbox;

/**
 * A job's way out to `hosts`, over a `fakeNetwork` in which api.test and other.test are public. `sh` runs a script in
 * a real sandbox. `send`, `tunnel` and `raw` talk to the proxy's socket as a program inside would.
 */
export async function passage(hosts, options = {}) {
  const { credentials = {}, webHosts = [], env = { API: SECRET }, scratch = tempDir(), dns, ...rest } = options;
  const network = fakeNetwork({ dns: { "api.test": [PUBLIC], "other.test": [PUBLIC], ...dns }, ...rest });
  const egress = new Egress({
    net: network.net,
    secrets: new Secrets({ env }, new Redactor()),
    credentials: Object.values(credentialsSection.parse(credentials)),
    webHosts,
  });
  const job = {
    argv: [],
    cwd: "/tmp",
    env: {},
    mounts: [],
    caps: CONFIG.limits,
    scratch,
    account: accountFor(scratch),
  };
  const opened = await egress.open(job, hosts);
  onTestFinished(opened.close);
  const socketPath = opened.job.proxy;

  async function sh(script) {
    sandbox ??= Sandbox.open(CONFIG, { env: process.env, hidden: [] });
    const { stdout, stderr } = await (await sandbox).run({ ...opened.job, argv: ["sh", "-c", script] });
    return stdout + stderr;
  }

  async function send(url, { body, headers, ...more } = {}) {
    const all = { host: new URL(url).host, ...headers };
    const [response] = await once(request({ socketPath, path: url, headers: all, ...more }).end(body), "response");
    const bytes = await buffer(response);
    return { status: response.statusCode, headers: response.headers, bytes, text: String(bytes) };
  }

  async function tunnel(path) {
    const [response, socket, head] = await once(request({ socketPath, path, method: "CONNECT" }).end(), "connect");
    socket.on("error", () => {}).unshift(head);
    return { status: response.statusCode, socket };
  }

  const raw = () => connect(socketPath).on("error", () => {});
  return { ...network, ...opened, placeholder: opened.job.env.TOKEN, sh, send, tunnel, raw };
}

/** Resolves to all that came on a socket, once it has closed for whatever reason. */
export function drained(socket) {
  const chunks = [];
  socket.on("data", (chunk) => chunks.push(chunk)).resume();
  return new Promise((resolve) => socket.on("close", () => resolve(String(Buffer.concat(chunks)))));
}

export function clientHello(servername) {
  return new Promise((write) => startTls({ servername, socket: new Duplex({ read() {}, write }) }));
}
