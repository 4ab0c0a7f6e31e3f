/** Whether a program's request may go to its model. What goes is written anew from what was checked. */
import type { z } from "zod";
import { attempt } from "../../core/errors.ts";
import { showPath } from "../../core/fields.ts";
import { isObject, type JsonObject, type Path, toJson } from "../../core/json.ts";
import { quoted, shorten } from "../../core/printable.ts";
import { showSize } from "../../core/size.ts";
import { MAX_DEPTH } from "../../gate/tool-result.ts";
import type { Outgoing } from "../../net/net.ts";
import type { Wire } from "./wires/wire.ts";

const MAX_REQUEST_BYTES = 16 * 2 ** 20;
/** The check makes a complaint about each value that is wrong, and those take memory. */
const MAX_VALUES = 200_000;

/** Throws the reason, for the program and for whoever called it. */
export async function admit(request: Outgoing, wire: Wire, drop: readonly string[]): Promise<JsonObject> {
  const [asked, served] = [`${request.method} ${request.url.pathname}`, `POST /v1/${wire.route}`];
  if (asked !== served) throw new Error(`${asked} is not served. A coder may use only ${served}.`);
  const text = await read(request.body as AsyncIterable<Buffer> | null);
  const given: unknown = attempt(() => JSON.parse(text));
  if (!isObject(given)) throw new Error("A request to the model must be a JSON object, and not compressed.");
  if (sizeOf(given, MAX_DEPTH) > MAX_VALUES) throw new Error("A request to the model has too many parts or levels.");

  const kept = Object.fromEntries(Object.entries(given).filter(([field]) => !drop.includes(field)));
  const { data, error } = wire.request.safeParse(kept, { reportInput: true });
  if (!error) return toJson(data) as JsonObject;
  throw new Error(`A request to the model was refused: ${explain(error.issues[0] as z.core.$ZodIssue, [])}`);
}

/** What is too long is still read to its end, or the refusal could not be sent. */
async function read(body: AsyncIterable<Buffer> | null): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size <= MAX_REQUEST_BYTES) chunks.push(chunk);
  }
  if (size > MAX_REQUEST_BYTES)
    throw new Error(`A request to the model may be at most ${showSize(MAX_REQUEST_BYTES)}.`);
  return Buffer.concat(chunks).toString();
}

function sizeOf(value: unknown, depth: number): number {
  if (typeof value !== "object" || value === null) return 1;
  return depth === 0 ? Infinity : Object.values(value).reduce((sum, child) => sum + sizeOf(child, depth - 1), 1);
}

function explain(issue: z.core.$ZodIssue, above: Path): string {
  const path = [...above, ...issue.path] as Path;
  if (issue.code === "unrecognized_keys") {
    const advice = path.length === 0 ? " If the program can do without it, list it in the coder's `drop`." : "";
    return `${showPath([...path, issue.keys[0] as string])} is not among the fields that a coder may send.${advice}`;
  }
  if (issue.code === "invalid_union") {
    // Of the forms that a value may take, the one that it came closest to says most.
    const closest = issue.errors.flat().find((each) => each.path.length > 0 || each.code === "unrecognized_keys");
    if (closest) return explain(closest, path);
  }
  const tag = issue.code === "invalid_union" ? issue.discriminator : undefined;
  const value = tag && isObject(issue.input) ? issue.input[tag] : issue.input;
  return `${showPath(path)} ${value === undefined ? "is missing" : `may not be ${shorten(quoted(value), 80)}`}.`;
}
