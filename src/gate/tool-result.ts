/** The way back from a tool: redact, cap, label. */
import { NewArtifact } from "../core/artifact.ts";
import type { Declaration } from "../core/declaration.ts";
import { messageOf } from "../core/errors.ts";
import type { ToolResult } from "../core/events.ts";
import { anyCovers } from "../core/fields.ts";
import { newHandle } from "../core/handle.ts";
import { asText, isDeeperThan, type Json, leavesOf, toJson } from "../core/json.ts";
import { capped } from "../core/printable.ts";
import { showSize } from "../core/size.ts";
import type { Redactor } from "../secrets/redactor.ts";
import { Carrying } from "./carrying.ts";
import { type KeepFile, WithFiles } from "./with-files.ts";

/** For a result's value, and again for all of its files. */
const MAX_RESULT_BYTES = 16 * 2 ** 20;
/** A longer result gets a handle, so that a model can be shown a part of it and read on. */
export const LONG_RESULT_BYTES = 1000;
const MAX_FILES = 100;
const MEDIA_TYPE = /^[\w.+-]{1,64}\/[\w.+-]{1,128}$/;
const MAX_ERROR_LENGTH = 4000;
export const MAX_DEPTH = 64;

/** The tool did not run, and the text is Cordon's own, so it adds no label. */
export function refused(at: string, message: string): ToolResult {
  return { type: "tool.result", at, outcome: { status: "refused", message }, labels: [] };
}

export function held(at: string): ToolResult {
  return { type: "tool.result", at, outcome: { status: "held", value: { held: true } }, labels: [] };
}

/** An error's text can quote anything that the tool saw, so no part of it is trusted. */
export function failed(at: string, error: unknown, { returns }: Declaration, redactor: Redactor): ToolResult {
  // Redaction comes first: a cut through a secret would leave a piece that matches nothing.
  const message = capped(redactor.text(messageOf(error)), MAX_ERROR_LENGTH);
  return { type: "tool.result", at, outcome: { status: "failed", message }, labels: [...returns] };
}

export function succeeded(at: string, raw: unknown, declaration: Declaration, redactor: Redactor): ToolResult {
  if (raw instanceof Carrying) {
    return { ...succeeded(at, raw.value, { ...declaration, returns: [] }, redactor), carries: raw.labels };
  }
  const { effect, returns, trusted } = declaration;
  const files: NewArtifact[] = [];
  const whole = recordable(raw instanceof WithFiles ? raw.build(keeper(files, redactor)) : raw);
  // A part of a result would pass for the whole. A call that has changed something must still not seem to have failed.
  const size = Buffer.byteLength(asText(whole));
  if (size > MAX_RESULT_BYTES) {
    const problem = `larger than ${showSize(MAX_RESULT_BYTES)}, and was not kept.`;
    return effect === "act" || effect === "stage"
      ? succeeded(at, `The call succeeded, but its result is ${problem}`, { ...declaration, trusted: [] }, redactor)
      : failed(at, `The result is ${problem} Ask for less.`, declaration, redactor);
  }
  const value = redactor.json(whole);
  const isSpared = trusted.length > 0 && leavesOf(value).every(({ path }) => anyCovers(trusted, path));
  return {
    type: "tool.result",
    at,
    outcome: { status: "ok", value },
    labels: returns.filter((label) => label !== "untrusted" || !isSpared),
    trusted: trusted.length > 0 ? trusted : undefined,
    files: files.length > 0 ? files : undefined,
    handle: size > LONG_RESULT_BYTES ? newHandle() : undefined,
  };
}

/** Adds each file to `files`, redacted, while there is room. */
function keeper(files: NewArtifact[], redactor: Redactor): KeepFile {
  let room = MAX_RESULT_BYTES;
  return (content, given) => {
    const type = MEDIA_TYPE.test(redactor.text(given)) ? given : "application/octet-stream";
    if (files.length >= MAX_FILES || content.length > room) {
      return `[${type} left out: a result has at most ${MAX_FILES} files, of ${showSize(MAX_RESULT_BYTES)} in all]`;
    }
    const file = new NewArtifact(redactor.bytes(content), type);
    files.push(file);
    room -= file.size;
    return file;
  };
}

/** The call has happened by now, so a result that cannot be kept must not make it look as if it had failed. */
function recordable(raw: unknown): Json {
  try {
    const value = toJson(raw);
    return isDeeperThan(value, MAX_DEPTH) ? JSON.stringify(value) : value;
  } catch {
    return "The call succeeded, but its result cannot be written as JSON.";
  }
}
