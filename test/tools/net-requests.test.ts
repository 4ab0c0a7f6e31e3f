import { once } from "node:events";
import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { never, serve } from "../support/http.ts";
import { fakeNetwork, PUBLIC, page, redirect, site } from "./support/network.ts";

/** a.test and b.test are listed and public, inside.test is listed and private, and one server plays them all. */
async function web(pages, options = {}) {
  const server = await site(pages);
  const dns = { "a.test": [PUBLIC], "b.test": [PUBLIC], "evil.test": [PUBLIC], "inside.test": ["10.0.0.1"] };
  const hosts = ["a.test", "b.test", "inside.test"];
  return { ...server, ...fakeNetwork({ hosts, dns, ports: { 80: server }, ...options }) };
}

const noReply = (text) => ({ name: "NoReply", message: expect.stringContaining(text) });

describe("a redirect", () => {
  test.each([
    ["http://evil.test/", "is not among the hosts"],
    ["http://a.test:8080/", "is not among the hosts"],
    ["http://inside.test/", "is a private address"],
    ["file://a.test/notes", "Only http and https"],
    ["http://[", "was not followed"],
  ])("to %s is refused, though the first request counts as sent", async (location, why) => {
    const { fetch, dialled } = await web({ "/": redirect(location) });

    await expect(fetch("http://a.test/")).rejects.toMatchObject(noReply(why));
    expect(dialled).toEqual([`${PUBLIC}:80`]);
  });

  test("takes credentials along within an origin, and not beyond it or back", async () => {
    const pages = { "/1": redirect("/2"), "/2": redirect("http://b.test/3"), "/3": redirect("http://a.test/4") };
    const { fetch, requests } = await web(pages);
    const headers = { authorization: "secret", cookie: "secret", "x-anything": "secret" };

    expect((await fetch("http://a.test/1", { headers })).url).toBe("http://a.test/4");
    expect(requests.map((request) => JSON.stringify(request).includes("secret"))).toEqual([true, true, false, false]);
  });

  test("has its configured headers chosen afresh", async () => {
    const headersFor = async ({ host }) => (host === "a.test" ? { "X-Key": "secret" } : {});
    const { fetch, requests } = await web({ "/": redirect("http://b.test/next") }, { headersFor });
    await fetch("http://a.test/");

    expect(requests.map(({ headers }) => headers["x-key"])).toEqual(["secret", undefined]);
  });

  test.each([
    ["POST", 302, "GET", ""],
    ["POST", 307, "POST", "data"],
    ["PUT", 301, "PUT", "data"],
    ["PUT", 303, "GET", ""],
  ])("of a %s with %i becomes a %s", async (first, status, method, body) => {
    const { fetch, requests } = await web({ "/": redirect("/next", status) });
    await fetch("http://a.test/", { method: first, body: "data" });

    expect(requests[1]).toMatchObject({ method, body });
  });

  test("does not take a body to another origin", async () => {
    const { fetch, requests } = await web({ "/": redirect("http://b.test/next", 307) });

    await expect(fetch("http://a.test/", { method: "POST", body: "data" })).rejects.toMatchObject(noReply("body"));
    expect(requests).toHaveLength(1);
  });

  test("written in raw UTF-8 is followed to that path", async () => {
    const { fetch } = await web({ "/": redirect(Buffer.from("/café").toString("latin1")) });

    expect((await fetch("http://a.test/")).url).toBe("http://a.test/caf%C3%A9");
  });

  test("is followed five times at most, and only if the caller wants", async () => {
    const { fetch, requests } = await web({ "/": redirect("/") });

    await expect(fetch("http://a.test/")).rejects.toThrow("was not followed");
    expect(requests).toHaveLength(6);
    await expect(fetch("http://a.test/", { redirect: "error" })).rejects.toThrow("was not followed");
    expect((await fetch("http://a.test/", { redirect: "manual" })).status).toBe(302);
    expect(requests).toHaveLength(8);
  });
});

