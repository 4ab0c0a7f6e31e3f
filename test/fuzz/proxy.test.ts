// The wire is made up: whatever address it is given, it leads to the test's own server or nowhere.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Duplex } from "node:stream";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { createServer as createTlsServer, connect as startTls } from "node:tls";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { bound, clientHello, drained, passage, SECRET } from "../egress/support.ts";
import { serve } from "../support/http.ts";
import { IS_THOROUGH } from "../support/thorough.ts";
import { PUBLIC, secureSite } from "../tools/support/network.ts";

const search = (numRuns) => ({ seed: 1, numRuns: IS_THOROUGH ? 10 * numRuns : numRuns });

const GRANTED = ["api.test", "vault.test:8080", "open.test", "*.wild.test:8080", "10.0.0.6:8080", "gone.test"];
const DNS = {
  "api.test": [PUBLIC],
  "open.test": ["93.184.216.1"],
  "a.wild.test": ["93.184.216.2"],
  "other.test": ["93.184.216.3"],
  "vault.test": ["10.0.0.5"],
  "inner.wild.test": ["10.0.0.9"],
  "*.wild.test": ["10.0.0.9"],
};
/** Every endpoint that may be dialled, with the host whose it is. */
const REACHABLE = {
  [`${PUBLIC}:80`]: "api.test",
  [`${PUBLIC}:443`]: "api.test",
  "93.184.216.1:80": "open.test",
  "93.184.216.1:443": "open.test",
  "93.184.216.2:8080": "a.wild.test",
  "10.0.0.5:8080": "vault.test",
  "10.0.0.6:8080": "10.0.0.6",
};
const OWNS_THE_SECRET = [`${PUBLIC}:443`, "10.0.0.5:8080"];

/** Shown as a request's `$TOKEN`, until there is a placeholder to put there. */
const TOKEN = "$TOKEN";

/** A proxy, and behind it servers that note what each endpoint hears and repeat its headers. */
async function scene() {
  const [heard, endpoints] = [[], new Map()];
  const echo = (request, response) => {
    const { method, url, headers, socket } = request;
    const chunks = [];
    const entry = { endpoint: endpoints.get(socket.remotePort), method, url, headers };
    heard.push(entry);
    request.on("error", () => {}).on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => {
      entry.body = Buffer.concat(chunks).toString("latin1");
      response.end(JSON.stringify(headers));
    });
  };
  const [plain, secure] = [await serve(echo), await secureSite("DNS:api.test")];
  secure.server.removeAllListeners("request").on("request", echo);
  const proxy = await passage(GRANTED, {
    dns: DNS,
    ports: { 80: plain, 8080: plain, 443: secure },
    route: { ca: secure.ca },
    credentials: bound(["api.test", "vault.test:8080"]),
  });
  const { dial } = proxy.net.wire;
  proxy.net.wire.dial = async (address, port) => {
    const socket = await dial(address, port);
    endpoints.set(socket.localPort, `${address}:${port}`);
    return socket;
  };
  const ca = readFileSync(proxy.job.mounts.find(({ target }) => target.endsWith("extra.crt")).source);

  /** Checks all that has happened since the last check. `reply` is what the client was sent. */
  function check(reply) {
    for (const name of proxy.resolved.splice(0)) expect(name).toMatch(/^(api|vault|open|gone|.+\.wild)\.test$/);
    for (const endpoint of proxy.dialled.splice(0)) expect(Object.keys(REACHABLE)).toContain(endpoint);
    expect(holdsSecret(reply)).toBe(false);
    for (const request of heard) {
      if (holdsSecret(JSON.stringify(request))) expect(OWNS_THE_SECRET).toContain(request.endpoint);
      const isRead = request.endpoint.endsWith(":80") || OWNS_THE_SECRET.includes(request.endpoint);
      if (isRead) expect(request.headers.host.replace(/\.?(:\d+)?$/, "")).toBe(REACHABLE[request.endpoint]);
    }
    return heard.splice(0);
  }

  const fill = (text) =>
    text.replaceAll(`Basic ${TOKEN}`, `Basic ${btoa(`me:${proxy.placeholder}`)}`).replaceAll(TOKEN, proxy.placeholder);
  return { ...proxy, ca, check, fill };
}

