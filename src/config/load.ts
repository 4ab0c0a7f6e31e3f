import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { type Document, objectDocument, parseWith, refuse } from "./document.ts";
import { EMPTY_LOCK, LOCK_FILE, type Lock, parseLock } from "./lock.ts";
import type { PackFiles } from "./packs/files.ts";
import type { JoinedPack } from "./packs/join.ts";
import { type Config, type ConfigInput, configSchema } from "./schema.ts";
import { meaningful, withWorkflowFiles } from "./sections.ts";
import { settle } from "./settle.ts";
import { MIB, readTextFile } from "./text-file.ts";

export interface LoadedConfig {
  /** Every path in it is absolute. */
  config: Config;
  document: Document;
  /** Absent when the configuration was given as an object. */
  path?: string;
  /** Where its relative paths start. */
  directory: string;
  lock: Lock;
  lockPath: string;
  /** The text of each file that was read, by absolute path. What is trusted is this text, so it is read once. */
  files: ReadonlyMap<string, string>;
  /** By name. They are not among `files`, since the lock stands for every byte of them. */
  packs: ReadonlyMap<string, JoinedPack>;
}

export interface LoadOptions {
  cwd: string;
  env: Readonly<Record<string, string | undefined>>;
  /** For `cordon lock`, which replaces a lock that it cannot read. */
  tolerateBadLock?: boolean;
  /** By absolute path, text to take in place of what a file holds. */
  overlay?: ReadonlyMap<string, string>;
  /** The same for packs, by name. */
  packOverlay?: ReadonlyMap<string, PackFiles>;
  /** For `cordon pack`, which mends packs that do not load. Names may then lead nowhere, so nothing may be run. */
  withoutPacks?: boolean;
}

/** Reads and validates a configuration. Nothing is started, dialled or resolved. */
export async function loadConfig(source: string | ConfigInput, options: LoadOptions): Promise<LoadedConfig> {
  const files = new Map<string, string>();
  const read = (file: string, maxBytes?: number): string => {
    files.set(file, options.overlay?.get(file) ?? readTextFile(file, maxBytes));
    return files.get(file) as string;
  };
  const path = typeof source === "string" ? resolve(options.cwd, source) : undefined;
  const directory = path ? dirname(path) : options.cwd;
  const open = async (file: string): Promise<Document> =>
    (await import("./yaml.ts")).yamlDocument(displayPath(file, options.cwd), read(file));
  const main = path ? await open(path) : objectDocument("config", source);
  const own = await withWorkflowFiles(main, (file) => open(resolvePath(directory, file)));

  const config = parseWith(configSchema, { ...own, value: meaningful(own.value, configSchema) }) as Config;
  const lockPath = join(directory, LOCK_FILE);
  let lock = EMPTY_LOCK;
  try {
    if (options.overlay?.has(lockPath) || existsSync(lockPath)) lock = parseLock(lockPath, read(lockPath, 16 * MIB));
  } catch (error) {
    if (!options.tolerateBadLock) throw error;
  }
  const shelf = { directory, lock, overlay: options.packOverlay, show: (at: string) => displayPath(at, options.cwd) };
  const { packs, document } =
    Object.keys(config.packs).length > 0 && !options.withoutPacks
      ? await (await import("./packs/join.ts")).joinPacks(config, own, shelf)
      : { packs: new Map(), document: own };

  const problems = await settle(config, {
    path,
    env: options.env,
    read,
    resolve: (file) => resolvePath(directory, file),
  });
  if (problems.length > 0 && !options.withoutPacks) throw refuse(document, problems);

  return { config, document, path, directory, lock, lockPath, files, packs };
}

export function displayPath(path: string, cwd: string): string {
  const short = relative(cwd, path);
  return short.startsWith("..") ? path : short || ".";
}

export function resolvePath(directory: string, path: string): string {
  return path.startsWith("~/") ? join(homedir(), path.slice(2)) : resolve(directory, path);
}