describe("a request", () => {
  test("cannot name another site in its Host header", async () => {
    const { fetch, requests } = await web();
    await fetch("http://a.test/", { headers: { Host: "evil.test" } });

    expect(requests[0].headers.host).toBe("a.test");
  });

  test("may be a Request, with any body that fetch takes", async () => {
    const { fetch, requests } = await web();
    await fetch(new Request("http://a.test/?q=1#part", { method: "POST", body: new URLSearchParams({ a: "b c" }) }));

    const headers = { "content-type": expect.stringContaining("urlencoded") };
    expect(requests).toMatchObject([{ method: "POST", url: "/?q=1", body: "a=b+c", headers }]);
  });

  test.each(["POST", "DELETE"])("by %s cannot hide another behind a false length", async (method) => {
    const { fetch, requests } = await web();
    const body = "GET /hidden HTTP/1.1\r\nhost: evil.test\r\n\r\n";
    await fetch("http://a.test/", { method, body, headers: { "content-length": "0" } });

    expect(requests).toMatchObject([{ url: "/", body }]);
  });

  test("whose body is a stream of no stated length is framed, whatever its method", async () => {
    const { net, requests } = await web();
    const body = "GET /hidden HTTP/1.1\r\nhost: evil.test\r\n\r\n";
    const request = { url: new URL("http://a.test/"), method: "GET", headers: {}, body: Readable.from([body]) };
    await net.send({ hosts: ["a.test"] }, request);

    expect(requests).toMatchObject([{ url: "/", body }]);
  });

  test("that is answered early has the rest of its body read, and its connection closed", async () => {
    const closed = [];
    const server = await serve((request, response) => {
      closed.push(new Promise((resolve) => request.socket.on("close", resolve)));
      response.writeHead(413).end("Too much.");
    });
    const { net } = fakeNetwork({ hosts: ["a.test"], dns: { "a.test": [PUBLIC] }, ports: { 80: server } });
    const body = new PassThrough();
    body.write("The start.");
    const answer = await net.send(
      { hosts: ["a.test"] },
      { url: new URL("http://a.test/"), method: "POST", headers: {}, body },
    );

    expect(await text(answer.body)).toBe("Too much.");
    await Promise.all([...closed, once(body.end(Buffer.alloc(2 ** 20)), "end")]);
  });

  test("shares a connection with the one before it", async () => {
    const ports = [];
    const { fetch } = await web({ "/": (response) => response.end(String(ports.push(response.socket.remotePort))) });
    for (const _ of [1, 2]) await fetch("http://a.test/");

    expect(ports).toEqual([ports[0], ports[0]]);
  });

  test("with a header that cannot be sent counts as not sent", async () => {
    const { fetch } = await web();
    const headers = { "transfer-encoding": "chunked" };

    await expect(fetch("http://a.test/", { headers })).rejects.toMatchObject({ code: "network" });
  });
});

describe("a reply", () => {
  const MIB = Buffer.alloc(2 ** 20, "a");
  const TOO_MUCH = Buffer.concat([MIB, Buffer.from("a")]);
  const read = async (handler, init) => {
    const { fetch } = await web({ "/": handler });
    return (await fetch("http://a.test/", init)).text();
  };

  test("of exactly the limit is read", async () => {
    expect(await read(page(MIB))).toHaveLength(MIB.length);
  });

  test.each([
    ["a page", page(TOO_MUCH)],
    ["an event stream", page(TOO_MUCH, { "content-type": "text/event-stream" })],
    ["a body that never ends", (response) => response.write(TOO_MUCH)],
    ["a small body that unpacks", page(gzipSync(TOO_MUCH), { "content-encoding": "gzip" })],
  ])("is cut off past the limit: %s", async (_, handler) => {
    await expect(read(handler)).rejects.toMatchObject(noReply("larger than 1 MiB"));
  });

  test.each([
    ["gzip", gzipSync],
    ["deflate", deflateSync],
    ["br", brotliCompressSync],
    ["identity", String],
  ])("in %s is unpacked", async (encoding, pack) => {
    const handler = page(pack("Hello."), { "content-encoding": encoding });

    expect(await read(handler)).toBe("Hello.");
    expect(await read(handler, { method: "HEAD" })).toBe("");
  });

  test.each([
    ["never comes", (response) => response.destroy(), "No reply from a.test"],
    ["stops half way", (response) => response.write("Hel", () => response.destroy()), "broke off"],
    ["is not the gzip that it claims", page("Hello.", { "content-encoding": "gzip" }), "broke off"],
    [
      "switches protocols",
      (response) => response.writeHead(101, { connection: "upgrade", upgrade: "x" }).end(),
      "No reply",
    ],
    ["has no final status", (response) => response.socket.end("HTTP/1.1 099 Hm\r\n\r\n"), "status 99 "],
    ["has a status that HTTP does not", page("", {}, 999), "status 999"],
  ])("that %s is no reply", async (_, handler, why) => {
    await expect(read(handler)).rejects.toMatchObject(noReply(why));
  });
});

describe("the caller's signal", () => {
  test.each([
    ["headers", () => {}],
    ["the rest of the body", (response) => response.write("Hel")],
  ])("ends the wait for %s, and closes the connection", async (_, begin) => {
    const controller = new AbortController();
    const closed = [];
    const stall = (response) => {
      closed.push(once(response, "close"));
      begin(response);
      setImmediate(() => controller.abort(new Error("Out of time.")));
    };
    const { fetch } = await web({ "/": stall });

    await expect(fetch("http://a.test/", { signal: controller.signal })).rejects.toThrow("Out of time.");
    expect(await Promise.all(closed)).toHaveLength(1);
  });

  test("ends the wait for a name", async () => {
    const controller = new AbortController();
    const { fetch, resolved } = await web({}, { dns: { "a.test": never } });
    const fetching = fetch("http://a.test/", { signal: controller.signal });
    await expect.poll(() => resolved).toEqual(["a.test"]);
    controller.abort(new Error("Out of time."));

    await expect(fetching).rejects.toThrow("Out of time.");
  });
});
