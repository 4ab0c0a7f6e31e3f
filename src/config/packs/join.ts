/** Brings the locked packs into a configuration, each within its grant. */
import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { didYouMean } from "../../core/suggest.ts";
import { matchAny } from "../../core/wildcard.ts";
import { type Document, type Problem, refuse } from "../document.ts";
import type { Lock } from "../lock.ts";
import type { Config } from "../schema.ts";
import { adopt, type Use } from "./adopt.ts";
import { PACKS_FOLDER, type PackEntry, packOf } from "./entry.ts";
import { digestOfPack, type PackFiles, readPackFolder } from "./files.ts";
import { type Pack, parsePack } from "./manifest.ts";
import { markUnvouched } from "./unvouched.ts";

export interface JoinedPack extends Pack {
  isVouched: boolean;
}

export interface Shelf {
  directory: string;
  lock: Lock;
  show(path: string): string;
  /** By name, files to take in place of those on disk. */
  overlay?: ReadonlyMap<string, PackFiles>;
}

/** Adds their agents and workflows to `config`. The document that it gives can point into the packs too. */
export async function joinPacks(
  config: Config,
  main: Document,
  shelf: Shelf,
): Promise<{ packs: Map<string, JoinedPack>; document: Document }> {
  const packs = new Map<string, JoinedPack>();
  const uses = new Map<string, Use[]>();
  for (const [name, entry] of Object.entries(config.packs)) {
    const folder = join(shelf.directory, PACKS_FOLDER, name);
    const pack = await parsePack(lockedFiles(name, folder, main, shelf), shelf.show(folder));
    const adopted = adopt(pack, name, entry.models);
    const problems = modelProblems(name, entry, adopted.models, config);
    if (problems.length > 0) throw refuse(main, problems);
    Object.assign(config.agents, adopted.agents);
    Object.assign(config.workflows, adopted.workflows);
    packs.set(name, { ...pack, isVouched: entry.vouch === pack.digest });
    uses.set(name, adopted.uses);
  }
  for (const [name, { document }] of packs) {
    const { grant } = config.packs[name] as PackEntry;
    const problems = (uses.get(name) as Use[])
      .filter((use) => !isGranted(use.name, grant, config))
      .map(({ name: used, path }) => ({
        path,
        message: `the pack uses "${used}", which packs.${name}.grant does not give it.`,
      }));
    if (problems.length > 0) throw refuse(document, problems);
  }
  markUnvouched(config, packs);

  const where: Document["where"] = (path, part) => {
    const [section = "", entry = "", ...rest] = path;
    const name = section === "agents" || section === "workflows" ? packOf(String(entry)) : undefined;
    const own = name && packs.get(name)?.document.where([section, String(entry).slice(name.length + 1), ...rest], part);
    return own || main.where(path, part);
  };
  return { packs, document: { value: main.value, where } };
}

/**
 * An agent or a workflow brings tools of its own, so no pattern grants one. A pattern that a pack uses is matched as
 * text: only a `*` in the grant can stand for one of its own, so all that it matches is granted.
 */
export function isGranted(
  used: string,
  grant: readonly string[],
  { agents, workflows }: Pick<Config, "agents" | "workflows">,
): boolean {
  return Object.hasOwn(agents, used) || Object.hasOwn(workflows, used) ? grant.includes(used) : matchAny(grant, used);
}

/** Nothing of a pack is parsed until it is known to be what was pinned. */
function lockedFiles(name: string, folder: string, main: Document, { lock, overlay, show }: Shelf): PackFiles {
  const fault = (why: string): Error =>
    refuse(main, [{ path: ["packs", name], part: "key", message: `${why} Run \`cordon pack update ${name}\`.` }]);
  const pinned = lock.packs && Object.hasOwn(lock.packs, name) ? lock.packs[name] : undefined;
  if (!pinned) throw fault(`the pack "${name}" is not locked.`);
  let files: PackFiles;
  try {
    files = overlay?.get(name) ?? readPackFolder(folder);
  } catch (error) {
    throw fault(messageOf(error));
  }
  if (digestOfPack(files) !== pinned.digest) throw fault(`${show(folder)} has changed since it was locked.`);
  return files;
}

function modelProblems(name: string, entry: PackEntry, asked: readonly string[], { models }: Config): Problem[] {
  return Object.entries(entry.models).flatMap(([from, to]): Problem[] => {
    const path = ["packs", name, "models", from];
    // A misspelt name would send the pack's prompts to the default model.
    if (!asked.includes(from)) {
      return [{ path, part: "key", message: `the pack uses no model "${from}".${didYouMean(from, asked)}` }];
    }
    const message = `"${to}" is not in models.${didYouMean(to, Object.keys(models))}`;
    return to === "default" || Object.hasOwn(models, to) ? [] : [{ path, message }];
  });
}
