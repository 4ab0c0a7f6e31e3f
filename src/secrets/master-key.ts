import { existsSync, linkSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { attempt, CordonError, codeOf } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { newKey } from "./cipher.ts";

type Environment = Readonly<Record<string, string | undefined>>;

export interface MasterKey {
  key: Buffer;
  /** Where it came from, for messages. */
  source: string;
}

export function masterKeyFile(home: string, env: Environment): string {
  return env.CORDON_MASTER_KEY_FILE ? resolve(env.CORDON_MASTER_KEY_FILE) : join(home, "master.key");
}

/** Holds the key that is to follow the one in `file`, and those that came before it. */
function otherKeysDirectory(file: string): string {
  return `${attempt(() => realpathSync(file)) ?? file}.d`;
}

export function nextKeyFile(file: string): string {
  return join(otherKeysDirectory(file), "next.key");
}

/** Every place where a master key may lie. */
export function masterKeyPaths(home: string, env: Environment): string[] {
  const file = masterKeyFile(home, env);
  return [file, otherKeysDirectory(file)];
}

export function givenNewKey(env: Environment): MasterKey | undefined {
  return env.CORDON_NEW_MASTER_KEY ? decode(env.CORDON_NEW_MASTER_KEY, "CORDON_NEW_MASTER_KEY") : undefined;
}

/** The master key, and then any that a rotation may have moved the store to. */
export async function loadMasterKeys(home: string, env: Environment, isNewHome: boolean): Promise<MasterKey[]> {
  // The next key is read first, since it may be renamed over the other at any moment.
  const next = env.CORDON_MASTER_KEY ? undefined : attempt(() => readKeyFile(nextKeyFile(masterKeyFile(home, env))));
  return [await loadMasterKey(home, env, isNewHome), next, givenNewKey(env)].filter((key) => key !== undefined);
}

/** A key is made only for a home that holds nothing yet: a fresh key over old data would hide its loss. */
export async function loadMasterKey(home: string, env: Environment, isNewHome: boolean): Promise<MasterKey> {
  if (env.CORDON_MASTER_KEY) return decode(env.CORDON_MASTER_KEY, "CORDON_MASTER_KEY");
  const file = masterKeyFile(home, env);
  const isMissing = !existsSync(file);
  if (isMissing && !isNewHome) {
    throw new CordonError(
      "store",
      `The master key ${file} is missing, and the store cannot be read without it. ` +
        "Restore the file or set CORDON_MASTER_KEY. To start afresh, give another CORDON_HOME, or in a cluster another store.schema.",
    );
  }
  try {
    if (isMissing) await create(file);
    return readKeyFile(file);
  } catch (error) {
    if (error instanceof CordonError) throw error;
    throw new CordonError(
      "store",
      `The master key ${file} cannot be ${isMissing ? "created" : "read"} (${codeOf(error)}). ` +
        "Check the path and its permissions, or set CORDON_MASTER_KEY.",
    );
  }
}

export function readKeyFile(file: string): MasterKey {
  return decode(readFileSync(file, "utf8"), file);
}

export function writeKeyFile(file: string, key: Buffer): void {
  writeFileSync(file, `${key.toString("hex")}\n`, { mode: 0o600, flag: "wx", flush: true });
}

function decode(text: string, source: string): MasterKey {
  if (!/^[\da-f]{64}$/i.test(text.trim())) {
    throw new CordonError("store", `${source} must hold 64 hexadecimal digits, as \`openssl rand -hex 32\` prints.`);
  }
  return { key: Buffer.from(text.trim(), "hex"), source };
}

/** A link never replaces a file, so of several processes that start at once exactly one supplies the key. */
async function create(file: string): Promise<void> {
  const draft = `${file}.${newId("new")}`;
  try {
    writeKeyFile(draft, newKey());
    linkSync(draft, file);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  await syncDirectory(dirname(file));
}

export async function syncDirectory(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const directory = await open(path);
  await directory.sync().finally(() => directory.close());
}
