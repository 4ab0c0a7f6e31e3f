/** Secrets are kept from a coder's model, and from the coder, in text that is in the provider's own format. */
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { attempt } from "../../core/errors.ts";
import { isObject, type Json, type JsonObject } from "../../core/json.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import type { Piece, Wire } from "./wires/wire.ts";

const SEALED_FIELDS = /^(thought_signature|encrypted_content)$/;
const SEALED_TYPES = /^(thinking|thinking_delta|signature_delta|redacted_thinking|base64)$/;

export function redactedJson<T extends Json>(value: T, redactor: Redactor): T;
export function redactedJson(value: Json, redactor: Redactor): Json {
  if (typeof value === "string") return redactor.text(value);
  if (Array.isArray(value)) return value.map((item) => redactedJson(item, redactor));
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([name, child]) => [
    redactor.knownOnly(name),
    isSealed(child, name, value) ? redactor.knownOnly(child) : redactedJson(child, redactor),
  ]);
  return Object.fromEntries(entries);
}

/** Signed or encoded text, which is spoilt when something in it that only looks like a secret is changed. */
function isSealed(value: Json, field: string, { type }: JsonObject): value is string {
  if (typeof value !== "string") return false;
  if (SEALED_FIELDS.test(field) || (typeof type === "string" && SEALED_TYPES.test(type))) return true;
  return /^data:[\w.+/-]+;base64,/.test(value) && !/[^\w+/=]/.test(value.slice(value.indexOf(",") + 1));
}

/** For a whole reply: JSON, a stream of events, or an error in any form. */
export function redactedReply(text: string, wire: Wire, redactor: Redactor): string {
  const parse = (data: string): Json | undefined => attempt(() => JSON.parse(data));
  const write = (data: string, json: Json | undefined): string =>
    json === undefined ? redactor.text(data) : JSON.stringify(redactedJson(json, redactor));

  const events: (EventSourceMessage & { json?: Json })[] = [];
  createParser({ onEvent: (event) => events.push({ ...event, json: parse(event.data) }) }).feed(`${text}\n\n`);
  if (events.length === 0) return write(text, parse(text));
  gather(
    events.flatMap(({ json }) => (isObject(json) ? wire.pieces(json) : [])),
    redactor,
  );
  const lines = events.map(({ event, data, json }) => {
    const name = event ? `event: ${redactor.text(event)}\n` : "";
    return `${name}data: ${write(data, json).replaceAll("\n", "\ndata: ")}\n\n`;
  });
  return lines.join("");
}

/** Where a secret lies across the pieces of a text, the first piece takes them all. */
function gather(pieces: readonly Piece[], redactor: Redactor): void {
  const texts = new Map<string, { field: string; holders: JsonObject[] }>();
  for (const { of, holder, field } of pieces) {
    if (!isObject(holder) || typeof holder[field] !== "string") continue;
    const text = texts.get(`${of} ${field}`) ?? { field, holders: [] };
    text.holders.push(holder);
    texts.set(`${of} ${field}`, text);
  }
  for (const { field, holders } of texts.values()) {
    const whole = holders.map((holder) => holder[field]).join("");
    if (redactor.text(whole) === whole) continue;
    for (const [i, holder] of holders.entries()) holder[field] = i === 0 ? whole : "";
  }
}
