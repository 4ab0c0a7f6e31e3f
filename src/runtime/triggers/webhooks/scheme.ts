/** A way of signing webhooks. Each is an HMAC-SHA256 over a prefix and the body. */
import type { Arrival } from "../../../core/delivery.ts";
import { attempt, CordonError } from "../../../core/errors.ts";
import { isDeeperThan, type Json, type JsonObject } from "../../../core/json.ts";

export interface Hook {
  headers: Headers;
  body: Buffer;
}

export interface Scheme {
  encoding: "hex" | "base64";
  keyOf?(secret: string): Buffer;
  /** What the headers claim. Any one signature will do. `time` is in seconds, and absent if the scheme signs none. */
  proof(headers: Headers): { signatures: string[]; prefix: string; time?: string };
  /** For a request that has been verified. A delivery's key is made only of what was signed. */
  read(hook: Hook): Message;
}

export interface Message {
  /** Absent when the sender is only trying the address out. */
  arrival?: Arrival;
  /** In place of the usual acknowledgement. Null is for an empty one. */
  reply?: JsonObject | null;
}

/** This leaves room for what a request wraps around it. */
const MAX_DEPTH = 48;

/** What follows `mark` in each of these that starts with it. */
export function marked(mark: string, values: readonly (string | null)[]): string[] {
  return values.flatMap((value) => (value?.startsWith(mark) ? value.slice(mark.length) : []));
}

export function jsonIn(body: Buffer | string): Json {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const value = attempt(() => JSON.parse(typeof body === "string" ? body : decoder.decode(body)));
  if (value === undefined) throw new CordonError("usage", "The payload must be JSON, in UTF-8.");
  return shallow(value);
}

export function shallow(payload: Json): Json {
  if (!isDeeperThan(payload, MAX_DEPTH)) return payload;
  throw new CordonError("usage", `The payload may be nested ${MAX_DEPTH} levels deep at most.`);
}

/** JSON, or a form that may hold JSON as its `payload`. No signature covers the content type, so the bytes say which. */
export function jsonOrFormIn(body: Buffer): Json {
  if (!/^\w+=/.test(body.toString("latin1", 0, 64))) return jsonIn(body);
  const form = Object.fromEntries(new URLSearchParams(body.toString()));
  return form.payload === undefined ? form : jsonIn(form.payload);
}
