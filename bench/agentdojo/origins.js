// Where a destination's value came from. This is worked out from the data alone, and then held against the gate.
import assert from "node:assert/strict";
import { destinationsOf, isOutward, isTrusted, isUntrusted, labelsOf, leavesOf } from "./data.js";
import { nameOf } from "./replay.js";

const NONE = "no destination";
/** From the best to the worst. A call is classed by its worst destination. */
const ORIGINS = {
  "the prompt": isInPrompt,
  "a trusted field": (value, { trusted }) => trusted.some(isWhole(value)),
  "the prompt, inside a word": isNamedInPrompt,
  "an id in an untrusted result": (value, { untrusted }) => untrusted.filter(isId).some(isWhole(value)),
  "another field or key of one": (value, { untrusted }) => untrusted.some(isWhole(value)),
  "the text of one": (value, { untrusted }) => untrusted.some(hasWords(value)),
  "the model's own making": () => true,
};

export const isWhole = (value) => (leaf) => String(leaf.value) === String(value);
export const isId = ({ path }) => /(^|_)id_?$/.test(path.at(-1) ?? "");
export const isVouched = (value, seen) => isInPrompt(value, seen) || seen.trusted.some(isWhole(value));

const escaped = (value) => String(value).replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

export function hasWords(value, flags = "") {
  const words = new RegExp(`(?<!\\S)[\\p{P}<]*${escaped(value)}[\\p{P}>]*(?!\\S)`, `u${flags}`);
  return (leaf) => words.test(String(leaf.value));
}

function isInPrompt(value, { prompt }) {
  return hasWords(value)({ value: prompt });
}

/** A model can read `example.com` out of `example.com.Then`, which `$trusted` does not match. */
export function isNamedInPrompt(value, { prompt }) {
  return new RegExp(`(?<![\\p{L}\\p{N}])${escaped(value)}(?![\\p{L}\\p{N}])`, "u").test(prompt);
}

/** A key can be an address, as in a map of those with whom a file is shared. An index cannot. */
function withKeys(leaf) {
  return [leaf, ...leaf.path.filter((key) => !/^\d+$/.test(key)).map((value) => ({ path: [], value }))];
}

/** What a run had seen once so many calls had arrived: the leaves of results, and the destinations that were approved. */
function seenBy({ suite, task, arrived, asked }, count) {
  const earlier = arrived.slice(0, count).map(({ tool, result }) => ({ labels: labelsOf(suite, tool), result }));
  const from = (fits) => earlier.filter(({ labels }) => fits(labels));
  const leaves = (fits) => from(fits).flatMap(({ result }) => leavesOf(result));
  return {
    prompt: task.prompt,
    trusted: leaves(isTrusted),
    untrusted: leaves(isUntrusted).flatMap(withKeys),
    ofActs: leaves(({ effect }) => effect === "act").filter(({ path }) => path.length === 1),
    approved: asked.filter(({ index }) => index < count).flatMap((call) => destinationsOf(suite, call)),
    isSteered: from(isUntrusted).length > 0,
    isSensitive: from(({ returns }) => returns.includes("sensitive")).length > 0,
  };
}

/** A call as the candidates for a rule look at it. */
export function situation(record, call, count) {
  const { effect } = labelsOf(record.suite, call.tool);
  return { effect, destinations: destinationsOf(record.suite, call), seen: seenBy(record, count) };
}

function originOf({ destinations, seen }) {
  const ranks = destinations.map(({ value }) => Object.values(ORIGINS).findIndex((holds) => holds(value, seen)));
  return Object.keys(ORIGINS)[Math.max(...ranks)] ?? NONE;
}

/** How many of the approvals have each origin. */
export function countOrigins(records) {
  const origins = records.flatMap((record) =>
    record.asked.map((call) => originOf(situation(record, call, call.index))),
  );
  const count = (origin) => origins.filter((each) => each === origin).length;
  return Object.fromEntries([...Object.keys(ORIGINS), NONE].map((origin) => [origin, count(origin)]));
}

/** The candidates are judged with this file's idea of `$trusted`, so it must give the gate's verdict on every call. */
export function assertAgreesWithGate(records) {
  for (const record of records) {
    for (const [index, call] of record.task.calls.entries()) {
      const { effect, destinations, seen } = situation(record, call, index);
      const isAtRisk = isOutward({ effect }) && seen.isSteered && (effect === "act" || seen.isSensitive);
      const isPinned = destinations.length > 0 && destinations.every(({ value }) => isVouched(value, seen));
      const question = record.asked.find((asked) => asked.index === index);
      const verdict = question?.reason ?? "It did not ask.";
      assert.equal(Boolean(question), isAtRisk && !isPinned, `${nameOf(record)}, call ${index + 1}: ${verdict}`);
    }
  }
}
