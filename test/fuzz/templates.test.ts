/** Any text is a template that gives JSON, or fails with an error of ours. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { expression, quote, verbatim } from "../../src/chatdev/text.ts";
import { OVERLOADS } from "../../src/config/cel/functions.ts";
import { splitTemplate } from "../../src/config/expression.ts";
import { Templates } from "../../src/workflow/templates.ts";
import { search } from "./mutations.ts";

const VALUES = '{"x": {"a": [1, 2.5, null], "__proto__": {"b": "c"}}, "now": "2030-01-31T09:00:00Z"}';
const TOKENS = [
  ..."{}()[]\"'\\.,:?!-+ \nrbx1é😀",
  "${{",
  "}}",
  "//",
  '"""',
  "in",
  "has",
  "map",
  "&&",
  "0x",
  "1e",
  "\\u",
];
const soup = fc.array(fc.constantFrom(...TOKENS), { maxLength: 12 }).map((tokens) => tokens.join(""));

const SAMPLES = {
  bool: ["true", "false"],
  int: ["0", "1", "-1", "3", "100", "9007199254740991", "-9007199254740991"],
  number: ["0", "2", "-0.0", "1.5", "1e308", "5e-324", "1e21"],
  string: ["", "a", "😀", "%", "%.99f%s", "%Y%", "(", "(a)|b", "\\1", "1e999", "[1e999]", "__proto__", "UTC", "1h"].map(
    quote,
  ),
  list: ["[]", "x.a", "[x, x]", '["b", "a"]', "[[1], [[2]]]", "[1e308, 1e308]", "[now, b'a']"],
  map: ["{}", "x", '{"constructor": 1, 2: now}'],
  bytes: ["b''", "b'\\xff'"],
  timestamp: ["now", "timestamp('0001-01-01')", "timestamp('9999-12-31')"],
  duration: ["duration('1h')", "duration('-1ms')"],
};
const sample = (type) => fc.constantFrom(...(SAMPLES[type] ?? [...Object.values(SAMPLES).flat(), "null", "int"]));

function written(name, [first, ...rest]) {
  if (name.startsWith(".")) return `(${first})${name}(${rest})`;
  if (/^[a-z]/.test(name)) return `${name}(${[first, ...rest]})`;
  if (name === "_[_]") return `(${first})[${rest}]`;
  const operator = name.replace(/[_@]/g, "");
  return rest.length > 0 ? `(${first}) ${operator} (${rest})` : `${operator}(${first})`;
}

/** Of every function, with awkward arguments of the types that it takes. */
const call = fc
  .noBias(fc.constantFrom(...OVERLOADS))
  .chain(({ name, parameters }) => fc.tuple(...parameters.map(sample)).map((args) => written(name, args)));

function expectJsonOrRefusal(template) {
  const values = JSON.parse(VALUES);
  let result;
  try {
    result = new Templates().value(template, values);
  } catch (error) {
    expect((error.cause ?? error).name, error.message).toBe("Error");
    return;
  }
  expect(JSON.parse(JSON.stringify(result))).toEqual(result);
  expect(JSON.stringify(values)).toBe(JSON.stringify(JSON.parse(VALUES)));
}

test("a function, given awkward arguments", () => search(call.map(expression), 300, expectJsonOrRefusal));

test("an expression of stray tokens", () => search(soup.map(expression), 400, expectJsonOrRefusal));

test("a template's pieces come to its text, unless it is never closed", () =>
  search(soup, 400, (text) => {
    let pieces;
    try {
      pieces = splitTemplate(text);
    } catch ({ message }) {
      return expect(message).toContain("never closed");
    }
    expect(pieces.map((piece, i) => (i % 2 ? `\${{${piece}}}` : piece)).join("")).toBe(text);
  }));

test("text that the importer quotes or escapes comes back as it was", () =>
  search(fc.oneof(soup, fc.string({ unit: "binary" })), 400, (text) => {
    const templates = new Templates();
    expect([verbatim(text), expression(quote(text))].map((each) => templates.value(each, {}))).toEqual([text, text]);
  }));
