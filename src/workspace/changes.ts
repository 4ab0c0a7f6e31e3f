/** From a view to the changes that may be proposed. The cost is that of what changed, not of the workspace. */
import ignore from "ignore";
import { type Change, isSame, withParents } from "../core/change.ts";
import { attempt, CordonError } from "../core/errors.ts";
import { type Pace, pacer } from "../core/pace.ts";
import { child, isWithin, lineage, nameOf, parentOf } from "../core/paths.ts";
import { showSize } from "../core/size.ts";
import { Blobs, entryAt } from "./blobs.ts";
import { cautioner } from "./cautions.ts";
import { GitIgnore } from "./git.ts";
import { folded, placesIn } from "./hidden.ts";
import { kindOf } from "./tree.ts";
import type { View } from "./view.ts";

export interface ChangeRules {
  /** Git-ignored files to take all the same, written as in .gitignore. */
  include: readonly string[];
  /** Absolute paths of the configuration and the files that it names. */
  protect: readonly string[];
  /** Looks only at and below these. */
  paths?: readonly string[];
}

export type LeftOut = { path: string; why: "ignored" | "hidden" | "protected" | "in the way" };
export type Changes = { changes: Change[]; leftOut: LeftOut[] };

const MAX_CHANGES = 20_000;
const MAX_BYTES = 2 ** 30;

/** Also as Windows and macOS would read a name: `.git.`, `GIT~1`, or with invisible characters in it. */
const NEVER_APPLIED = /^(\.git|git~1|cordon\.(yaml|lock|packs)|cordon~\d\.(yam|loc|pac))[. ]*(:.*)?$/is;

type Exclusion = (path: string, isDirectory: boolean) => LeftOut | undefined;
type Candidate = Change & { isWanted: boolean };

export async function findChanges(view: View, rules: ChangeRules, signal?: AbortSignal): Promise<Changes> {
  const [pace, exclusion] = [pacer(signal), excluder(view, rules)];
  const paths = await touchedPaths(view, rules, exclusion, pace);
  const { candidates, leftOut } = await compare(view, paths, exclusion, pace);
  // A directory that was made only for what is left out is no change.
  const hollow = new Set([...leftOut.keys()].flatMap((path) => lineage(parentOf(path))));
  const wanted = withParents(candidates, ({ path, before, isWanted }) => isWanted && (!!before || !hollow.has(path)));
  const changes = await preserve(view, removable(view, wanted, leftOut), pace);
  return { changes, leftOut: [...leftOut.values()] };
}

/** What the run has removed or written, parents first. */
async function touchedPaths({ stage }: View, rules: ChangeRules, exclusion: Exclusion, pace: Pace): Promise<string[]> {
  const paths = new Set(stage.bases.keys());
  const mayHoldChanges = (path: string): boolean => {
    const why = exclusion(path, true)?.why;
    return !why || (why === "ignored" && rules.include.length > 0);
  };
  for (const [path] of stage.files.stat("") ? stage.files.walk("", mayHoldChanges) : []) {
    paths.add(path);
    await pace();
  }
  const isAsked = (path: string): boolean =>
    rules.paths?.some((asked) => isWithin(asked, path) || isWithin(path, asked)) ?? true;
  return [...paths].filter(isAsked).sort();
}

async function compare(
  view: View,
  paths: readonly string[],
  exclusion: Exclusion,
  pace: Pace,
): Promise<{ candidates: Candidate[]; leftOut: Map<string, LeftOut> }> {
  const { workspace, stage } = view;
  const candidates: Candidate[] = [];
  const leftOut = new Map<string, LeftOut>();
  let bytes = 0;
  for (const path of paths) {
    await pace();
    const [now, staged] = [workspace.find(path), stage.files.find(path)];
    const isDirectory = (staged ?? now)?.isDirectory() ?? false;
    const excluded =
      now && kindOf(now) === "other" ? ({ path, why: "in the way" } as const) : exclusion(path, isDirectory);
    if (excluded) leftOut.set(excluded.path, excluded);
    if (excluded && (excluded.why !== "ignored" || !staged?.isDirectory())) continue;
    bytes += (now?.size ?? 0) + (staged?.size ?? 0);
    if (bytes > MAX_BYTES || candidates.length > MAX_CHANGES) throw tooMuch();

    const [before, after] = [attempt(() => entryAt(workspace, path)), entryAt(stage.files, path)];
    if (now && !before) {
      leftOut.set(path, { path, why: "in the way" });
      continue;
    }
    const conflict = view.isInConflict(path) || undefined;
    if (!isSame(before, after)) candidates.push({ path, before, after, conflict, isWanted: !excluded });
  }
  return { candidates, leftOut };
}

