// No address here is ever dialled: the resolver and the dialler are both made up.
import { describe, expect, test } from "vitest";
import { fakeNetwork, PUBLIC, page, site } from "./support/network.ts";

/** Whether a fetch gets as far as the dialler, when `answers` is what its name resolves to. */
async function isDialled(entry, url, answers = [PUBLIC]) {
  const { fetch, dialled } = fakeNetwork({ hosts: [entry], dns: new Proxy({}, { get: () => answers }) });
  await expect(fetch(url)).rejects.toMatchObject({ code: "network" });
  return dialled.length > 0;
}

const CLASSES = {
  public: [PUBLIC, "172.32.0.1", "100.128.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"],
  private: [
    ...["127.0.0.1", "127.9.9.9", "10.0.0.1", "172.16.0.1", "172.31.255.255", "192.168.1.1", "100.64.0.1"],
    ...["::1", "fd12::1", "::ffff:127.0.0.1", "::ffff:a00:1", "64:ff9b::a00:1"],
  ],
  special: [
    ...["169.254.169.254", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "100.100.100.200", "168.63.129.16"],
    ...["fd00:ec2::254", "FD00:EC2:0:0:0:0:0:0254", "fd00:ec2::254%eth0", "fd20:ce::254", "192.0.0.192"],
    ...["0.0.0.0", "0.1.2.3", "224.0.0.1", "255.255.255.255", "240.0.0.1", "198.18.0.1", "203.0.113.1"],
    ...["::", "::7f00:1", "fe80::1%eth0", "fec0::1", "ff02::1", "2002:7f00:1::", "2001::1", "64:ff9b:1::1", "nonsense"],
    ...["::1.0.0.0", "::127.0.0.1", "16777216", "010.0.0.1"],
  ],
};

test.each(Object.entries(CLASSES).flatMap(([kind, all]) => all.map((address) => [address, kind])))(
  "a name that resolves to %s is treated as %s",
  async (address, kind) => {
    const url = "http://site.test/";
    expect({
      byName: await isDialled("site.test", url, [address]),
      byPattern: await isDialled("*.test:80", url, [address]),
      byEndpoint: await isDialled("site.test:80", url, [address]),
    }).toEqual({ byName: kind === "public", byPattern: kind === "public", byEndpoint: kind !== "special" });
  },
);

test.each([
  ["site.test", "https://site.test/", true],
  ["SITE.test", "http://Site.Test./", true],
  ["site.test", "http://site.test:8080/", false],
  ["site.test:8080", "http://site.test:8080/", true],
  ["site.test:8080", "http://site.test/", false],
  ["site.test", "http://www.site.test/", false],
  ["site.test", "http://site.test.evil.test/", false],
  ["site.test", "http://evil.test\\@site.test/", false],
  ["site.test", "http://evil.test#@site.test/", false],
  ["site.test", "http://user:word@site.test/", false],
  ["site.test", "ftp://site.test/", false],
  ["site.test", "site.test", false],
  ["*.site.test", "http://a.b.site.test/", true],
  ["*.site.test", "http://site.test/", false],
  ["*.site.test", "http://evilsite.test/", false],
  ["*.Bücher.test", "http://www.xn--bcher-kva.test/", true],
  ["*.xn--a.test", "http://evil.test/", false],
  ["*.site.123", "http://evil.test/", false],
  ["*.site.test", "http://.site.test/", false],
  ["*.site.test:8080", "http://*.site.test:8080/", false],
  ["xn--a.test:8080", "http://.:8080/", false],
  ["site.test", "http://site.test:0/", false],
  ["site.test:0", "http://site.test/", false],
  ["*", "http://any.test/", true],
  ["*", "http://any.test:22/", false],
  ["10.0.0.1", "http://10.0.0.1/", true],
  ["10.0.0.1:8080", "http://10.0.0.1:8081/", false],
  ["[0:0::1]:8080", "http://[::1]:8080/", true],
  ["169.254.0.7:8080", "http://169.254.0.7:8080/", true],
])("with the entry %s, whether %s is dialled is %s", async (entry, url, expected) => {
  expect(await isDialled(entry, url)).toBe(expected);
});

test.each([
  ...[
    "2130706433",
    "0x7f000001",
    "0177.0.0.1",
    "0x7f.1",
    "127.1",
    "127.0.0.1.",
    "%31%32%37.0.0.1",
    "①②⑦。0。0。1",
    "0",
  ],
  ...["[::1]", "[::]", "[::ffff:127.0.0.1]", "[0:0:0:0:0:ffff:7f00:1]", "2852039166", "[::ffff:a9fe:a9fe]"],
])("the literal %s is not let through by *", async (host) => {
  expect(await isDialled("*", `http://${host}/`)).toBe(false);
});

test("localhost is reached only where it is named", async () => {
  expect(await isDialled("localhost", "http://localhost/", ["127.0.0.1"])).toBe(true);
  expect(await isDialled("*", "http://localhost/", ["127.0.0.1"])).toBe(false);
});

describe("DNS", () => {
  const hosts = ["site.test"];

  test("a name that is not listed is not even looked up", async () => {
    const { fetch, resolved } = fakeNetwork({ hosts });

    await expect(fetch("http://stolen-words.evil.test/")).rejects.toThrow("may be reached (only site.test)");
    expect(resolved).toEqual([]);
  });

  test("one private answer spoils the lot, and the error says how to allow it", async () => {
    const { fetch, dialled } = fakeNetwork({ hosts, dns: { "site.test": [PUBLIC, "10.0.0.1"] } });

    await expect(fetch("http://site.test/")).rejects.toThrow('list it as "site.test:80"');
    expect(dialled).toEqual([]);
  });

  test("a name that rebinds is dialled at the checked address, and checked again for the next connection", async () => {
    const answers = [[PUBLIC], ["127.0.0.1"]];
    const ports = { 80: await site({ "/": page("ok", { connection: "close" }) }) };
    const { fetch, dialled } = fakeNetwork({ hosts, ports, dns: { "site.test": () => answers.shift() } });

    expect(await (await fetch("http://site.test/")).text()).toBe("ok");
    await expect(fetch("http://site.test/")).rejects.toThrow("is a private address");
    expect(dialled).toEqual([`${PUBLIC}:80`]);
  });

  test("the next answer is tried when one is down", async () => {
    const dns = { "site.test": ["8.8.8.8", PUBLIC] };
    const { fetch, dialled } = fakeNetwork({ hosts, dns, down: ["8.8.8.8"], ports: { 80: await site() } });

    expect((await fetch("http://site.test/")).ok).toBe(true);
    expect(dialled).toEqual(["8.8.8.8:80", `${PUBLIC}:80`]);
  });

  test("an open connection to a private endpoint is not lent to a caller who may not make it", async () => {
    const [dns, ports] = [{ "site.test": ["10.0.0.1"] }, { 80: await site() }];
    const { net, fetch } = fakeNetwork({ hosts: ["site.test:80"], dns, ports });
    await Promise.all([fetch("http://site.test/"), fetch("http://site.test/")]);

    await expect(net.fetcher({ hosts: ["*"], maxBytes: 100 })("http://site.test/")).rejects.toThrow("private address");
  });
});
