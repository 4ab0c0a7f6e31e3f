/** From the file in which Claude Desktop, Cursor or VS Code lists its servers, to the `mcp` section of cordon.yaml. */
import { homedir } from "node:os";
import { basename, dirname, resolve } from "node:path";
import * as yaml from "yaml";
import { objectDocument, parseWith } from "../../../config/document.ts";
import { displayPath } from "../../../config/load.ts";
import { mcpServer } from "../../../config/mcp.ts";
import { readTextFile } from "../../../config/text-file.ts";
import { CordonError, messageOf } from "../../../core/errors.ts";
import { isObject, type Json, type JsonObject, type Path } from "../../../core/json.ts";
import { visible } from "../../../core/printable.ts";
import { RESERVED_FAMILIES } from "../../builtins.ts";
import { entry as entrySchema, type Server } from "./entry.ts";
import { localServer } from "./local.ts";
import { remoteServer } from "./remote.ts";
import { parseSource } from "./source.ts";
import { Values, validName } from "./values.ts";

/** The last two are VS Code's settings.json and devcontainer.json. */
const SECTIONS = [["mcpServers"], ["servers"], ["mcp", "servers"], ["customizations", "vscode", "mcp", "servers"]];
const TYPES = /^(stdio|local|http|streamable[-_]?http)$/i;
const COMMON_KEYS = ["type", "disabled", "enabled"];
const KEYS = {
  url: [...COMMON_KEYS, "url", "headers"],
  command: [...COMMON_KEYS, "command", "args", "cwd", "env", "envFile", "sandbox", "sandboxEnabled"],
};

const NO_BROWSER = "Cordon does not sign in through a browser. Use a header, or `oauth` with client credentials.";
const NO_APPROVALS = "Write a policy to let calls run without asking.";
const ADVICE = new Map([
  ...["auth", "oauth"].map((key) => [key, NO_BROWSER] as const),
  ...["autoApprove", "alwaysAllow"].map((key) => [key, NO_APPROVALS] as const),
]);

export interface Imported {
  /** A whole cordon.yaml. It holds no key that could be recognised as one. */
  yaml: string;
  /** What was left out or changed, and what remains to be done, each with its place in the file. */
  notes: string[];
  found: number;
  converted: number;
}

export function importServers(file: string, cwd: string): Imported {
  const path = resolve(cwd, file);
  const [shownPath, text] = [displayPath(path, cwd), readTextFile(path)];
  const source = parseSource(shownPath, text);
  const workspace = workspaceOf(path, cwd);
  const values = new Values(workspace, text);
  const listed = serversIn(source.value as Json, values);
  if (listed.length === 0) {
    throw new CordonError("config", `${shownPath} lists no server under "mcpServers" or "servers".`);
  }

  const mcp = new Map<string, object>();
  const givenNames = listed.map(({ at }) => at.at(-1));
  for (const { at, given } of listed) {
    const original = String(at.at(-1));
    const name = freeName(original, (other) => mcp.has(other) || (other !== original && givenNames.includes(other)));
    const earlier = values.notes.length;
    try {
      const server = readServer(name, at, given, values);
      const converted = server.entry.url ? remoteServer(server, values) : localServer(server, values, workspace, cwd);
      parseWith(mcpServer, objectDocument("in cordon.yaml", converted));
      mcp.set(name, converted);
      if (name !== original) values.note(at, `"${original}" cannot name a server here, and is now "${name}".`);
    } catch (error) {
      values.notes.length = earlier;
      values.note(at, `"${original}" is left out: ${messageOf(error).replaceAll("\n", " ")}`);
    }
  }
  const notes = [...source.repeated, ...values.notes]
    .map(({ path, message }) => ({ where: source.where(path), message }))
    .sort((a, b) => a.where.localeCompare(b.where, "en", { numeric: true }))
    .map(({ where, message }) => visible(`${where}: ${message}`));
  return { yaml: showYaml(Object.fromEntries(mcp)), notes, found: listed.length, converted: mcp.size };
}

