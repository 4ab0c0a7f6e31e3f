/** The cordon.yaml that an import is putting together. */
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { resolvePath } from "../config/load.ts";
import { RESERVED_FAMILIES } from "../tools/builtins.ts";
import { Values } from "../tools/mcp/import/values.ts";
import type { Note, Place } from "./place.ts";
import type { Surroundings } from "./source.ts";

/** A part of cordon.yaml. A key whose value is undefined is not written. */
export type Written = Record<string, unknown>;

type Section = "models" | "mcp" | "skills" | "knowledge" | "agents" | "workflows";

export const PACK = "chatdev";
export const MAIN = "main";

export class Draft {
  readonly around: Surroundings;
  /** The folder of the file that was named, which stands for ChatDev's library of workflows. */
  readonly library: string;
  readonly notes: Note[] = [];
  readonly sections: Record<Section, Written> = {
    models: {},
    mcp: {},
    skills: {},
    knowledge: {},
    agents: {},
    workflows: { [MAIN]: undefined },
  };
  readonly settings: { web?: Written; memory?: { scope?: string; embedding?: string } } = {};
  /** Empty folders to make beside it. */
  readonly folders: string[] = ["workspace"];
  /** The workflow that each subgraph's file has become. */
  readonly subgraphs = new Map<string, string>();
  usesPack = false;
  readonly #values: Values;
  readonly #said = new Set<string>();

  constructor(library: string, around: Surroundings) {
    this.library = library;
    this.around = around;
    this.#values = new Values(around.cwd, "");
  }

  /** Gives the entry's name: `wanted`, or the nearest that is valid and free. An equal entry is shared. */
  add(section: Section, wanted: string, entry: Written | string): string {
    const entries = this.sections[section];
    const same = Object.keys(entries).find((name) => isDeepStrictEqual(entries[name], entry));
    if (same && section !== "agents") return same;
    const words = wanted.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
    const base =
      /[a-z].*/.exec((words.match(/[a-z\d]+/g) ?? []).join("-"))?.[0].slice(0, 40) ?? section.replace(/s$/, "");
    const rivals = ["agents", "workflows"].includes(section)
      ? [this.sections.agents, this.sections.workflows]
      : [entries];
    for (let n = 1; ; n++) {
      const name = n === 1 ? base : `${base}-${n}`;
      if ([...RESERVED_FAMILIES, PACK].includes(name) || rivals.some((all) => name in all)) continue;
      entries[name] = entry;
      return name;
    }
  }

  fromPack(name: string): string {
    this.usesPack = true;
    return `${PACK}.${name}`;
  }

  /** For what is true of every place of its kind. */
  noteOnce(place: Place, message: string): void {
    if (!this.#said.has(message)) place.note(message);
    this.#said.add(message);
  }

  /** Lends the converter of keys to references, and notes what it has to say. */
  withValues<T>(place: Place, use: (values: Values) => T): T {
    const result = use(this.#values);
    for (const { path, message } of this.#values.notes.splice(0)) this.noteOnce(place.at(...path), message);
    return result;
  }

  /** ChatDev's paths start at its install root, which holds its library. */
  find(path: string, ...more: string[]): string | undefined {
    const roots = [this.library, ...more, dirname(this.library), resolve(this.around.cwd)];
    return roots.map((root) => resolvePath(root, path.replaceAll("\\", "/"))).find((found) => existsSync(found));
  }
}
