/** Adding, updating or removing a pack: planned in memory, tried, shown, and only then written. */

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { objectDocument, parseWith } from "../../config/document.ts";
import { type LoadedConfig, loadConfig } from "../../config/load.ts";
import { showLock } from "../../config/lock.ts";
import { askedBy } from "../../config/packs/adopt.ts";
import { PACKS_FOLDER, type PackEntry, packEntry, packOf } from "../../config/packs/entry.ts";
import { digestOfPack, type PackFiles, readPackFolder, SIGNATURE } from "../../config/packs/files.ts";
import { isGranted } from "../../config/packs/join.ts";
import { type Pack, parsePack } from "../../config/packs/manifest.ts";
import type { Config } from "../../config/schema.ts";
import { MIB, readTextFile } from "../../config/text-file.ts";
import { name as validName } from "../../config/values.ts";
import { attempt, CordonError, messageOf } from "../../core/errors.ts";
import { digestOf } from "../../core/json.ts";
import { quoted, visible } from "../../core/printable.ts";
import { didYouMean } from "../../core/suggest.ts";
import { skillsOf } from "../../tools/skill/packed.ts";
import { localUser } from "../environment.ts";
import type { Home } from "../home.ts";
import { withEndsOf } from "../line-ends.ts";
import { Project } from "../project.ts";
import { replaceFile } from "../replace-file.ts";
import { trust, trustOf } from "../trust.ts";
import { withEntry } from "./edit.ts";
import { claimedPublisher, signatureFault } from "./signature.ts";
import { fetchPack } from "./sources/sources.ts";
import { lockWith, vendor } from "./vendor.ts";

export interface PackRequest extends Partial<Pick<PackEntry, "source" | "registry" | "publisher">> {
  vouch?: boolean;
}

export interface Change {
  name: string;
  /** Absent for a removal. */
  pack?: Pack;
  /** The new text of cordon.yaml and cordon.lock, by path. */
  texts: ReadonlyMap<string, string>;
}

export interface Arrival extends Change {
  pack: Pack;
  entry: PackEntry;
  /** What it asks for that was not granted before. */
  more: string[];
}

export async function planAdd(project: Project, request: PackRequest, as?: string): Promise<Arrival> {
  const invalid = validName.optional().safeParse(as).error?.issues[0]?.message;
  if (invalid) throw new CordonError("usage", `${quoted(as)} ${invalid}`);
  const arrival = await planArrival(project, request, as);
  if (!Object.hasOwn(project.config.packs, arrival.name)) return arrival;
  const advice = `Use \`cordon pack update ${arrival.name}\`, or give this one another name with --as.`;
  throw new CordonError("usage", `There is a pack called "${arrival.name}" already. ${advice}`);
}

export function planUpdate(project: Project, name: string, request: PackRequest): Promise<Arrival> {
  const old = entryOf(project.loaded, name);
  if (old.publisher && (request.publisher ?? old.publisher) !== old.publisher) {
    throw new CordonError("usage", `${name} is pinned to ${old.publisher}. To take another's, remove it and add that.`);
  }
  const { source = old.source, registry = old.registry, publisher = old.publisher, vouch } = request;
  return planArrival(project, { source, registry, publisher, vouch }, name, old);
}

export function planRemoval({ loaded }: Project, name: string): Change {
  entryOf(loaded, name);
  return { name, texts: textsFor(loaded, name) };
}

async function planArrival(project: Project, request: PackRequest, as?: string, old?: PackEntry): Promise<Arrival> {
  const { vouch, ...given } = request;
  const { source, registry } = parseWith(packEntry, objectDocument("cordon pack", given));
  const pack = await parsePack(await fetchPack({ source, registry }, project), visible(source));
  const name = as ?? pack.name;
  await skillsOf(name, pack, false);

  const publisher = request.publisher ?? claimedPublisher(pack);
  const fault = publisher
    ? await signatureFault(pack, publisher)
    : pack.files.has(SIGNATURE) && `has a ${SIGNATURE} that is not a signature`;
  if (fault) throw new CordonError("config", `${visible(source)} ${fault}. It is refused.`);

  const granted = old?.grant ?? [];
  const more = askedBy(pack).filter((used) => !isCovered(used, granted, project.config));
  const grant = [...granted, ...more];
  const keys = { source, registry, publisher, vouch: vouch || old?.vouch === pack.digest ? pack.digest : undefined };
  const texts = textsFor(project.loaded, name, pack, { ...keys, ...((!old || more.length > 0) && { grant }) });
  return { name, pack, more, texts, entry: { models: {}, ...old, ...keys, grant } };
}

