import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import formats from "ajv-formats";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { EXAMPLE } from "./support.ts";

const schema = JSON.parse(readFileSync(new URL("../../dist/cordon.schema.json", import.meta.url), "utf8"));
const isValid = formats(new Ajv({ allowUnionTypes: true })).compile(schema);

test.each([
  ["every kind of value", EXAMPLE],
  ["only a version", "version: 1"],
  ["a place for anchors", "{ version: 1, x-base: { a: 1 } }"],
  ["one item for a list", "{ version: 1, web: { hosts: example.com } }"],
])("the editor's schema accepts %s", (_, text) => {
  expect(isValid(parse(text)), JSON.stringify(isValid.errors)).toBe(true);
});

test.each([
  ["version: 1", "version: 2"],
  ["agents:", "agnets:"],
  ["provider: openai-compatible", "provider: opnai"],
  ["{ env: LOCAL_KEY }", "the-key-itself"],
  ["{ env: LOCAL_KEY }", "{ env: LOCAL_KEY, vault: local }"],
  ["*.wikipedia.org", "https://wikipedia.org/"],
  ["effect: act", "effect: write"],
  ["    action: allow\n", ""],
  ["turns: 50", "turns: 100001"],
  ["duration: 30m", "duration: soon"],
])("the editor's schema rejects %j changed to %j", (good, bad) => {
  expect(isValid(parse(EXAMPLE.replace(good, bad)))).toBe(false);
});

test("every key has a description, for editors and the reference", () => {
  const bare = (part, path) => {
    if (typeof part !== "object" || part === null) return [];
    const own = Object.entries(part.properties ?? {}).flatMap(([key, { description }]) =>
      description ? [] : `${path}/${key}`,
    );
    return [...own, ...Object.entries(part).flatMap(([key, inner]) => bare(inner, `${path}/${key}`))];
  };
  expect(bare(schema, "#")).toEqual([]);
});
