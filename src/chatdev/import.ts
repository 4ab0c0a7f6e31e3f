/** From a ChatDev workflow to a folder with a cordon.yaml. Nothing is written unless all of it converts. */
import { existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as yaml from "yaml";
import { parseWith } from "../config/document.ts";
import { displayPath } from "../config/load.ts";
import { configSchema } from "../config/schema.ts";
import { yamlDocument } from "../config/yaml.ts";
import { CordonError } from "../core/errors.ts";
import { vendorBuiltin } from "../runtime/packs/vendor.ts";
import { replaceFile } from "../runtime/replace-file.ts";
import { Draft, MAIN, PACK, type Written } from "./draft.ts";
import * as format from "./format.ts";
import { MAX_NESTING, workflowOf } from "./graph.ts";
import type { Note } from "./place.ts";
import { readSource, type Surroundings } from "./source.ts";

export interface Imported {
  /** The cordon.yaml. */
  path: string;
  /** What was repaired, made stricter or left out, in the order of the files. */
  notes: Note[];
}

/** A team makes far more calls than one agent does. What it may spend stays at the default. */
const LIMITS = { turns: 2000, tool_calls: 10_000, tokens: 50_000_000, approvals: 1000, duration: "12h", repeats: 50 };
const WIDTH = 120;

export async function importChatDev(
  file: string,
  out: string,
  around: Surroundings,
  mayReplace = false,
): Promise<Imported> {
  const [from, directory] = [resolve(around.cwd, file), resolve(around.cwd, out)];
  const path = join(directory, "cordon.yaml");
  if (existsSync(path) && !mayReplace) {
    throw new CordonError("usage", `${displayPath(path, around.cwd)} exists. Choose another --out, or add --force.`);
  }
  const draft = new Draft(dirname(from), around);
  const source = readSource(from, {}, around, draft.notes);
  source.root.read(format.file);
  draft.sections.workflows[MAIN] = workflowOf(source.root.at("graph"), { source, within: [] }, draft);
  source.root
    .at("graph")
    .note("a run ends at its `limits`, such as $5 of models' time. Its files are staged until you apply them.");
  parseWith(configSchema, yamlDocument("the result", show(configOf(draft), from)));

  for (const folder of draft.folders) mkdirSync(join(directory, folder), { recursive: true });
  const packs = draft.usesPack ? { [PACK]: await vendorBuiltin(directory, PACK) } : undefined;
  replaceFile(path, show(configOf(draft, packs), from));
  const notes = [...new Map(draft.notes.map((note) => [JSON.stringify(note), note])).values()];
  return { path, notes: notes.sort((a, b) => a.where.localeCompare(b.where, "en", { numeric: true })) };
}

function configOf({ sections, settings }: Draft, packs?: Written): Written {
  const { models, ...others } = Object.fromEntries(
    Object.entries(sections).filter(([, all]) => Object.keys(all).length > 0),
  );
  // One level more for a function of the pack, and one for what that calls.
  const depth = Math.min(Object.keys(sections.workflows).length - 1, MAX_NESTING) + 2;
  const limits = { ...LIMITS, depth: depth > 3 ? depth : undefined };
  return { version: 1, models, workspace: { path: "workspace" }, limits, ...settings, packs, ...others };
}

/** What fits on a line goes on one, as in the manual. */
function show(config: Written, from: string): string {
  const document = new yaml.Document(config, { aliasDuplicateObjects: false });
  document.commentBefore = ` Imported from ChatDev's ${JSON.stringify(basename(from))}. Run it: cordon run ${MAIN} -i task=TEXT`;
  yaml.visit(document, {
    Collection(_key, node, ancestors) {
      const json = JSON.stringify(node);
const depth = ancestors.filter(yaml.isCollection).length;
      node.flow = depth > 1 && json.length + 2 * depth < WIDTH - 10 && !json.includes("\\");
    },
    Pair(key, pair, ancestors) {
      if (yaml.isNode(pair.key) && ancestors.length === 2 && key !== 0) pair.key.spaceBefore = true;
    },
  });
  return document.toString({ lineWidth: 0, blockQuote: "literal" });
}
