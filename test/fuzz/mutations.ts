/** Ways to damage a valid YAML file. */
import fc from "fast-check";
import { expect } from "vitest";
import { parse, stringify } from "yaml";
import { IS_THOROUGH } from "../support/thorough.ts";

const INHERITED = ["__proto__", "constructor", "toString", "hasOwnProperty", "prototype", "length"];
const ODD_VALUES = [
  ...INHERITED,
  ...[null, true, false, 0, -1, 1.5, 1e21, 1e-9, 100_000, Infinity, NaN, [], {}, [[]], [null], [{}], { a: null }],
  ...["", " ", "\n", "\0", "\ud800", "é😀", "*", "(", "a/b", "..", "~/", "0", "1e999", "yes", "30", "0s", "http://"],
  ...[
    "${{",
    "${{ }}",
    "${{ x }}",
    "${{ steps }}",
    "${{ 1 / 0 }}",
    "${{ inputs.constructor }}",
    "${X}",
    "a".repeat(300),
  ],
];
const ODD_TEXT = [
  ..."\t\n :-#&*!|>'\"%@`,[]{}?\\\u00a0\u2028\ufeff“",
  "<<: ",
  "&a ",
  "*a",
  "!!binary ",
  "---\n",
  "${{",
];

const index = fc.noBias(fc.nat());
const pick = (items, n) => items[n % items.length];

/** Every [holder, key] in a value. */
const slotsOf = (value) =>
  typeof value === "object" && value !== null
    ? Object.keys(value).flatMap((key) => [[value, key], ...slotsOf(value[key])])
    : [];

const put = (holder, key, value) =>
  Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true });

function remove(holder, key) {
  if (Array.isArray(holder)) holder.splice(key, 1);
  else delete holder[key];
}

function rename(holder, key, name) {
  if (Array.isArray(holder)) return;
  put(holder, name, holder[key]);
  delete holder[key];
}

const CHANGES = [
  (holder, key) => remove(holder, key),
  (holder, key, n) => put(holder, key, structuredClone(pick(ODD_VALUES, n))),
  (holder, key, n) =>
    put(
      holder,
      key,
      pick(
        ODD_VALUES.filter((value) => typeof value === "string"),
        n,
      ),
    ),
  (holder, key) => put(holder, key, [holder[key]]),
  (holder, key, n) => rename(holder, key, pick(INHERITED, n)),
  (holder, key, n, slots) => rename(holder, key, pick(slots, n)[1]),
  (holder, key, n, slots) => put(holder, key, structuredClone(Reflect.get(...pick(slots, n)))),
];

function withOtherValues(text, changes) {
  const root = parse(text);
  for (const [change, at, n] of changes) {
    const slots = slotsOf(root);
    if (slots.length > 0) change(...pick(slots, at), n, slots);
  }
  return stringify(root);
}

function withTypos(text, typos) {
  return typos.reduce((all, [at, cut, put]) => all.slice(0, at) + put + all.slice(at + cut), text);
}

/** The text with a few of its keys and values changed, or a few of its characters. */
export function mutantsOf(text) {
  const few = (...parts) => fc.array(fc.tuple(...parts), { minLength: 1, maxLength: 2 });
  const changes = few(fc.noBias(fc.constantFrom(...CHANGES)), index, index);
  const typos = few(
    index.map((n) => n % text.length),
    fc.nat(3),
    fc.constantFrom("", ...ODD_TEXT),
  );
  return fc.oneof(
    { weight: 3, arbitrary: changes.map((all) => withOtherValues(text, all)) },
    { weight: 1, arbitrary: typos.map((all) => withTypos(text, all)) },
  );
}

/** The same cases each time. A thorough run has twenty times as many. */
export async function search(arbitrary, cases, test) {
  const builtIns = () =>
    [Object, Array, Function, String].flatMap((kind) => [kind, kind.prototype].map(Reflect.ownKeys));
  const before = builtIns();
  await fc.assert(
    fc.asyncProperty(arbitrary, async (input) => void (await test(input))),
    { seed: 1, numRuns: IS_THOROUGH ? cases * 20 : cases, endOnFailure: true },
  );
  expect(builtIns()).toEqual(before);
}

/** Every line must say where, and be in our words and not the engine's or zod's. */
export function expectRefusal(error) {
  if (error.code !== "config") throw error;
  for (const line of error.message.split("\n")) {
    expect(line).toMatch(/^[\w/-]+\.yaml:\d+:\d+: \S|^…and \d+ more\.$/);
    expect(line).not.toMatch(/undefined|\[object |Invalid (input|string|key)|is not a function|Cannot read|call stack/);
  }
}
