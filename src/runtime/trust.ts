/** A cordon.yaml, an AGENTS.md or a skill that was merely found in a directory is a stranger's until the operator says otherwise. */

import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { LoadedConfig } from "../config/load.ts";
import { allSecrets } from "../config/secret-refs.ts";
import { showDiff } from "../core/diff.ts";
import { canonical, digestOf } from "../core/json.ts";
import { visible } from "../core/printable.ts";
import type { Guides } from "../tools/skill/guides.ts";
import { realOrSame } from "../workspace/tree.ts";
import { openAntechamber } from "./cluster/antechamber.ts";
import { localUser } from "./environment.ts";
import type { Home } from "./home.ts";
import { secretPrograms } from "./secret-programs.ts";

export type Trust = { state: "trusted" | "unknown" } | { state: "changed"; difference: string };

type Snapshot = Record<string, string>;

export async function trustOf(home: Home, loaded: LoadedConfig): Promise<Trust> {
  const before = await atKeeper(home, loaded, ({ store }) => store.trusted.get(loaded.path as string));
  if (!before) return { state: "unknown" };
  const now = snapshot(loaded);
  if (canonical(before) === canonical(now)) return { state: "trusted" };
  const changed = Object.keys({ ...before, ...now }).filter((name) => before[name] !== now[name]);
  const parts = changed.map(async (name) => `${visible(name)}\n${await showDiff(before[name] ?? "", now[name] ?? "")}`);
  return { state: "changed", difference: (await Promise.all(parts)).join("\n\n") };
}

export function trust(home: Home, loaded: LoadedConfig): Promise<void> {
  return atKeeper(home, loaded, (keeper) => record(keeper, loaded.path as string, snapshot(loaded)));
}

/** For a change that an operator has made through Cordon. The trust in all else stays as it was, or lapsed. */
export async function retrust(
  home: Home,
  loaded: LoadedConfig,
  file: string,
  { from, to }: { from: string; to: string },
  by: string,
): Promise<void> {
  await atKeeper(home, loaded, async (keeper) => {
    const before = await keeper.store.trusted.get(loaded.path as string);
    if (before?.[file] === from) await record(keeper, loaded.path as string, { ...before, [file]: to }, by);
  });
}

/** They are trusted apart from the configuration, so that an edit to one of them costs only that one its standing. */
export function trustGuides(home: Home, { root, guides }: Guides): Promise<void> {
  return record(home, root, Object.fromEntries(guides.flatMap((guide) => Object.entries(guide.snapshot))));
}

async function atKeeper<T>(home: Home, { config }: LoadedConfig, use: (keeper: Home) => Promise<T>): Promise<T> {
  if (!config.store) return use(home);
  const keeper = await openAntechamber(home.directory, home.redactor);
  return use(keeper).finally(() => keeper.close());
}

async function record(home: Home, path: string, files: Snapshot, by = localUser()): Promise<void> {
  await home.store.trusted.set(path, files, { type: "config.trusted", path, digest: digestOf(files), by });
}

/**
 * The file, its lock and every file that it names. Of a secret's file, the workspace, a skill and what a sandbox is
 * shown, what counts is where they lead: their content changes or is in the lock, but a link put in their place could
 * lead anywhere.
 */
function snapshot(loaded: LoadedConfig): Snapshot {
  const { files, config } = loaded;
  const shown = Object.values(config.mcp).flatMap(({ mounts, code }) => [...mounts.map(({ path }) => path), ...code]);
  const coders = Object.values(config.coders).flatMap(({ command = [], code }) => [...command, ...code]);
  const places = [
    config.workspace.path ?? [],
    ...shown,
    ...coders.filter(isAbsolute),
    ...Object.values(config.skills),
    ...Object.values(config.knowledge).map(({ path }) => path),
    ...allSecrets(config).map(({ file }) => file ?? []),
  ].flat();
  return Object.fromEntries([
    ...places.map((path) => [path, `leads to ${realOrSame(path)}`]),
    ...secretPrograms(loaded).map((path) => [path, `sha256 ${hash("sha256", readFileSync(path))}`]),
    ...files,
  ]);
}