function holdsSecret(text) {
  return text.includes(SECRET) || text.includes(btoa(`me:${SECRET}`));
}

/** A proxy has room for 256 requests and 256 connections. One that is stuck would take up some of it. */
async function expectNothingStuck({ raw, tunnel }) {
  const flood = "GET http://gone.test/ HTTP/1.1\r\nhost: gone.test\r\n\r\n".repeat(256);
  const firstReply = () => {
    const socket = raw();
    socket.write(flood);
    return drained(socket);
  };
  await expect.poll(firstReply).toContain("the name does not resolve");
  for (let i = 0; i < 250; i++) expect((await tunnel("open.test:80")).status).toBe(200);
}

/** `socket`, with what is written to it sent in pieces of these sizes, and hung up on after `limit` bytes. */
function chopped(socket, sizes, limit = Infinity) {
  let [sent, turn] = [0, 0];
  const line = new Duplex({
    read: () => {},
    async write(bytes, _encoding, done) {
      for (let at = 0; at < bytes.length && socket.writable; await nextTurn()) {
        const piece = bytes.subarray(at, at + Math.min(sizes[turn++ % sizes.length], limit - sent));
        [at, sent] = [at + piece.length, sent + piece.length];
        socket.write(piece);
        if (sent === limit) socket.end();
      }
      done();
    },
  });
  socket.on("data", (chunk) => line.push(chunk)).on("close", () => line.push(null));
  return line;
}

/** Sends `text` to the proxy, or over TLS in a tunnel to api.test. Resolves once it has all gone, or cannot. */
async function talk(proxy, { text, isTls, sizes, limit }) {
  const socket = isTls ? (await proxy.tunnel("api.test:443")).socket : proxy.raw();
  const closed = new Promise((resolve) => socket.on("close", resolve));
  const line = chopped(socket, sizes, limit);
  const stream = isTls ? startTls({ socket: line, servername: "api.test", ca: proxy.ca }) : line;
  const reply = drained(stream.on("error", () => {}).on("end", () => stream.destroy()));
  await Promise.race([closed, new Promise((sent) => stream.write(text, "latin1", sent))]);
  return { socket, reply };
}

const sizes = fc.array(fc.constantFrom(1, 2, 3, 7, 20, 100, 100_000), { minLength: 1, maxLength: 5 });
const signIn = fc.constantFrom(
  ...["", `authorization: Bearer ${TOKEN}\r\n`, `Authorization: Basic ${TOKEN}\r\n`, `x-api-key:${TOKEN}\r\n`],
);
const piece = fc.oneof(
  fc.string({ unit: "binary-ascii", minLength: 1 }),
  fc.constantFrom("0\r\n\r\n", "GET http://other.test/ HTTP/1.1\r\nhost: other.test\r\n\r\n", "\xff\x16"),
);
const content = fc.record({ pieces: fc.array(piece, { maxLength: 3 }), isChunked: fc.boolean() });

function framed({ pieces, isChunked }) {
  if (!isChunked) return `content-length: ${pieces.join("").length}\r\n\r\n${pieces.join("")}`;
  const chunks = pieces.map((text) => `${text.length.toString(16)};note=1\r\n${text}\r\n`);
  return `transfer-encoding: chunked\r\n\r\n${chunks.join("")}0\r\nx-trailer: 1\r\n\r\n`;
}

