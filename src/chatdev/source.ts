/** Reads a ChatDev file: drops what its editor leaves blank, and fills in `${NAME}`. A key is never filled in. */
import type { Document } from "../config/document.ts";
import { displayPath } from "../config/load.ts";
import { namesCredential } from "../config/mcp.ts";
import { readTextFile } from "../config/text-file.ts";
import { yamlDocument } from "../config/yaml.ts";
import { asText, isObject, type Json, type JsonObject, type Path } from "../core/json.ts";
import type { Environment } from "../runtime/environment.ts";
import { patternFinder } from "../secrets/patterns.ts";
import { Values } from "../tools/mcp/import/values.ts";
import { type Note, Place } from "./place.ts";

export interface Surroundings {
  cwd: string;
  env: Environment;
  /** From `--var`. They win over the file's own. */
  overrides: Readonly<Record<string, string>>;
}

export interface Source {
  path: string;
  root: Place;
  /** Its variables, over those of the file that names it. */
  vars: JsonObject;
}

const PLACEHOLDER = /\$\{(\w+)\}/g;
const ONLY_PLACEHOLDER = /^\$\{(\w+)\}$/;
const MAX_FILLED = 4 * 1024 * 1024;
const ALSO_A_KEY = /(_PWD?|DSN|WEBHOOK\w*|KEYS|KEY_ID|TOKENS|SECRETS|PASSWORDS)$/i;
const SURELY_A_KEY = /API_?KEY|SECRET$|PASSWORD/i;
/** The editor leaves these as mappings of blanks when they are not in use. */
const OPTIONAL_PARTS = ["condition", "process", "dynamic", "thinking", "embedding", "tooling"];

const isForServer = (path: Path): boolean => path.some((key) => key === "api_key" || key === "tooling");
const isHollow = (value: Json): boolean => isObject(value) && Object.values(value).every(isHollow);

export function readSource(path: string, inherited: JsonObject, around: Surroundings, notes: Note[]): Source {
  const text = readTextFile(path);
  const document = yamlDocument(displayPath(path, around.cwd), text);
  const given = asSpelled(document.value as Json, [], document, text.split("\n"));
  const top = new Place(document, notes);
  if (!isObject(given) || !isObject(given.graph)) return top.fail("this is not a ChatDev workflow: it has no `graph`.");
  const vars = { ...inherited, ...(isObject(given.vars) && given.vars) };
  const value = { ...given, graph: new Filler(top, vars, around).fill(given.graph, ["graph"]) };
  return { path, vars, root: new Place({ ...document, value }, notes) };
}

/** Keeps a number such as 1.10 or 007 as it is written, since it may be meant as text. */
function asSpelled(value: Json, path: Path, document: Document, lines: readonly string[]): Json {
  const inner = (item: Json, key: Path[number]): Json => asSpelled(item, [...path, key], document, lines);
  if (Array.isArray(value)) return value.map(inner);
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item, key)]));
  if (typeof value !== "number") return value;
  const [line = 0, column = 0] = document.where(path).split(":").slice(-2).map(Number);
  const [written] = /^[-+.\w]+/.exec(lines[line - 1]?.slice(column - 1) ?? "") ?? [];
  return written !== undefined && Number(written) === value ? written : value;
}

class Filler {
  readonly #top: Place;
  readonly #vars: JsonObject;
  readonly #around: Surroundings;
  readonly #findKeys = patternFinder();
  readonly #values = new Values("", "");
  readonly #noted = new Set<string>();
  #filled = 0;

  constructor(top: Place, vars: JsonObject, around: Surroundings) {
    this.#top = top;
    this.#vars = vars;
    this.#around = around;
  }

  /** `within` is the variables that are being filled in already. */
  fill(value: Json, path: Path, within: readonly string[] = []): Json {
    const isGiven = (item: Json): boolean => item !== null && item !== "";
    if (Array.isArray(value)) return value.map((item, i) => this.fill(item, [...path, i], within)).filter(isGiven);
    if (isObject(value)) {
      const entries = Object.entries(value).map(
        ([key, item]) => [key, this.fill(item, [...path, key], within)] as const,
      );
      return Object.fromEntries(
        entries.filter(([key, item]) => isGiven(item) && !(OPTIONAL_PARTS.includes(key) && isHollow(item))),
      );
    }
    if (typeof value !== "string") return value;
    const [, only] = ONLY_PLACEHOLDER.exec(value) ?? [];
    if (only) return this.#valueOf(only, path, within);
    return value.replace(PLACEHOLDER, (_, name: string) => asText(this.#valueOf(name, path, within) ?? ""));
  }

  #valueOf(name: string, path: Path, within: readonly string[]): Json {
    const { overrides, env } = this.#around;
    const place = this.#top.at(...path);
    if (within.includes(name)) place.fail(`the variable ${name} is defined by way of itself.`);
    const own = [overrides, this.#vars].find((all) => Object.hasOwn(all, name))?.[name];
    const value = own ?? (Object.hasOwn(env, name) ? env[name] : own);
    this.#filled += asText(value ?? "").length + 100;
    if (this.#filled > MAX_FILLED) place.fail("the variables come to more than 4 MiB when they are filled in.");

    const isAlias = typeof own === "string" && ONLY_PLACEHOLDER.test(own);
    if (!isAlias && this.#isKey(name, asText(value ?? ""), path, own !== undefined)) return this.#withheld(name, path);
    if (value === undefined) place.fail(`the variable ${name} is not set. Export it, or add --var ${name}=VALUE.`);
    if (own === undefined) this.#noteOnce(name, path, `${name} was read from the environment, and is written out.`);
    return own === undefined ? (value as string) : this.fill(own, path, [...within, name]);
  }

  /** The file chooses what is read from the environment, so there a doubt is enough. Its own END_TOKEN is just a word. */
  #isKey(name: string, text: string, path: Path, isOwn: boolean): boolean {
    const field = String(path.at(-1));
    if (this.#findKeys(text).length > 0 || namesCredential(field)) return true;
    const isNamed = namesCredential(name) || (ALSO_A_KEY.test(name) && !/^\d*$/.test(text));
    if (isOwn) return isNamed && (isForServer(path) || SURELY_A_KEY.test(name) || this.#values.mayHoldKey(text));
    // A gateway's address often has an account's id in it.
    return isNamed || (!(field === "base_url" && /(^|_)(BASE|ENDPOINT)/i.test(name)) && this.#values.mayHoldKey(text));
  }

  #withheld(name: string, path: Path): string {
    if (path.at(-1) === "base_url") {
      this.#top.at(...path).fail(`${name} may hold a key, so it is not written out. Put the address itself here.`);
    }
    const message = isForServer(path)
      ? `${name} is a key, so it is not written out. Have it in the environment when you run this.`
      : `${name} may be a key, so it is not filled in here. If it is not, write it in. If it is, see \`credentials\`.`;
    this.#noteOnce(message, path, message);
    return `\${${name}}`;
  }

  #noteOnce(subject: string, path: Path, message: string): void {
    if (!this.#noted.has(subject)) this.#top.at(...path).note(message);
    this.#noted.add(subject);
  }
}