/** A project's file says where its project is. For the user's own, it is the working directory. */
function workspaceOf(path: string, cwd: string): string {
  if (basename(path) === ".mcp.json") return dirname(path);
  const project = dirname(dirname(path));
  return /^\.(vscode|cursor|devcontainer)$/.test(basename(dirname(path))) && project !== homedir() ? project : cwd;
}

function serversIn(root: Json, values: Values): { at: Path; given: Json }[] {
  const valueAt = (path: string[]): Json | undefined =>
    path.reduce<Json | undefined>((value, key) => (isObject(value) ? value[key] : undefined), root);
  const sections = SECTIONS.filter((path) => isObject(valueAt(path)));
  const used = ["inputs", "$schema", ...sections.flat()];
  for (const parent of new Map(sections.map((path) => [`${path.slice(0, -1)}`, path.slice(0, -1)])).values()) {
    noteOthers(valueAt(parent), parent, used, values);
  }
  return sections.flatMap((path) =>
    Object.entries(valueAt(path) as JsonObject).map(([name, given]) => ({ at: [...path, name], given })),
  );
}

/** Throws, with the reason, for one that cannot be carried over. */
function readServer(name: string, at: Path, given: Json, values: Values): Server {
  if (!isObject(given)) throw new Error("it is not an object.");
  const filled = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
  const entry = parseWith(entrySchema, objectDocument("in this file", filled));
  if (entry.disabled || entry.enabled === false) throw new Error("it is disabled.");
  if (!TYPES.test(entry.type ?? "stdio")) {
    throw new Error(
      "Cordon speaks stdio and streamable HTTP only. Many servers that offer SSE offer that too, at /mcp.",
    );
  }
  if (!entry.url === !entry.command) throw new Error('it must have either "url" or "command".');
  if (/\/sse\/?($|\?)/.test(entry.url ?? "")) {
    values.note([...at, "url"], "this looks like an SSE endpoint. Cordon needs streamable HTTP, often at /mcp.");
  }
  noteOthers(filled, at, entry.url ? KEYS.url : KEYS.command, values);
  const sandbox = entry.command && isObject(filled.sandbox) ? filled.sandbox : {};
  noteOthers(sandbox, [...at, "sandbox"], ["filesystem", "network"], values);
  noteOthers(sandbox.filesystem, [...at, "sandbox", "filesystem"], ["allowWrite"], values);
  noteOthers(sandbox.network, [...at, "sandbox", "network"], ["allowedDomains"], values);
  return { name, at, entry };
}

function noteOthers(object: Json | undefined, at: Path, used: readonly string[], values: Values): void {
  for (const key of Object.keys(isObject(object) ? object : {}).filter((key) => !used.includes(key))) {
    values.note([...at, key], `"${key}" is left out. ${ADVICE.get(key) ?? "Cordon has nothing like it."}`);
  }
}

function freeName(original: string, isTaken: (name: string) => boolean): string {
  const valid = validName(original);
  const base = RESERVED_FAMILIES.includes(valid) ? `${valid}-mcp` : valid;
  for (let n = 1; ; n++) {
    const name = n === 1 ? base : `${base}-${n}`;
    if (!isTaken(name)) return name;
  }
}

/** Lists and references each go on one line, as in the manual. */
function showYaml(mcp: object): string {
  const document = new yaml.Document({ version: 1, mcp }, { aliasDuplicateObjects: false });
  yaml.visit(document, {
    Scalar(_key, node) {
      // Left bare inside brackets, a colon at the end of a line would be read as a key's.
      if (String(node.value).includes("\n")) node.type = "QUOTE_DOUBLE";
    },
    Seq(_key, node) {
      node.flow = true;
    },
    Map(_key, node, ancestors) {
      const keys = ancestors.filter(yaml.isPair).map(({ key }) => String(key));
      if (keys.length > 3 || keys[2] === "url") node.flow = true;
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}
