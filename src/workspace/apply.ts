/** The only code that writes to a workspace. */
import { hash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { type Change, chosen, type Entry, isSame } from "../core/change.ts";
import { attempt, CordonError, messageOf } from "../core/errors.ts";
import { pacer } from "../core/pace.ts";
import { child, parentOf } from "../core/paths.ts";
import { quoted } from "../core/printable.ts";
import { Blobs, entryAt } from "./blobs.ts";
import { loadJson, saveJson, sync } from "./durable.ts";
import { onDisk } from "./names.ts";
import type { Tree } from "./tree.ts";
import type { View } from "./view.ts";

/** Saved before the workspace is touched, so that whoever comes after a crash can finish the work or reverse it. */
interface Applied {
  changes: Change[];
  /** With `false`, each path may be as it was before, as it is to be after, or between the two. */
  isSettled: boolean;
  /** All of it has been undone, so a run that is resumed must not apply it again. */
  isUndone?: boolean;
}

const RECORD = "applied.json";

export function appliedChanges(view: View): Change[] {
  return load(view)?.changes ?? [];
}

/** Throws unless every path still holds what the diff showed, or already holds what it should. */
export function checkApplicable({ workspace }: View, changes: readonly Change[]): void {
  const paths = conflicts(workspace, changes, false, (change) => change.conflict);
  if (paths.length > 0) throw notApplied(paths);
}

/** As much of that as can be told without the workspace. */
export function checkKnownConflicts(changes: readonly Change[]): void {
  const paths = changes.filter(({ conflict }) => conflict).map(({ path }) => path);
  if (paths.length > 0) throw notApplied(paths);
}

/** Leaves the workspace with all of the changes or none. After a crash, calling it again finishes the work. */
export async function apply(view: View, changes: readonly Change[]): Promise<void> {
  const earlier = load(view);
  if (earlier?.isUndone) throw new CordonError("conflict", "The changes were undone before the run was resumed.");
  if (earlier?.isSettled) return;
  if (!earlier) checkApplicable(view, changes);
  // What the user had already done in the same way is not Cordon's to undo.
  const ours = earlier?.changes ?? changes.filter(({ path, after }) => !isSame(entryAt(view.workspace, path), after));
  save(view, { changes: ours, isSettled: false });
  await allOrNone(view, ours, notApplied, undefined);
  save(view, { changes: ours, isSettled: true });
}

/** Puts back what `apply` changed, also after an apply or an undo that was cut short. Gives the changes undone. */
export async function undo(view: View, paths?: readonly string[]): Promise<Change[]> {
  const { changes = [], isSettled = true } = load(view) ?? {};
  const reverse = chosen(changes.map(reversed), paths);
  const blocked = conflicts(view.workspace, reverse, !isSettled);
  if (blocked.length > 0) throw notUndone(blocked);
  if (reverse.length === 0) return [];

  save(view, { changes, isSettled: false });
  await allOrNone(view, reverse, notUndone, { changes, isSettled });
  const undone = new Set(reverse.map(({ path }) => path));
  const left = changes.filter(({ path }) => !undone.has(path));
  save(view, { changes: left, isSettled, isUndone: left.length === 0 });
  return reverse;
}

/** On any failure, what has been done is reversed, and the record becomes `otherwise`. */
async function allOrNone(
  view: View,
  changes: Change[],
  refuse: (paths: string[]) => Error,
  otherwise: Applied | undefined,
): Promise<void> {
  try {
    await carryOut(view, changes, (path) => {
      throw refuse([path]);
    });
  } catch (error) {
    await carryOut(view, changes.map(reversed), () => undefined);
    save(view, otherwise);
    if (error instanceof CordonError) throw error;
    throw new CordonError("tool", `The workspace was left as it was: ${messageOf(error)}.`);
  }
}

/** Each step looks at its path again just before it writes, and does nothing where its work is done. */
async function carryOut(view: View, changes: readonly Change[], onConflict: (path: string) => void): Promise<void> {
  const { workspace } = view;
  const [blobs, pace, touched] = [new Blobs(view.stage), pacer(), new Set<string>()];
  const step = async (change: Change, write: (now: Entry | undefined) => void): Promise<void> => {
    const state = stateOf(workspace, change, true);
    if (state === "neither") onConflict(change.path);
    else if (state !== "after") write(state === "before" ? change.before : undefined);
    touched.add(parentOf(change.path));
    await pace();
  };
  for (const change of changes.toReversed()) {
    attempt(() =>
      workspace.within(change.path, (_place, beside) => fs.rmSync(beside(draftName(change.path)), { force: true })),
    );
    if (mustClear(change)) await step(change, (now) => now && clear(workspace, change));
  }
  for (const change of changes) {
    const { path, after } = change;
    if (after) await step(change, () => put(workspace, path, after, blobs));
  }
  for (const directory of touched) if (workspace.find(directory)?.isDirectory()) sync(workspace.at(directory));
}

/** A rename can replace a file or a link in one step, but not to or from a directory. */
function mustClear({ before, after }: Change): boolean {
  return !!before && (!after || (before.kind === "directory") !== (after.kind === "directory"));
}

function clear(workspace: Tree, { path, before, after }: Change): void {
  if (before?.kind !== "directory") workspace.within(path, (place) => fs.unlinkSync(place));
  // What the user has put in a directory meanwhile keeps it there.
  else if (after || workspace.list(path).size === 0) workspace.within(path, (place) => fs.rmdirSync(place));
}

function put(workspace: Tree, path: string, entry: Entry, blobs: Blobs): void {
  // Root must not leave files that the workspace's owner cannot edit.
  const owner = process.getuid?.() === 0 ? (workspace.find(path) ?? workspace.find(parentOf(path))) : undefined;
  workspace.within(path, (place, beside) => {
    const draft = entry.kind === "directory" ? place : beside(draftName(path));
    if (entry.kind === "directory") fs.mkdirSync(draft, { mode: entry.mode | 0o700 });
    else if (entry.kind === "link") fs.symlinkSync(onDisk(entry.target), draft);
    else writeNew(draft, blobs.read(entry), entry.mode);
    if (owner) fs.lchownSync(draft, owner.uid, owner.gid);
    if (draft !== place) fs.renameSync(draft, place);
  });
}

function writeNew(place: fs.PathLike, content: Buffer, mode: number): void {
  const fd = fs.openSync(place, "wx", 0o600);
  try {
    fs.writeFileSync(fd, content);
    fs.fchmodSync(fd, mode);
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** The same after a crash, so that a draft which was left behind is found. */
function draftName(path: string): string {
  return `.cordon-${hash("sha256", path).slice(0, 16)}`;
}

function stateOf(workspace: Tree, change: Change, mayBeHalfDone: boolean): "before" | "between" | "after" | "neither" {
  const read = attempt(() => ({ now: entryAt(workspace, change.path) }));
  if (!read) return "neither";
  const { now } = read;
  if (isSame(now, change.after)) return "after";
  if (isSame(now, change.before)) return "before";
  return !now && mayBeHalfDone && mustClear(change) ? "between" : "neither";
}

function conflicts(
  workspace: Tree,
  changes: readonly Change[],
  mayBeHalfDone: boolean,
  isKnown: (change: Change) => unknown = () => false,
): string[] {
  const byPath = new Map(changes.map((change) => [change.path, change]));
  const isBlocked = (change: Change): boolean => {
    const { path, before, after } = change;
    const state = stateOf(workspace, change, mayBeHalfDone);
    if (state === "after") return false;
    if (state === "neither" || isKnown(change)) return true;
    if (!after) return false;
    const hasNoParent = !byPath.has(parentOf(path)) && !workspace.find(parentOf(path))?.isDirectory();
    const names = state === "before" && before?.kind === "directory" ? [...workspace.list(path).keys()] : [];
    return hasNoParent || names.some((name) => !byPath.has(child(path, name)) && !name.startsWith(".cordon-"));
  };
  return changes.filter(isBlocked).map(({ path }) => path);
}

function notApplied(paths: readonly string[]): CordonError {
  return conflict(paths, "the run began", "Nothing was applied.");
}

function notUndone(paths: readonly string[]): CordonError {
  return conflict(paths, "the run's changes were applied", "Nothing was undone.");
}

function conflict(paths: readonly string[], since: string, outcome: string): CordonError {
  const names = paths.slice(0, 10).map(quoted).join(", ") + (paths.length > 10 ? ` and ${paths.length - 10} more` : "");
  return new CordonError("conflict", `${names} changed in the workspace after ${since}. ${outcome}`);
}

function reversed({ path, before, after }: Change): Change {
  return { path, before: after, after: before };
}

function load({ stage }: View): Applied | undefined {
  return loadJson(join(stage.tree.root, RECORD));
}

function save({ stage }: View, applied: Applied | undefined): void {
  if (applied) saveJson(join(stage.tree.root, RECORD), applied);
  else stage.tree.remove(RECORD);
}