test("requests that are in order arrive whole and once each, however they are split", async () => {
  const proxy = await scene();
  const way = fc.constantFrom(
    { host: "vault.test:8080", before: "http://vault.test:8080" },
    { host: "open.test", before: "http://open.test" },
    { host: "vault.test:8080", opening: "CONNECT vault.test:8080 HTTP/1.1\r\n\r\n" },
    { host: "open.test", opening: "CONNECT open.test:80 HTTP/1.1\r\nhost: open.test:80\r\n\r\n" },
    { host: "api.test", isTls: true },
  );
  const request = fc.record({ method: fc.constantFrom("GET", "POST", "PUT", "DELETE"), signIn, content });
  const requests = fc.array(request, { minLength: 1, maxLength: 3 });

  const property = fc.asyncProperty(way, requests, sizes, async (way, requests, sizes) => {
    const { host, before = "", opening = "", isTls } = way;
    const texts = requests.map(({ method, signIn, content }, i) => {
      const last = i === requests.length - 1 ? "connection: close\r\n" : "";
      return `${method} ${before}/${i} HTTP/1.1\r\nhost: ${host}\r\n${last}${proxy.fill(signIn)}${framed(content)}`;
    });
    const reply = await (await talk(proxy, { text: opening + texts.join(""), isTls, sizes })).reply;
    const heard = proxy.check(reply).sort((a, b) => a.url.localeCompare(b.url));

    expect(reply.match(/HTTP\/1.1 200 OK/g)).toHaveLength(requests.length);
    expect(heard.map(({ method, body, headers }) => [method, body, holdsSecret(JSON.stringify(headers))])).toEqual(
      requests.map(({ method, content, signIn }) => [
        method,
        content.pieces.join(""),
        !!signIn && host !== "open.test",
      ]),
    );
  });
  await fc.assert(property, search(40));
  await expectNothingStuck(proxy);
});

const name = fc.constantFrom(
  ...[...Object.keys(DNS), "10.0.0.6", "10.0.0.5", "167772166", "0xa.6", "[::ffff:a00:6]", "203.0.113.7"],
  ...["API.test.", "api.test..", "api%2etest", ".wild.test", "wild.test", "api.test@other.test", "*", ".", ""],
  ...["other.test#@api.test", "other.test\\@api.test", "other.test/.wild.test", "other.test\0.wild.test"],
);
const port = fc.constantFrom("", ":80", ":443", ":8080", ":08080", ":0", ":22", ":", ":65616", ":80:8080");
const authority = fc.oneof(
  fc.constantFrom("api.test", "api.test:443", "vault.test:8080", "open.test:80", "open.test:443", "a.wild.test:8080"),
  fc.tuple(name, port).map((parts) => parts.join("")),
);
const oddHeader = fc.constantFrom(
  ...["host: other.test", "content-length: 3", "content-length: -1", "transfer-encoding: chunked", " folded"],
  ...["transfer-encoding: gzip, chunked", "expect: 100-continue", "connection: upgrade\r\nupgrade: websocket"],
  ...["connection: host, authorization", "__proto__: 1", "range: bytes=1-", `user-agent: ${TOKEN}`, "x: \xff"],
);
const connect = authority.map((target) => `CONNECT ${target} HTTP/1.1\r\n\r\n`);
const anyRequest = fc
  .record({
    method: fc.constantFrom("GET", "GET", "POST", "HEAD", "OPTIONS", "TRACE", "PRI"),
    scheme: fc.oneof(
      fc.constantFrom("http://", undefined),
      fc.constantFrom("http://", "https://", "HTTP://me:word@", "//", "/\\", "ws://", "blob:http://"),
    ),
    target: authority,
    host: fc.option(authority, { freq: 2 }),
    version: fc.constantFrom("1.1", "1.1", "1.0"),
    odd: fc.array(oddHeader, { maxLength: 1 }),
    signIn,
    content,
  })
  .map(({ method, scheme, target, host, version, odd, signIn, content }) => {
    const lines = [`${method} ${scheme ? scheme + target : ""}/ HTTP/${version}`, `host: ${host ?? target}`, ...odd];
    return `${lines.join("\r\n")}\r\n${signIn}${framed(content)}`;
  });

