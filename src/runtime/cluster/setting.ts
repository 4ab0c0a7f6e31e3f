/** Which store a process uses: the one that its configuration names, then the environment's, then SQLite in the home. */
import { dirname } from "node:path";
import { z } from "zod";
import { type StoreConfig, store, storeSecrets } from "../../config/cluster.ts";
import { objectDocument, parseWith } from "../../config/document.ts";
import { displayPath, type LoadedConfig, resolvePath } from "../../config/load.ts";
import { readTextFile } from "../../config/text-file.ts";
import { attempt } from "../../core/errors.ts";
import { runOperatorCommand } from "../../sandbox/operator-command.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import { Secrets } from "../../secrets/secrets.ts";
import type { PostgresOptions } from "../../store/postgres/postgres.ts";
import type { Environment } from "../environment.ts";
import { warn } from "../warn.ts";

export interface StoreSetting {
  store: StoreConfig;
  /** Where a secret command is run. */
  directory: string;
}

export function settingOf({ config: { store }, directory }: LoadedConfig): StoreSetting | undefined {
  return store && { store, directory };
}

/** Reads no more of a file than its `store`, so that runs can be listed and cancelled while the rest is being mended. */
export async function settingIn(path: string, cwd: string): Promise<StoreSetting | undefined> {
  const text = attempt(() => readTextFile(path));
  if (!text || !/\bstore["']?\s*:/.test(text)) return undefined;
  const document = (await import("../../config/yaml.ts")).yamlDocument(displayPath(path, cwd), text);
  const found = parseWith(z.looseObject({ store: store.nullish() }), document).store;
  const directory = dirname(path);
  for (const ref of storeSecrets(found)) if (ref.file) ref.file = resolvePath(directory, ref.file);
  return found ? { store: found, directory } : undefined;
}

export async function clusterOf(
  given: StoreSetting | undefined,
  env: Environment,
  redactor: Redactor,
): Promise<PostgresOptions | undefined> {
  const setting = given ?? settingFrom(env);
  if (!setting) return undefined;
  const command = (argv: readonly string[]): Promise<string> => runOperatorCommand(argv, setting.directory, env);
  const secrets = new Secrets({ env, command, vault: async () => undefined }, redactor);
  const { artifacts, ...database } = setting.store;
  const url = await secrets.reveal(database.url);
  const password = attempt(() => decodeURIComponent(new URL(url).password));
  if (password) redactor.learn(password);
  const bucket = artifacts && new (await import("./s3.ts")).S3Bucket(artifacts, secrets);
  return { ...database, url, bucket, warn: (error) => warn(error, redactor) };
}

function settingFrom({ CORDON_STORE_URL, CORDON_STORE_SCHEMA }: Environment): StoreSetting | undefined {
  if (!CORDON_STORE_URL) return undefined;
  const given = { url: { env: "CORDON_STORE_URL" }, schema: CORDON_STORE_SCHEMA || undefined };
  return { store: parseWith(store, objectDocument("CORDON_STORE_SCHEMA", given)), directory: process.cwd() };
}
