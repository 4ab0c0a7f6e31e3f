import { createHash } from "node:crypto";
import { readlinkSync } from "node:fs";
import { relative } from "node:path";
import type { Pins } from "../../../config/lock.ts";
import { CordonError } from "../../../core/errors.ts";
import { pacer } from "../../../core/pace.ts";
import { visible } from "../../../core/printable.ts";
import { Digests } from "./digests.ts";
import type { Survey } from "./survey.ts";

const MAX_CHANGES_SHOWN = 10;

/** A file's own digest, or one over the names and contents in a directory. */
export async function integrityOf(
  root: string,
  { entries }: Survey,
  digests: Digests = new Digests(),
): Promise<string> {
  if (entries[0]?.path === root) return `sha256-${(await digests.of(root)).toString("base64")}`;
  const [digest, pace] = [createHash("sha256"), pacer()];
  for (const { path, isLink } of entries.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    await pace();
    const content = isLink ? `link ${readlinkSync(path)}` : (await digests.of(path)).toString("hex");
    digest.update(`${relative(root, path)}\0${content}\0`);
  }
  return `sha256-${digest.digest("base64")}`;
}

/** A line for each piece of code that is new, gone or different. */
export function describePins(before: Pins, now: Pins): string[] {
  const [old, fresh] = [new Map(Object.entries(before)), new Map(Object.entries(now))];
  const show = ({ version, integrity }: Pins[string]): string => `${version ?? ""} ${integrity.slice(0, 19)}…`.trim();
  return [...new Set([...fresh.keys(), ...old.keys()])].flatMap((path) => {
    const [was, is] = [old.get(path), fresh.get(path)];
    if (was && is) return was.integrity === is.integrity ? [] : [`~ code ${path} ${show(was)} → ${show(is)}`];
    return is ? [`+ code ${path} ${show(is)}`] : [`- code ${path}`];
  });
}

export function requireLocked(locked: Pins | undefined, now: Pins): void {
  if (!locked) throw new CordonError("config", "its code is not locked. Run `cordon lock`.");
  const changes = describePins(locked, now).map((line) => `  ${visible(line)}`);
  if (changes.length === 0) return;
  const more = changes.length > MAX_CHANGES_SHOWN ? [`  …and ${changes.length - MAX_CHANGES_SHOWN} more.`] : [];
  const headline = "its code has changed since it was locked. If this is right, run `cordon lock`.";
  throw new CordonError("config", [headline, ...changes.slice(0, MAX_CHANGES_SHOWN), ...more].join("\n"));
}