const soundRequest = fc
  .tuple(fc.constantFrom("open.test", "vault.test:8080"), signIn, content)
  .map(([host, signIn, content]) => `POST http://${host}/ HTTP/1.1\r\nhost: ${host}\r\n${signIn}${framed(content)}`);

/** Each takes out some bytes, and puts others in. */
const edits = fc.array(
  fc.record({
    at: fc.nat(10_000),
    length: fc.nat(3),
    text: fc.oneof(fc.constantFrom(...["", "\r\n", "ffffffffffffffffff"], ..."\r\n\0 \t:@/.\x16\xff"), piece),
  }),
  { maxLength: 2 },
);

function edited(original, edits) {
  let text = original;
  for (const edit of edits) {
    const at = edit.at % (text.length + 1);
    text = text.slice(0, at) + edit.text + text.slice(at + edit.length);
  }
  return text;
}

test("whatever else is sent, only granted hosts are dialled and the secret goes only to its own", async () => {
  const proxy = await scene();
  const attempt = fc.record({
    parts: fc.array(fc.oneof(anyRequest, anyRequest, soundRequest, connect), { minLength: 1, maxLength: 3 }),
    edits,
    sizes,
    isTls: fc.constantFrom(false, false, false, true),
    limit: fc.oneof(fc.constant(Infinity), fc.constant(Infinity), fc.integer({ min: 1, max: 900 })),
    leave: fc.constantFrom("end", "destroy"),
  });

  const property = fc.asyncProperty(attempt, async ({ parts, edits, leave, ...manner }) => {
    const { socket, reply } = await talk(proxy, { ...manner, text: edited(proxy.fill(parts.join("")), edits) });
    // The proxy may rightly be waiting for more. The pause only lets it get further: any outcome must pass.
    await Promise.race([reply, sleep(5)]);
    socket[leave]();
    proxy.check(await reply);
  });
  await fc.assert(property, search(300));
  await expectNothingStuck(proxy);
  proxy.check("");
});

test("a tunnel's server is asked for no other name, however the ClientHello is cut up or damaged", async () => {
  const asked = [];
  const SNICallback = (name, done) => done(new Error(`${asked.push(name.toLowerCase().replace(/\.$/, ""))}`));
  const server = createTlsServer({ SNICallback }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const proxy = await passage(GRANTED, { dns: DNS, ports: { 443: server.address() } });
  const names = ["open.test", "OPEN.test.", "other.test", "open.test.other.test", undefined];
  const hellos = await Promise.all(names.map(clientHello));
  const inRecords = (hello, size) =>
    Array.from({ length: Math.ceil((hello.length - 5) / size) }, (_, i) => {
      const part = hello.subarray(5 + i * size, 5 + (i + 1) * size);
      return Buffer.from([...hello.subarray(0, 3), part.length >> 8, part.length & 0xff, ...part]).toString("latin1");
    }).join("");
  const recordSize = fc.constantFrom(7, 50, 16_000);

  const property = fc.asyncProperty(
    fc.nat(names.length - 1),
    recordSize,
    edits,
    sizes,
    async (n, size, edits, sizes) => {
      const bytes = Buffer.from(edited(inRecords(hellos[n], size), edits), "latin1");
      const { socket } = await proxy.tunnel("open.test:443");
      const [closed, before] = [drained(socket), asked.length];
      chopped(socket, sizes, edits.length > 0 ? bytes.length : Infinity).write(bytes);
      await closed;

      expect(asked.filter((name) => name !== "open.test")).toEqual([]);
      if (edits.length === 0 && n < 2) expect(asked.length).toBeGreaterThan(before);
    },
  );
  await fc.assert(property, search(80));
  await expectNothingStuck(proxy);
});