/** Keeps both sides of each change, and adds what an approver should know of it. */
async function preserve({ workspace, stage }: View, candidates: readonly Candidate[], pace: Pace): Promise<Change[]> {
  const [blobs, caution] = [new Blobs(stage), cautioner()];
  const changes: Change[] = [];
  for (const { isWanted: _, ...change } of candidates) {
    blobs.keep(workspace, change.path, change.before);
    blobs.keep(stage.files, change.path, change.after);
    // One zero byte, which most languages allow in a comment, is enough to keep a file's content out of the diff.
    const isUnseen =
      change.after?.kind === "file" &&
      [change.before, change.after].some((e) => e?.kind === "file" && blobs.read(e).includes(0));
    const cautions = [caution(change), isUnseen && "is binary, so the diff does not show it"];
    changes.push({ ...change, caution: cautions.filter(Boolean).join("; ") || undefined });
    await pace();
  }
  blobs.sync();
  return changes;
}

/** Gives the outermost reason for which a path is not applied, if there is one. */
function excluder(view: View, { include, protect }: ChangeRules): Exclusion {
  const git = new GitIgnore(view);
  const included = ignore({ allowRelativePaths: true }).add([...include]);
  const own = placesIn(view.workspace.root, protect);
  const isProtected = (path: string, isDirectory: boolean): boolean =>
    NEVER_APPLIED.test(nameOf(path).replace(/\p{Default_Ignorable_Code_Point}/gu, "")) ||
    // A link or a file in the place of a directory on the way to one of them would take it over too.
    own.some((place) => place === folded(path) || (isWithin(folded(path), place) && (!isDirectory || isLink(path))));
  const isLink = (path: string): boolean => view.workspace.find(path)?.isSymbolicLink() ?? false;

  return (path, isDirectory) => {
    const first = (test: (step: string, isDirectory: boolean) => boolean): string | undefined =>
      lineage(path).find((step) => test(step, isDirectory || step !== path));
    const isHidden = (step: string, isDirectory: boolean): boolean =>
      view.hidden.hasEntry(step, isDirectory) ||
      (view.hidden.hasEntry(step, !isDirectory) && view.workspace.find(step)?.isDirectory() === !isDirectory);
    const [kept, hidden] = [first(isProtected), first(isHidden)];
    if (kept) return { path: kept, why: "protected" };
    if (hidden) return { path: hidden, why: "hidden" };
    const ignored = first((step, isDirectory) => git.ignoresEntry(step, isDirectory));
    const isTaken = (): boolean =>
      included.ignores(isDirectory ? `${path}/` : path) || (view.stage.bases.has(path) && git.isTracked(path));
    return ignored && !isTaken() ? { path: ignored, why: "ignored" } : undefined;
  };
}

/** A directory stays as long as anything is left in it, such as a hidden file that the run never saw. */
function removable<C extends Change>({ workspace }: View, changes: readonly C[], leftOut: Map<string, LeftOut>): C[] {
  const gone = new Set<string>();
  const isPossible = ({ path, before, after }: C): boolean => {
    const names = before?.kind === "directory" ? (attempt(() => [...workspace.list(path).keys()]) ?? [""]) : [];
    const isEmptied = names.every((name) => gone.has(child(path, name)));
    if (isEmptied && !after) gone.add(path);
    if (!isEmptied && after) leftOut.set(path, { path, why: "in the way" });
    return isEmptied;
  };
  return changes.toReversed().filter(isPossible).reverse();
}

function tooMuch(): CordonError {
  const limits = `${MAX_CHANGES.toLocaleString("en-US")} paths or ${showSize(MAX_BYTES)}`;
  return new CordonError(
    "limit",
    `The changes come to more than ${limits}. Have git ignore build output and packages. \`cordon diff --path\` shows a part.`,
  );
}
