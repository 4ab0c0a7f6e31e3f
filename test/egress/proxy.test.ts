import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { finished } from "node:stream/promises";
import { connect as startTls } from "node:tls";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { tempDir } from "../support/files.ts";
import { never } from "../support/http.ts";
import { PUBLIC, page, redirect, secureSite, site, tunnelling } from "../tools/support/network.ts";
import { bound, clientHello, drained, passage } from "./support.ts";

/** A server that speaks first, and then keeps what it hears. */
async function greeter() {
  const heard = [];
  const server = createServer((socket) => {
    socket.on("error", () => {}).write("hello");
    heard.push(drained(socket));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { port: server.address().port, heard };
}

describe("hosts", () => {
  test("a request arrives whole but for what was meant for the proxy, and its redirect is not followed", async () => {
    const api = await site({ "/a?b": redirect("http://api.test/c") });
    const { send } = await passage(["api.test"], { ports: { 80: api } });
    const headers = { "x-mine": "1", "proxy-authorization": "mine", "transfer-encoding": "chunked" };

    expect(await send("http://api.test/a?b", { method: "PUT", headers, body: "text" })).toMatchObject({ status: 302 });
    expect(api.requests).toMatchObject([{ method: "PUT", url: "/a?b", body: "text", headers: { "x-mine": "1" } }]);
    expect(api.requests[0].headers).not.toHaveProperty("proxy-authorization");
  });

  test.each(["other.test:80", "other.test:443", "api.test:22", "api.test:0", "sub.api.test:443"])(
    "%s is refused without being looked up",
    async (endpoint) => {
      const { send, tunnel, refused, resolved } = await passage(["api.test"]);

      expect([(await send(`http://${endpoint}/`)).status, (await tunnel(endpoint)).status]).toEqual([403, 403]);
      expect(refused()).toEqual([`${endpoint} is not among the hosts that may be reached (only api.test).`]);
      expect(resolved).toEqual([]);
    },
  );

  test.each([
    ["https://api.test/", "with no scheme or path"],
    ["api.test, other.test", "with no scheme or path"],
    ["2130706433:8080", "Write it in the usual way"],
    ["0x7f.1", "Write it in the usual way"],
  ])("%s cannot be granted", async (host, message) => {
    await expect(passage([host])).rejects.toThrow(message);
  });

  test("the operator's proxy carries both kinds of request, and its login stays outside", async () => {
    const api = await greeter();
    const upstream = tunnelling(await site(), api);
    const route = { proxy: { url: "http://proxy.test:3128", except: [], credentials: async () => "me:password" } };
    const options = { route, dns: { "proxy.test": [PUBLIC] }, ports: { 3128: upstream } };
    const { send, tunnel, job } = await passage(["api.test"], options);
    await send("http://api.test/a");
    await tunnel("api.test:443");

    const headers = { "proxy-authorization": `Basic ${btoa("me:password")}` };
    expect(upstream.requests).toMatchObject([
      { url: "http://api.test/a", headers },
      { url: "api.test:443", headers },
    ]);
    expect(job.env).toEqual({});
  });
});

// The wire is made up: whatever address it is given, it leads to the test's own server or nowhere.
describe("addresses", () => {
  const dns = { "inner.test": ["10.0.0.5"], "meta.test": ["169.254.169.254"] };

  test.each([
    ["169.254.169.254:8080", "169.254.169.254:8080", "only the configuration can allow"],
    ["169.254.169.254:8080", "0xa9fea9fe:8080", "only the configuration can allow"],
    ["[fd00:ec2::254]:8080", "[fd00:ec2::254]:8080", "only the configuration can allow"],
    ["[::ffff:a9fe:a9fe]:8080", "[::ffff:169.254.169.254]:8080", "only the configuration can allow"],
    ["0.0.0.0:8080", "0.0.0.0:8080", "only the configuration can allow"],
    ["meta.test:8080", "meta.test:8080", "is a special address"],
    ["*:8080", "127.0.0.1:8080", "is a private address"],
    ["*.test:8080", "inner.test:8080", "is a private address"],
    ["inner.test", "inner.test:443", "is a private address"],
  ])("a grant of %s does not reach %s", async (host, endpoint, reason) => {
    const { send, tunnel, refused, dialled } = await passage([host], { dns, webHosts: ["*:8080"] });
    await Promise.all([send(`http://${endpoint}/`), tunnel(endpoint)]);

    expect(dialled).toEqual([]);
    expect(refused()).toEqual([expect.stringContaining(reason)]);
  });

  test.each([
    ["10.0.0.5:8080", []],
    ["inner.test:8080", []],
    ["169.254.1.1:8080", ["169.254.1.1:8080"]],
  ])("%s is reached when it is named exactly and web.hosts is %j", async (endpoint, webHosts) => {
    const { send } = await passage([endpoint], { dns, webHosts, ports: { 8080: await site() } });

    expect((await send(`http://${endpoint}/`)).text).toBe("ok");
  });
});

describe("another site at a granted host's address", () => {
  test.each([
    ["TLS for another name", () => clientHello("other.test"), ", not other.test."],
    ["TLS for no name", () => clientHello(undefined), "."],
    ["a broken handshake", () => "\x16 is all that this has of TLS", "."],
    ["plain text", () => "GET / HTTP/1.1\r\nhost: other.test\r\n\r\n", "."],
  ])("hears nothing of %s", async (_, opening, ending) => {
    const server = await greeter();
    const { tunnel, refused } = await passage(["api.test"], { ports: { 443: server } });
    const { socket } = await tunnel("api.test:443");
    socket.write(await opening());
    await drained(socket);

    expect(refused()).toEqual([`A tunnel to api.test:443 must start TLS for that name${ending}`]);
    await expect.poll(() => Promise.all(server.heard)).toEqual([""]);
  });

  test("is not reached by a ClientHello that is spread over many records", async () => {
    const { tunnel, refused } = await passage(["api.test:8443"], { ports: { 8443: await greeter() } });
    const { socket } = await tunnel("api.test:8443");
    const hello = await clientHello("other.test");
    for (let at = 5; at < hello.length; at += 20) {
      const piece = hello.subarray(at, at + 20);
      socket.write(Buffer.from([...hello.subarray(0, 3), 0, piece.length, ...piece]));
    }
    await drained(socket);

    expect(refused()).toEqual([expect.stringContaining("not other.test")]);
  });

  test.each([
    ["as a request", "GET http://api.test/ HTTP/1.1\r\nhost: other.test"],
    ["in a tunnel", "CONNECT api.test:80 HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\nhost: other.test"],
    ["as a URL in a tunnel", "CONNECT api.test:80 HTTP/1.1\r\n\r\nGET http://other.test/ HTTP/1.1\r\nhost: api.test"],
  ])("is not reached by its Host header, %s", async (_, text) => {
    const shared = await site();
    const { raw } = await passage(["api.test", "other.test"], { ports: { 80: shared } });
    const socket = raw();
    socket.write(`${text}\r\nconnection: close\r\n\r\n`);

    expect(await drained(socket)).toContain("named another host");
    expect(shared.requests).toEqual([]);
  });
});

describe("tunnels", () => {
  test("TLS for the right name passes unopened", async () => {
    const api = await secureSite("DNS:api.test");
    const { tunnel } = await passage(["api.test"], { ports: { 443: api } });
    const secure = startTls({ socket: (await tunnel("api.test:443")).socket, servername: "API.test", ca: api.ca });
    secure.write("GET / HTTP/1.0\r\n\r\n");

    expect(await drained(secure)).toMatch(/ok$/);
  });

  test("another protocol passes on a port that was named, though the server speaks first", async () => {
    const server = await greeter();
    const { socket } = await (await passage(["api.test:22"], { ports: { 22: server } })).tunnel("api.test:22");
    expect(String(await once(socket, "data"))).toBe("hello");
    socket.end("goodbye");

    expect(await server.heard[0]).toBe("goodbye");
  });

  test("what a client says before the tunnel is open arrives, though it has hung up", async () => {
    const server = await greeter();
    const dns = { "api.test": () => finished(socket, { readable: false }).then(() => [PUBLIC]) };
    const socket = (await passage(["api.test:22"], { dns, ports: { 22: server } })).raw();
    await drained(socket.end("CONNECT api.test:22 HTTP/1.1\r\n\r\nearly"));

    await expect.poll(() => Promise.all(server.heard)).toEqual(["early"]);
  });

  test("closing cuts both ends of whatever is open, and leaves no file", async () => {
    const [server, slow, scratch] = [await greeter(), await site({ "/": never }), tempDir()];
    const options = { scratch, ports: { 22: server, 80: slow } };
    const { tunnel, send, raw, close } = await passage(["api.test:22", "api.test"], options);
    const ends = [drained(raw()), drained((await tunnel("api.test:22")).socket)];
    const failure = send("http://api.test/").catch(({ code }) => code);
    const [{ socket: outer }] = await once(slow.server, "request");
    ends.push(drained(outer), ...server.heard);
    await close();

    expect(await Promise.all(ends)).toHaveLength(4);
    expect(await failure).toBe("ECONNRESET");
    expect(readdirSync(scratch)).toEqual([]);
  });
});

describe("a hostile client", () => {
  test("cannot break the proxy with what it sends, or by hanging up", async () => {
    const ports = { 80: await site(), 443: await greeter() };
    const { raw, send } = await passage(["api.test"], { ports });
    const piece = fc.constantFrom(
      ...[
        "CONNECT api.test:443 HTTP/1.1\r\n\r\n",
        "CONNECT api.test:80 HTTP/1.1\r\n\r\n",
        "CONNECT [:99999 HTTP/1.1\r\n\r\n",
      ],
      ...["GET / HTTP/1.1\r\nhost: api.test\r\n", "POST http://api.test/ HTTP/1.1\r\nhost: api.test\r\n", "\r\n"],
      ...[
        "GET ftp://api.test/ HTTP/1.0\r\n",
        "OPTIONS * HTTP/1.0\r\n",
        "expect: 100-continue\r\n",
        "\x16\x03\x01\x3f\x00",
      ],
      ...["content-length: 9\r\n", "transfer-encoding: chunked\r\n", "connection: upgrade\r\nupgrade: websocket\r\n"],
      "x".repeat(20_000),
    );
    for (const [pieces, isRude] of fc.sample(fc.tuple(fc.array(piece), fc.boolean()), { seed: 1, numRuns: 300 })) {
      const socket = raw();
      await drained(socket.end(pieces.join(""), () => isRude && socket.destroy()));
    }

    expect((await send("http://api.test/")).text).toBe("ok");
  });

  test("cannot hold more than 256 connections", async () => {
    const { tunnel, raw, refused } = await passage(["api.test"]);
    for (let i = 0; i < 256; i++) await tunnel("api.test:80");
    await drained(raw());

    expect(refused()).toEqual(["More than 256 connections were open at once."]);
  });

  test("cannot pile up requests on one connection, or look up more than one name at a time", async () => {
    const lookUp = vi.fn(never);
    const names = Array.from({ length: 300 }, (_, i) => `n${i}.test`);
    const { raw, refused } = await passage(["*.test"], {
      dns: Object.fromEntries(names.map((name) => [name, lookUp])),
    });
    const socket = raw();
    socket.write(names.map((name) => `GET http://${name}/ HTTP/1.1\r\nhost: ${name}\r\n\r\n`).join(""));
    await drained(socket);

    expect(refused()).toEqual(["More than 256 requests were under way at once."]);
    expect(lookUp).toHaveBeenCalledTimes(1);
  });

  test("ends all of its requests by hanging up, also those whose turn for a reply had not come", async () => {
    const api = await site({ "/": never });
    const sockets = [];
    api.server.on("request", ({ socket }) => sockets.push(socket));
    const socket = (await passage(["api.test"], { ports: { 80: api } })).raw();
    socket.write("GET http://api.test/ HTTP/1.1\r\nhost: api.test\r\n\r\n".repeat(3));
    await expect.poll(() => sockets.length).toBe(3);
    socket.destroy();

    await expect.poll(() => sockets.map(({ closed }) => closed)).toEqual([true, true, true]);
  });

  test("is let go when it hangs up at the start of a handshake that the proxy answers", async () => {
    const { raw } = await passage(["api.test"], { credentials: bound(["api.test"]) });

    expect(await drained(raw().end("CONNECT api.test:443 HTTP/1.1\r\n\r\n\x16\x03\x01"))).toContain("200");
  });

  test("cannot make the list of refusals long", async () => {
    const { tunnel, refused } = await passage([]);
    for (let i = 0; i < 30; i++) await tunnel(`${i}${"a".repeat(1000)}.test:443`);

    expect(refused().map(({ length }) => length)).toEqual(Array(20).fill(400));
  });
});

test("a reply that breaks off is cut, not ended", async () => {
  const api = await site({ "/": (response) => response.write("half", () => response.destroy()), "/next": page("ok") });
  const { send } = await passage(["api.test"], { ports: { 80: api } });

  await expect(send("http://api.test/")).rejects.toThrow("aborted");
  expect((await send("http://api.test/next")).text).toBe("ok");
});

test("the socket is the job's alone, and works under a path too long for a socket", async () => {
  const scratch = join(tempDir(), "long".repeat(50));
  mkdirSync(scratch);
  const { job, sh, close } = await passage(["api.test"], { scratch, ports: { 80: await site() } });
  const { uid, mode } = statSync(job.proxy);

  expect([uid, mode & 0o777]).toEqual([job.account?.uid ?? process.getuid(), 0o600]);
  expect(statSync(dirname(job.proxy)).mode & 0o777).toBe(0o700);
  expect(await sh("curl -sS http://api.test/")).toBe("ok");
  await close();
  expect(existsSync(job.proxy)).toBe(false);
});
