import { resolve } from "node:path";
import { CordonError, messageOf } from "../../core/errors.ts";
import { printable, visible } from "../../core/printable.ts";
import { issuerOf } from "../../runtime/audit/statements.ts";
import * as packs from "../../runtime/packs/change.ts";
import { createPack, issuerIn, signPack } from "../../runtime/packs/publish.ts";
import { sourceFrom } from "../../runtime/packs/sources/sources.ts";
import type { Project } from "../../runtime/project.ts";
import { worldOf } from "../../runtime/world.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";
import { showArrival, showPackDiff } from "../views/pack-arrival.ts";
import { packRows, showPack } from "../views/packs.ts";
import { table } from "../views/table.ts";

interface Options extends packs.PackRequest {
  as?: string;
  yes?: boolean;
  force?: boolean;
  json?: boolean;
}

export async function create({ terminal, cwd }: Session, folder: string): Promise<void> {
  createPack(resolve(cwd, folder));
  terminal.note(`Wrote pack.yaml in ${folder}. Try it with \`cordon pack add ${folder}\`.`);
}

export async function sign(
  session: Session,
  given: string,
  { key, json }: { key?: string; json?: boolean },
): Promise<void> {
  const folder = resolve(session.cwd, given);
  const issuer = key ? issuerIn(resolve(session.cwd, key), folder) : issuerOf((await session.home()).store);
  const { name, version, digest } = await signPack(folder, issuer);
  if (json) return session.terminal.json({ name, version, digest, publisher: issuer.did });
  session.terminal.note(`Signed ${name} ${version} (${digest}) as the publisher:`);
  session.terminal.print(issuer.did);
}

export async function add(session: Session, source: string, options: Options): Promise<number> {
  const project = await open(session);
  const arrival = await packs.planAdd(project, requestOf(project, source, options), options.as);
  return install(session, project, arrival, options);
}

export async function update(
  session: Session,
  name: string,
  source: string | undefined,
  options: Options,
): Promise<number> {
  const project = await open(session);
  const arrival = await packs.planUpdate(project, name, requestOf(project, source, options));
  return install(session, project, arrival, options);
}

export async function remove(session: Session, name: string, options: Options): Promise<void> {
  const project = await open(session);
  const change = packs.planRemoval(project, name);
  await requireSound(session, project, change, options);
  await packs.makeChange(await session.home(), project, change);
  session.terminal.note(`Removed ${name}.`);
}

export async function list(session: Session, { json }: { json?: boolean }): Promise<void> {
  const loaded = await session.load(session.fileOrigin(), { withoutPacks: true });
  const rows = packRows(loaded).map((row) => ({ ...row, intact: packs.installed(loaded, row.name) !== undefined }));
  if (json) return session.terminal.json(rows);
  if (rows.length === 0) return session.terminal.note("There are no packs. `cordon pack add` adds one.");
  const lines = rows.flatMap((row) => [
    ...showPack(row),
    ...(row.intact ? [] : [["  refused", `its files are not as locked. Run \`cordon pack update ${row.name}\`.`]]),
  ]);
  session.terminal.print(table(lines.map((line) => line.map(visible))));
}

/** A fetch goes by the configuration's proxy and sandbox, so that has to be trusted. */
async function open(session: Session): Promise<Project> {
  const origin = session.fileOrigin();
  return session.requireTrust(origin, await session.project(await session.load(origin, { withoutPacks: true })));
}

function requestOf({ options, loaded }: Project, typed: string | undefined, given: Options): packs.PackRequest {
  const { registry, publisher, vouch } = given;
  return { source: typed && sourceFrom(typed, options.cwd, loaded.directory), registry, publisher, vouch };
}

async function install(session: Session, project: Project, arrival: packs.Arrival, options: Options): Promise<number> {
  const outcome = await offer(session, project, arrival, options);
  const { name, pack, entry } = arrival;
  if (options.json)
    session.terminal.json({ name, version: pack.version, digest: pack.digest, grant: entry.grant, outcome });
  const said = {
    added: `\nAdded ${name}.`,
    updated: `\nUpdated ${name}.`,
    unchanged: `${name} is up to date.`,
    declined: "Nothing was changed.",
  };
  session.terminal.note(said[outcome]);
  return outcome === "declined" ? EXIT.failed : EXIT.ok;
}

/** Shows what would change, and changes it if the operator agrees. */
async function offer(
  session: Session,
  project: Project,
  arrival: packs.Arrival,
  options: Options,
): Promise<"added" | "updated" | "unchanged" | "declined"> {
  const { terminal } = session;
  const { name, pack, entry, texts } = arrival;
  const [old, before] = [project.config.packs[name], packs.installed(project.loaded, name)];
  const isUpdate = Object.hasOwn(project.config.packs, name);
  // Nobody should vouch for what they were not shown.
  const isAllShown =
    entry.vouch !== undefined && !(isUpdate && old?.vouch === project.loaded.lock.packs?.[name]?.digest);
  const base = isAllShown || !before ? new Map() : before;
  const diff = isUpdate || isAllShown ? await showPackDiff(base, pack.files, terminal.paint) : "";
  if (isUpdate && !diff && [...texts].every(([path, text]) => project.loaded.files.get(path) === text)) {
    return "unchanged";
  }
  await requireSound(session, project, arrival, options);
  if (isUpdate && !before) terminal.note("There is no copy as it was locked, so all of it is shown as new.", "yellow");
  if (diff) terminal.note(`${diff}\n`);
  terminal.note(showArrival(arrival, await worldOf(project), terminal.paint));
  if (isUpdate && old?.vouch && !entry.vouch) terminal.note("You vouched for the old version only.", "yellow");

  if (!options.yes && !terminal.isInteractive) {
    throw new CordonError("usage", "Nothing was changed, since there is no terminal to ask at. Pass --yes to accept.");
  }
  if (!options.yes && !(await terminal.confirm(`\n${isUpdate ? "Update" : "Add"} it, and grant what it asks for?`))) {
    return "declined";
  }
  await packs.makeChange(await session.home(), project, arrival);
  return isUpdate ? "updated" : "added";
}

async function requireSound(
  session: Session,
  project: Project,
  change: packs.Change,
  { force }: Options,
): Promise<void> {
  await packs.tryChange(project, change).catch((error: unknown) => {
    if (!(error instanceof CordonError)) throw error;
    const problems = `With this change, the configuration has errors:\n${messageOf(error)}`;
    if (!force) throw new CordonError("config", `${problems}\nNothing was changed. --force goes ahead all the same.`);
    session.terminal.note(printable(problems), "yellow");
  });
}
