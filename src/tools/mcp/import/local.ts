import { existsSync } from "node:fs";
import { extname } from "node:path";
import { parse as parseEnv } from "dotenv";
import { resolvePath } from "../../../config/load.ts";
import { namesCredential } from "../../../config/mcp.ts";
import { readTextFile } from "../../../config/text-file.ts";
import { variableName } from "../../../config/values.ts";
import { messageOf } from "../../../core/errors.ts";
import type { Path } from "../../../core/json.ts";
import { SCRIPT } from "../local/code.ts";
import { type Word, withoutLauncher } from "../local/launchers.ts";
import type { Server } from "./entry.ts";
import type { Values } from "./values.ts";

type Given = { text: string; at: Path };

/** `workspace` is where the other client would start it, and `here` is where cordon.yaml is taken to be. */
export function localServer(server: Server, values: Values, workspace: string, here: string): object {
  const { name, at, entry } = server;
  const directory = resolvePath(workspace, values.expand(entry.cwd ?? "."));
  const absolute = (path: string): string => resolvePath(directory, values.expand(path));
  if (entry.cwd)
    values.note([...at, "cwd"], "a server starts beside cordon.yaml. Paths in its args are made absolute.");

  const { words, assigned } = commandLine(server, absolute);
  const { command, mounts } = carryWords(name, words, absolute, values);
  if (typeof command[0] !== "string") throw new Error("its command holds a variable or a key. Put those in args.");
  try {
    withoutLauncher(command, here);
  } catch (error) {
    values.note([...at, "command"], `"${name}" will not start yet: ${messageOf(error)}`);
  }

  for (const path of entry.sandbox?.filesystem?.allowWrite ?? []) mounts.set(absolute(path), true);
  const network = entry.sandbox?.network?.allowedDomains ?? [];
  if (network.length === 0) values.note(at, `"${name}" has no network. If it needs hosts, list them in \`network\`.`);
  const env = { ...fromEnvFile(server, values, workspace), ...carryVariables(server, assigned, values) };
  return {
    command,
    ...(mounts.size > 0 && { mounts: [...mounts].map(([path, writable]) => (writable ? { path, writable } : path)) }),
    ...(network.length > 0 && { network }),
    ...(Object.keys(env).length > 0 && { env }),
  };
}

/** A key becomes a reference. A path is made absolute and, unless it is code, mounted. `mounts` says which are writable. */
function carryWords(
  name: string,
  words: readonly Given[],
  absolute: (path: string) => string,
  values: Values,
): { command: Word[]; mounts: Map<string, boolean> } {
  const mounts = new Map<string, boolean>();
  const command = words.map(({ text, at }, i): Word => {
    const option = /^--?([\w-]+)$/.exec(words[i - 1]?.text ?? "")?.[1] ?? "";
    const isCredential = namesCredential(option) && !text.startsWith("--");
    const [, lead = "", value = ""] = /^(--?[\w-]+=)?(.*)$/s.exec(values.expand(text)) ?? [];
    const isPath = !isCredential && !namesCredential(lead.slice(0, -1)) && looksLikePath(value);
    if (!isPath || (values.mayHoldKey(text) && !existsSync(absolute(value)))) {
      return values.carry(text, {
        at,
        name: `${name}_${(isCredential && option) || lead.slice(0, -1) || "ARG"}`,
        isCredential,
      });
    }
    const path = absolute(value);
    if (!existsSync(path)) values.note(at, `${path} does not exist on this machine.`);
    if (i > 0 && !SCRIPT.test(path) && (existsSync(path) || extname(path) === "")) {
      mounts.set(path, false);
      values.note(at, `${path} is mounted read-only. For the server to change it, add \`writable: true\`.`);
    }
    return lead + path;
  });
  return { command, mounts };
}

/** The program and its arguments, out of the wrappings that people put around them: `cmd /c`, and `env NAME=value`. */
function commandLine({ at, entry }: Server, absolute: (path: string) => string): { words: Given[]; assigned: Given[] } {
  const line = (entry.command as string).trim();
  const isOneWord =
    !/\s/.test(line) || existsSync(absolute(line)) || (entry.args.length > 0 && /^(\/|[A-Z]:)/.test(line));
  if (!isOneWord && /["'|;&<>`]/.test(line)) throw new Error("its command is a line for a shell. Split it into args.");
  const words = [
    ...(isOneWord ? [line] : line.split(/\s+/)).map((text) => ({ text, at: [...at, "command"] })),
    ...entry.args.map((text, i) => ({ text, at: [...at, "args", i] })),
  ];
  if (/^cmd(\.exe)? \/c$/i.test(`${words[0]?.text} ${words[1]?.text}`)) words.splice(0, 2);
  const isAssignment = (word?: Given): boolean => /^[A-Za-z_]\w*=/.test(word?.text ?? "");
  if (words[0]?.text === "env" && isAssignment(words[1])) words.shift();
  const assigned: Given[] = [];
  while (isAssignment(words[0])) assigned.push(words.shift() as Given);
  return { words, assigned };
}

function looksLikePath(text: string): boolean {
  if (/\$\{|:\/\/|\n/.test(text)) return false;
  return /^(\/|~\/|\.\.?(\/|$))/.test(text) || (SCRIPT.test(text) && /^[\w./-]+$/.test(text));
}

function carryVariables({ at, entry }: Server, assigned: Given[], values: Values): Record<string, Word> {
  const all = [
    ...Object.entries(entry.env).map(([name, text]) => ({ name, text, at: [...at, "env", name] })),
    ...assigned.map(({ text, at }) => ({ name: text.replace(/=.*/s, ""), text: text.replace(/^\w*=/, ""), at })),
  ];
  const carried = all.flatMap(({ name, text, at }): [string, Word][] => {
    // To VS Code, null takes a variable away. A server starts with none.
    if (text === null) return [];
    const why = whyLeftOut(name, values);
    if (why) {
      values.note(at, why);
      return [];
    }
    const word = values.carry(text, { at, name, isCredential: namesCredential(name) });
    if (typeof word === "string" && word.startsWith("/"))
      values.note(at, `if the server needs ${word}, add it to \`mounts\`.`);
    return [[name, word]];
  });
  return Object.fromEntries(carried);
}

function whyLeftOut(name: string, values: Values): string | undefined {
  if (name === "PATH") return "PATH is left out: the sandbox has its own.";
  if (!variableName.safeParse(name).success) return "this is left out: its name is not valid.";
  return values.mayHoldKey(name) ? "this is left out: its name looks like a key." : undefined;
}

/** Only the names are taken from the file. */
function fromEnvFile({ at, entry }: Server, values: Values, workspace: string): Record<string, Word> {
  if (!entry.envFile) return {};
  const path = resolvePath(workspace, values.expand(entry.envFile));
  try {
    // The rest of a value that runs over several lines can pass for a name.
    const names = Object.keys(parseEnv(readTextFile(path))).filter((name) => variableName.safeParse(name).success);
    const plain = names.filter((name) => !values.mayHoldKey(name));
    if (plain.length < names.length)
      values.note([...at, "envFile"], "a name in this file is left out: it looks like a key.");
    values.note([...at, "envFile"], `its variables are now references. Run Cordon with \`--env-file ${path}\`.`);
    return Object.fromEntries(plain.map((name) => [name, { env: name }]));
  } catch (error) {
    values.note([...at, "envFile"], `envFile is left out: ${messageOf(error)} List its variables in \`env\`.`);
    return {};
  }
}