/** The packs are not loaded here, so any `PACK.NAME` is taken for an agent or a workflow, which no pattern grants. */
function isCovered(used: string, grant: readonly string[], config: Config): boolean {
  return Object.hasOwn(config.packs, packOf(used) ?? "") ? grant.includes(used) : isGranted(used, grant, config);
}

function textsFor(loaded: LoadedConfig, name: string, pack?: Pack, keys?: Partial<PackEntry>): Change["texts"] {
  const path = loaded.path as string;
  return new Map([
    [path, withEntry(loaded.files.get(path) as string, name, keys)],
    [loaded.lockPath, showLock(lockWith(loaded.lock, name, pack))],
  ]);
}

function entryOf({ config: { packs } }: LoadedConfig, name: string): PackEntry {
  if (Object.hasOwn(packs, name)) return packs[name] as PackEntry;
  throw new CordonError("usage", `There is no pack ${quoted(name)}.${didYouMean(name, Object.keys(packs))}`);
}

/** Its copy, unless that is missing or is not what was locked. */
export function installed({ directory, lock }: LoadedConfig, name: string): PackFiles | undefined {
  const files = attempt(() => readPackFolder(join(directory, PACKS_FOLDER, name)));
  return files && digestOfPack(files) === lock.packs?.[name]?.digest ? files : undefined;
}

/** Throws what loading would after the change, or a run of one of the pack's workflows. */
export async function tryChange({ loaded, options }: Project, { name, pack, texts }: Change): Promise<void> {
  const overlay = new Map([...loaded.files, ...texts]);
  const packOverlay = new Map(pack ? [[name, pack.files]] : []);
  const candidate = await loadConfig(loaded.path as string, {
    cwd: options.cwd,
    env: options.env,
    overlay,
    packOverlay,
  });
  const project = await Project.open(candidate, options);
  try {
    project.checked();
    for (const workflow of Object.keys(pack?.workflows ?? {})) await project.checkWorkflow(`${name}.${workflow}`);
  } finally {
    await project.close();
  }
}

/** If a part cannot be written, the others are put back. */
export async function makeChange(home: Home, { loaded }: Project, { name, pack, texts }: Change): Promise<void> {
  const { files, lock, lockPath, directory } = loaded;
  const edited = [...texts.keys()].find((path) => attempt(() => readTextFile(path, 16 * MIB)) !== files.get(path));
  if (edited) throw new CordonError("conflict", `${edited} was changed meanwhile. Nothing was written; try again.`);
  const wasTrusted = (await trustOf(home, loaded)).state === "trusted";
  const digest = digestOf(lockWith(lock, name, pack));
  await home.store.record({ type: "config.locked", path: lockPath, digest, by: localUser() });

  const before = new Map<string, Buffer | undefined>();
  try {
    for (const [path, text] of texts) {
      const old = existsSync(path) ? readFileSync(path) : undefined;
      replaceFile(path, withEndsOf(old?.toString() ?? "", text));
      before.set(path, old);
    }
    vendor(directory, name, pack?.files);
  } catch (error) {
    for (const [path, old] of before) {
      if (old) replaceFile(path, old);
      else rmSync(path);
    }
    throw new CordonError("config", `The change could not be written, and was taken back. ${messageOf(error)}`);
  }
  // Trust extends to what was just written, and to nothing else that may have changed meanwhile.
  if (wasTrusted) await trust(home, { ...loaded, files: new Map([...files, ...texts]) });
}
