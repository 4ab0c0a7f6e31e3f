/** The verbs that look after the home as a whole. */
import { resolve } from "node:path";
import { visible } from "../../core/printable.ts";
import { showSize } from "../../core/size.ts";
import { backUp } from "../../runtime/backup.ts";
import { homeDirectory } from "../../runtime/environment.ts";
import { rotateMasterKey } from "../../runtime/rotation.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";
import { countedEntries } from "../views/memory.ts";
import { table } from "../views/table.ts";
import { counted } from "../views/usage.ts";

interface GcFlags {
  olderThan?: string;
  dryRun?: boolean;
  json?: boolean;
}

export async function gc(session: Session, given: string | undefined, flags: GcFlags): Promise<number> {
  const { terminal } = session;
  const report = await session.call("POST /v1/gc", { run: given, older_than: flags.olderThan, dry_run: flags.dryRun });
  const { dry_run, erased, kept, views, memories, problems } = report;
  if (flags.json) terminal.json(report);
  else {
    if (erased.length > 0) terminal.print(table(erased.map(({ id, name, bytes }) => [id, name, showSize(bytes)])));
    for (const { id, reason } of kept) terminal.note(`Kept ${id}: ${reason}.`, "yellow");
    const size = showSize(erased.reduce((sum, { bytes }) => sum + bytes, 0));
    const [runs, staged] = [`${counted(erased.length, "run")} (${size})`, counted(views.length, "staged view")];
    terminal.note(dry_run ? `Would erase ${runs} and remove ${staged}.` : `Erased ${runs} and removed ${staged}.`);
    if (memories > 0) terminal.note(`${dry_run ? "Would erase" : "Erased"} ${countedEntries(memories)} that expired.`);
    if (report.caveat && erased.length + memories > 0) terminal.note(report.caveat);
  }
  for (const problem of problems) terminal.problem(problem);
  return problems.length > 0 ? EXIT.failed : EXIT.ok;
}

export async function backup(
  session: Session,
  destination: string,
  flags: { withKey?: boolean; json?: boolean },
): Promise<number> {
  const { terminal } = session;
  const { store, views } = await session.existingHome();
  const made = await backUp(store, resolve(destination), flags.withKey ?? false);
  if (flags.json) terminal.json(made);
  else
    terminal.print(
      `Copied ${counted(made.runs, "run")}, their artifacts, memory and the vault to ${visible(made.path)}.`,
    );
  terminal.note(
    made.with_key
      ? "The master key is in it, so whoever can read it can decrypt it."
      : `The master key is not in it, and it cannot be read without that. Keep a copy of ${store.masterKey.source}.`,
    "yellow",
  );
  terminal.note(`Staged views are not in it. They are plain files in ${views.directory}.`);
  if (!made.ok) terminal.note("The copy does not verify. Run `cordon audit verify` to see what is damaged.", "red");
  return made.ok ? EXIT.ok : EXIT.failed;
}

export async function copy(session: Session, flags: { undo?: boolean; json?: boolean }): Promise<number> {
  const { terminal, env } = session;
  const { copyHome, undoCopy } = await import("../../runtime/cluster/copy.ts");
  const home = visible(homeDirectory(env));
  if (flags.undo) {
    const from = await undoCopy(env, terminal.redactor);
    if (flags.json) terminal.json({ from, stopped: true });
    else terminal.print(`${home} is open again, as it was before the copy, and its runs are stopped.`);
    terminal.note(
      `They know nothing of what was done in ${from}, and can repeat it. End every node of that cluster, take it out ` +
        "of the configuration and the environment, and cancel each run that went on there. Then `cordon stop --release`.",
      "yellow",
    );
    return EXIT.ok;
  }
  const moved = await copyHome(env, terminal.redactor, await session.trustedSetting());
  const runs = `${counted(moved.runs, "run")} (${moved.unfinished} unfinished)`;
  if (flags.json) terminal.json(moved);
  else if (moved.copied) terminal.print(`Copied ${runs} and all else to ${moved.to}. The chains verify there.`);
  else terminal.print(`${moved.to} has this home already.`);
  terminal.note(`The database in ${home} is now closed, so that no act is done twice.`, "yellow");
  terminal.note(`Every node needs the master key in ${moved.key}.`);
  terminal.note(`Staged views stay here, on the node ${moved.node}. Keep a worker on this home while runs need them.`);
  return EXIT.ok;
}

export async function rotateKey(session: Session, flags: { json?: boolean }): Promise<number> {
  const { terminal, env } = session;
  const rotation = await rotateMasterKey((await session.existingHome()).store, homeDirectory(env), env);
  const { rotated, key_file, old_key_file, scrubbed, caveat } = rotation;
  if (flags.json) terminal.json(rotation);
  terminal.note(rotated ? "Rotated the master key." : "The store has that key already.");
  if (caveat) {
    terminal.note(
      "On every node, put the new key in CORDON_MASTER_KEY or the key's file, and unset CORDON_NEW_MASTER_KEY. " +
        "A node that has only the old key takes no work until it is started with the new.",
    );
    terminal.note(`${caveat} The old key opens those. Destroy it when you need no earlier backup.`);
    return EXIT.ok;
  }
  terminal.note(
    key_file
      ? `The new key is in ${key_file}. Back it up.`
      : "Set CORDON_MASTER_KEY to the new key wherever Cordon runs, and unset CORDON_NEW_MASTER_KEY.",
  );
  const where = old_key_file ? `, which is now in ${old_key_file}` : "";
  terminal.note(`Earlier backups still open with the old key${where}. Destroy it when you need none of them.`);
  if (!scrubbed) {
    const problem = "Another process is still reading the database, so its files may hold keys that the old one opens.";
    terminal.note(`${problem} \`cordon gc\` clears them.`, "red");
  }
  return scrubbed ? EXIT.ok : EXIT.failed;
}
