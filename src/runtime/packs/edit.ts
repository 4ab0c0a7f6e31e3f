/** One entry of `packs` in the text of cordon.yaml. Every other line stays as it is. */
import * as yaml from "yaml";
import type { PackEntryInput } from "../../config/packs/entry.ts";
import { passageOf } from "../../config/passage.ts";
import { yamlDocument } from "../../config/yaml.ts";
import { attempt, CordonError } from "../../core/errors.ts";
import { canonical, type JsonObject } from "../../core/json.ts";

/** A key that is given as undefined is removed. With no `keys`, the whole entry is. */
export function withEntry(file: string, name: string, keys: Partial<PackEntryInput> | undefined): string {
  const next = attempt(() => (keys ? changed(file, name, keys) : removed(file, name)));
  if (next !== undefined && attempt(() => restOf(next, name)) === restOf(file, name)) return next;
  throw new CordonError("config", `packs.${name} shares an anchor with more of the file. Write it out, and try again.`);
}

function changed(file: string, name: string, keys: Partial<PackEntryInput>): string {
  const passage = passageOf(file, name, "packs");
  const entry: yaml.Document = yaml.parseDocument(passage.text);
  for (const [key, value] of Object.entries(keys)) {
    const old = entry.get(key, true);
    if (value === undefined) {
      if (old) entry.delete(key);
    } else if (Array.isArray(value) && yaml.isSeq(old)) {
      for (const item of value.filter((item) => !old.toJSON().includes(item))) old.add(item);
    } else entry.set(key, Array.isArray(value) ? entry.createNode(value, { flow: true }) : value);
  }
  return passage.replaced(entry.toString({ lineWidth: 0, flowCollectionPadding: false, verifyAliasOrder: false }));
}

function removed(file: string, name: string): string {
  const { line, replaced } = passageOf(file, name, "packs");
  // What is left is the line of its key, and an empty one.
  return replaced("")
    .split("\n")
    .toSpliced(line - 1, 2)
    .join("\n");
}

function restOf(file: string, name: string): string {
  const { packs, ...rest } = yamlDocument("cordon.yaml", file).value as JsonObject;
  return canonical([rest, Object.entries(packs ?? {}).filter(([other]) => other !== name)]);
}
