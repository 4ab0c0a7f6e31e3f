/** Host patterns and address classes, against the rules written out another way. Nothing is looked up or dialled. */
import { BlockList, isIP } from "node:net";
import fc from "fast-check";
import { expect, test } from "vitest";
import { hostPattern } from "../../src/config/values.ts";
import { classify } from "../../src/net/address.ts";
import { allowedClasses, overlap, targetOf } from "../../src/net/hosts.ts";
import { IS_THOROUGH } from "../support/thorough.ts";

const SEARCH = { seed: 1, numRuns: IS_THOROUGH ? 50_000 : 1000 };

const label = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom("a", "test") },
  fc.constantFrom(
    "A",
    "ａ",
    "ü",
    "xn--tda",
    "xn--a",
    "localhost",
    "10",
    "0",
    "0xa",
    "_",
    "-",
    "",
    "*",
    "%61",
    "\u3164",
  ),
);
const host = fc.oneof(
  { weight: 4, arbitrary: fc.array(label, { minLength: 1, maxLength: 3 }).map((labels) => labels.join(".")) },
  fc.constantFrom(
    "10.0.0.1",
    "167772161",
    "10.0.0.1.",
    "10.0.0.1..",
    "[fd00::1]",
    "[FD00:0::1]",
    "[::ffff:a00:1]",
    ".",
  ),
);
const port = fc.constantFrom("", "", ":80", ":080", ":443", ":8080", ":0");
const entry = fc
  .tuple(
    fc.oneof(
      host,
      host,
      fc.constant("*"),
      host.map((name) => `*.${name}`),
    ),
    port,
  )
  .map((parts) => parts.join(""))
  .filter((text) => hostPattern.safeParse(text).success);
const entries = fc.array(entry, { minLength: 1, maxLength: 8 });
const url = fc
  .tuple(fc.constantFrom("http://", "https://"), host, port)
  .map((parts) => URL.parse(parts.join("")))
  .filter(Boolean);

/** The manual's rule, by labels and with the URL parser alone. */
function allowedBy(entry, url) {
  const labelsOf = (name) => URL.parse(`http://${name}`)?.hostname.replace(/\.$/, "").split(".") ?? [];
  const [, name, given] = /^(.*?)(?::(\d+))?$/.exec(entry);
  const [wanted, asked] = [labelsOf(name), labelsOf(url.hostname)];
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  if (!(given ? [Number(given)] : [80, 443]).includes(port) || asked.includes("") || asked.includes("*")) return [];
  if (wanted[0] === "*") {
    const isUnder =
      asked.length >= wanted.length && wanted.slice(1).every((label, i, all) => asked.at(i - all.length) === label);
    return isUnder ? ["public"] : [];
  }
  if (wanted.join(".") !== asked.join(".")) return [];
  if (isIP(asked.join(".").replace(/[[\]]/g, ""))) return ["public", "private", "special"];
  return given || asked.join(".") === "localhost" ? ["public", "private"] : ["public"];
}

test("a list of hosts allows what one of its entries does, and no more", () => {
  const property = fc.property(entries, url, (entries, url) => {
    const expected = new Set(entries.flatMap((entry) => allowedBy(entry, url)));
    expect(new Set(allowedClasses(entries, targetOf(url)))).toEqual(expected);
  });
  fc.assert(property, SEARCH);
});

test("two lists that allow the same endpoint overlap", () => {
  const property = fc.property(entries, entries, url, (some, others, url) => {
    const isOnBoth = [some, others].every((list) => allowedClasses(list, targetOf(url)).length > 0);
    expect(overlap(some, others)).toBe(overlap(others, some));
    if (isOnBoth) expect(overlap(some, others)).toBe(true);
  });
  fc.assert(property, SEARCH);
});

function blockList(ranges) {
  const list = new BlockList();
  for (const [address, bits] of ranges.map((range) => range.split("/"))) {
    list.addSubnet(address, Number(bits), `ipv${isIP(address)}`);
  }
  return list;
}

const PRIVATE = ["10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];
const SPECIAL = [
  ...["0.0.0.0/8", "169.254.0.0/16", "192.0.0.0/24", "192.0.2.0/24", "198.18.0.0/15", "198.51.100.0/24"],
  ...["203.0.113.0/24", "224.0.0.0/3"],
];

test("an IPv4 address has the class of its range, also inside an IPv6 one", () => {
  const [isPrivate, isSpecial] = [blockList(PRIVATE), blockList(SPECIAL)];
  const nearARange = fc
    .tuple(fc.constantFrom(...PRIVATE, ...SPECIAL), fc.ipV4(), fc.nat(3))
    .map(([range, other, kept]) => [...range.split(".").slice(0, kept), ...other.split(".").slice(kept)].join("."));
  const property = fc.property(nearARange, (address) => {
    const kind = classify(address);
    if (isSpecial.check(address)) expect(kind).toBe("special");
    if (kind !== "special") expect(kind).toBe(isPrivate.check(address) ? "private" : "public");
    for (const prefix of ["::ffff:", "0:0:0:0:0:FFFF:", "64:ff9b::"]) expect(classify(prefix + address)).toBe(kind);
  });
  fc.assert(property, SEARCH);
});

test("an IPv6 address has one class however it is written, and is public only in the global range", () => {
  const mayBePublic = blockList(["2000::/3", "::ffff:0:0/96", "64:ff9b::/96"]);
  const isNotPublic = blockList(["2001::/23", "2001:db8::/32", "2002::/16"]);
  const address = fc.oneof(
    fc.ipV6(),
    fc
      .tuple(fc.constantFrom("", "2001", "2001:db8", "2002", "fd00", "fe80", "64:ff9b:1"), fc.ipV4())
      .map((parts) => parts.join("::")),
  );
  const property = fc.property(address, (text) => {
    const [kind, usual] = [classify(text), new URL(`http://[${text}]`).hostname.slice(1, -1)];
    for (const spelling of [usual, text.toUpperCase(), `${text}%eth0`]) expect(classify(spelling)).toBe(kind);
    if (kind === "public")
      expect([mayBePublic.check(usual, "ipv6"), isNotPublic.check(usual, "ipv6")]).toEqual([true, false]);
  });
  fc.assert(property, SEARCH);
});

test("what is not an address is special", () => {
  const text = fc.oneof(fc.ipV4Extended(), fc.string({ unit: fc.constantFrom(..."019af.:%x/ ", "::", "255") }));
  fc.assert(
    fc.property(text, (text) => isIP(text) !== 0 || classify(text) === "special"),
    SEARCH,
  );
});
