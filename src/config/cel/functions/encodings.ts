import { hash } from "node:crypto";
import { attempt } from "../../../core/errors.ts";
import { linear, type Overload } from "../overload.ts";
import { toResult } from "../result.ts";
import { bytes, show } from "../values.ts";
import { slowly } from "./strings.ts";

export const ENCODINGS: readonly Overload[] = [
  linear("json.encode", ["any"], (meter, value) => JSON.stringify(toResult(value, meter)), 10),
  linear("json.decode", ["string"], (meter, text) => decode(slowly(meter, text, 3), "JSON", JSON.parse), 10),
  linear("json.valid", ["string"], (meter, text) => isJson(slowly(meter, text, 3)), 10),
  linear("url.encode", ["string"], (meter, text) => encodeURIComponent(slowly(meter, text).toWellFormed()), 10),
  linear("url.decode", ["string"], (meter, text) => decode(slowly(meter, text), "URL-encoded", decodeURIComponent), 10),
  linear("base64.encode", ["string"], (_, text) => Buffer.from(text).toString("base64"), 20),
  linear("base64.encode", ["bytes"], (_, data) => Buffer.from(data, "latin1").toString("base64"), 20),
  linear(
    "base64.decode",
    ["string"],
    (meter, text) =>
      decode(slowly(meter, text), "base64", () => {
        // Node would skip what it cannot read.
        const digits = text.replace(/\r?\n/g, "").replace(/==?$/, "");
        if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1) throw new SyntaxError();
        return bytes(Buffer.from(digits, "base64"));
      }),
    30,
  ),
  linear("sha256", ["string"], (_, text) => hash("sha256", text), 40),
];

function isJson(text: string): boolean {
  return attempt(() => [JSON.parse(text)]) !== undefined;
}

/** The engine's own message is dropped: it differs between versions of Node, and a replay must see the same error. */
function decode<T>(text: string, form: string, read: (text: string) => T): T {
  try {
    return read(text);
  } catch {
    throw new Error(`${show(text)} is not ${form}.`);
  }
}
