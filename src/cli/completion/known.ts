/** The names and ids that can be suggested. Finding them trusts nothing, starts nothing, and makes no home. */
import { existsSync } from "node:fs";
import { parse } from "yaml";
import { resolvePath } from "../../config/load.ts";
import { readTextFile } from "../../config/text-file.ts";
import { attempt } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import type { Run, Waiting } from "../../core/run.ts";
import { DEFAULT_CONFIG } from "../../runtime/defaults.ts";
import { type Environment, homeDirectory, userConfigFile } from "../../runtime/environment.ts";
import { Home } from "../../runtime/home.ts";
import { Store } from "../../store/store.ts";

export interface Suggestion {
  word: string;
  about: string;
}

const MOST_RUNS = 30;

/** The file is read as plain data, and nothing that it names is read at all. */
export function configuredNames(env: Environment, given: string | undefined, sections: string[]): Suggestion[] {
  const file = given ? resolvePath(process.cwd(), given) : ["cordon.yaml", userConfigFile(env)].find(existsSync);
  const config = file ? attempt(() => parse(readTextFile(file), { merge: true })) : DEFAULT_CONFIG;
  return sections.flatMap((section) => {
    const entries = config?.[section];
    return Object.keys(isObject(entries) ? entries : {}).map((word) => ({ word, about: section.slice(0, -1) }));
  });
}

export async function runIds(env: Environment): Promise<Suggestion[]> {
  return (await latestRuns(env)).map(({ id, name, status }) => ({ word: id, about: `${name}, ${status}` }));
}

export async function waitIds(env: Environment, wanted: Waiting["kind"]): Promise<Suggestion[]> {
  // An act can still be uncertain when its run has ended.
  const runs = await latestRuns(env, wanted === "uncertain" ? undefined : "waiting");
  return runs.flatMap(({ name, waiting }) =>
    waiting.filter(({ kind }) => kind === wanted).map(({ id, tool }) => ({ word: id, about: tool ?? name })),
  );
}

/** Only this machine's own store is opened. A cluster's would have to be dialled. */
async function latestRuns(env: Environment, status?: Run["status"]): Promise<Run[]> {
  if (env.CORDON_STORE_URL || !Store.exists(homeDirectory(env))) return [];
  const home = await Home.open(env);
  return home.store.runs.list({ limit: MOST_RUNS, status }).finally(() => home.close());
}
