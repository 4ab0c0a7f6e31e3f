/** From a ChatDev workflow to a folder with a cordon.yaml. Nothing is written unless all of it converts. */
import { existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as yaml from "yaml";
import { objectDocument, parseWith } from "../config/document.ts";
import { schemaCompiler } from "../config/json-schema.ts";
import { displayPath } from "../config/load.ts";
import { type Config, configSchema } from "../config/schema.ts";
import { MIB } from "../config/text-file.ts";
import { yamlDocument } from "../config/yaml.ts";
import { CordonError, messageOf } from "../core/errors.ts";
import { showPath } from "../core/fields.ts";
import { vendorBuiltin } from "../runtime/packs/vendor.ts";
import { replaceFile } from "../runtime/replace-file.ts";
import { surveyOf } from "../workflow/check/check.ts";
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
/** What a cordon.yaml may come to, less room for the entry of the pack. */
const MAX_BYTES = MIB - 2048;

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
  const fault = await whyUnloadable(show(configOf(draft), from));
  if (fault) source.root.at("graph").fail(`Cordon could not load what this graph becomes: ${fault}`);

  for (const folder of draft.folders) mkdirSync(join(directory, folder), { recursive: true });
  const packs = draft.usesPack ? { [PACK]: await vendorBuiltin(directory, PACK) } : undefined;
  replaceFile(path, show(configOf(draft, packs), from));
  const notes = [...new Map(draft.notes.map((note) => [JSON.stringify(note), note])).values()];
  return { path, notes: notes.sort((a, b) => a.where.localeCompare(b.where, "en", { numeric: true })) };
}

/** ChatDev has none of Cordon's bounds on the size of a file, a graph or an expression. */
async function whyUnloadable(text: string): Promise<string | undefined> {
  if (Buffer.byteLength(text) > MAX_BYTES) return "it is larger than 1 MiB. Split it, or shorten its texts.";
  let config: Config;
  try {
    config = parseWith(configSchema, objectDocument("", yamlDocument("", text).value)) as Config;
  } catch (error) {
    return messageOf(error).replace(/^[:\d]+ |\n.*/gs, "");
  }
  const { agents, workflows } = config;
  const world = { agents, workflows, tools: new Map(), compile: await schemaCompiler(), isUnlocked: () => true };
  // References are left aside, since the pack is not there yet.
  const found = surveyOf(Object.keys(workflows), world).findings.all.find(({ kind }) => kind === "syntax");
  return found && `in ${showPath(found.path)}, ${found.message}`;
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
