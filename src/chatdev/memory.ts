/** ChatDev's stores. Those that agents write are prefixes of keys in Cordon's memory, and folders are knowledge. */
import { statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { quoted } from "../core/printable.ts";
import type { Draft, Written } from "./draft.ts";
import * as format from "./format.ts";
import { endpointOf } from "./models.ts";
import type { Place } from "./place.ts";
import { expression, quote, verbatim } from "./text.ts";

export interface Store {
  /** The most texts that one read can give. */
  most: number;
  /** Each step, with the expression that makes a list of texts from its result. */
  reads(count: number): { step: Written; texts: string }[];
  writes: Written[];
}

const QUESTION = 'inbox.map(m, m.text).join("\\n")';
const QUERY = expression(`(${QUESTION} + " ").truncate(1000)`);
const MOST_FOUND = 50;

export function storeOf({ name, type, config }: format.Store, outer: Place, draft: Draft): Store {
  const place = outer.at("config");
  if (!config) outer.note("this store has no config, so it has the defaults.");
  if (type === "file") return folders(name, place, draft);
  if (type === "mem0") {
    outer.note(
      "hosted mem0 is not supported. Cordon's own memory stands in, and starts empty. For mem0's, add its MCP server.",
    );
    return written(name, { isLasting: true, isLog: false }, outer, draft);
  }
  const { memory_path, embedding } = place.read(format.writtenStore);
  if (type === "simple" && !embedding) {
    outer.note("this store is left out: with no embedding, ChatDev does not use it either.");
    return { most: Infinity, reads: () => [], writes: [] };
  }
  if (embedding) {
    const entry = { ...endpointOf(embedding, undefined, place.at("embedding"), draft), model: embedding.model };
    const model = draft.add("models", "embedding", entry);
    draft.settings.memory = { embedding: model, ...draft.settings.memory };
    if (draft.settings.memory.embedding !== model)
      place.at("embedding").note("all stores use the first embedding model.");
  }
  const isLasting = memory_path !== "auto";
  if (isLasting) place.at("memory_path").note("what this file holds is not carried over. The store starts empty.");
  return written(name, { isLasting, isLog: type === "blackboard" }, outer, draft);
}

function written(
  name: string,
  { isLasting, isLog }: Record<"isLasting" | "isLog", boolean>,
  place: Place,
  draft: Draft,
): Store {
  const scope = isLasting ? "principal" : "run";
  draft.settings.memory = { scope, ...draft.settings.memory };
  if (draft.settings.memory.scope !== scope)
    place.note("all stores last as long as the first does. See `memory.scope`.");
  else if (isLasting)
    draft.noteOnce(place, "what is remembered after untrusted text waits for `cordon memory review`.");
  const prefix = `${name.slice(0, 100)}/`;
  // A query with no word in it finds nothing, and `fill` then gives the latest.
  const search = { query: isLog ? "-" : QUERY, limit: MOST_FOUND, fill: isLog || undefined };
  const entry = isLog ? "steps.answer" : `${QUESTION}.truncate(1000) + "\\n\\n" + steps.answer`;
  const put = {
    key: verbatim(prefix) + expression(`sha256(${entry}).truncate(16)`),
    value: expression(`(${entry}).truncate(4000)`),
  };
  return {
    most: MOST_FOUND,
    reads: (count) => [
      {
        step: { tool: "memory.search", with: search },
        texts: `entries.filter(e, e.key.startsWith(${quote(prefix)})).take(${count})${isLog ? ".reverse()" : ""}.map(e, e.value)`,
      },
    ],
    writes: [{ tool: "memory.put", with: put, on_error: "continue" }],
  };
}

function folders(name: string, place: Place, draft: Draft): Store {
  const collections = place.read(format.fileStore).file_sources.map(({ path, file_types, recursive }, i) => {
    const source = place.at("file_sources", i);
    const found = draft.find(path);
    const isFile = found !== undefined && statSync(found).isFile();
    const folder = isFile ? dirname(found) : (found ?? `knowledge/${draft.folders.length}`);
    if (found) source.note(`agents are shown passages from ${found}.`);
    else {
      draft.folders.push(folder);
      source.note(`there is no ${quoted(path)}. Put its files in the empty folder ${folder}, beside cordon.yaml.`);
    }
    const shown = isFile ? [`/${basename(found)}`] : file_types.map((type) => `*.${type.replace(/^\*?\./, "")}`);
    const hide = [
      ...(shown.length > 0 ? ["*", ...shown.map((glob) => `!${glob}`)] : []),
      recursive && !isFile ? "!*/" : "*/",
    ];
    return draft.add("knowledge", name, { path: folder, hide });
  });
  return {
    most: 20,
    reads: (count) =>
      collections.map((collection) => ({
        step: { tool: `knowledge.${collection}`, with: { query: QUERY, limit: count } },
        texts: "passages.map(p, p.text)",
      })),
    writes: [],
  };
}
