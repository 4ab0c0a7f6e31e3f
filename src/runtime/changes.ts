/** What a person can do with a run's changes: see them, approve them, and undo them. None needs a configuration. */
import { posix } from "node:path";
import { APPLY, type Change, chosen, type Proposal } from "../core/change.ts";
import { CordonError } from "../core/errors.ts";
import { quoted } from "../core/printable.ts";
import { hasEnded, type Waiting } from "../core/run.ts";
import { didYouMean } from "../core/suggest.ts";
import type { Store } from "../store/store.ts";
import * as applying from "../workspace/apply.ts";
import { Blobs } from "../workspace/blobs.ts";
import { type Changes, findChanges } from "../workspace/changes.ts";
import { localUser } from "./environment.ts";
import { frozenOf } from "./frozen.ts";
import type { Home } from "./home.ts";
import { thisProcess } from "./process-identity.ts";
import { openView, PROPOSAL, showLeftOut } from "./staging.ts";

export interface DiffOptions {
  paths?: readonly string[];
  /** Git-ignored files to show as well. */
  include?: readonly string[];
}

/** What the run proposed, if it has; otherwise what its view holds at this moment. */
export async function changesOf(
  store: Store,
  run: string,
  { paths, include }: DiffOptions = {},
): Promise<Changes & { blobs: Blobs }> {
  const started = await store.runs.started(run);
  const [view, rules] = [openView(run, started), frozenOf(started).workspace];
  const proposal = (await store.runs.verifiedEvents(run)).find(
    (event) => event.type === "fact" && event.at === PROPOSAL,
  );
  // A kill may have left an edit half taken in.
  if (!(await store.runs.standing(run)).driven) await view.stage.finish();
  const found =
    proposal?.type === "fact" && !include
      ? (proposal.value as Changes)
      : await findChanges(view, { ...rules, paths, include: [...rules.include, ...(include ?? [])] });
  return { ...found, changes: select(found.changes, paths), blobs: new Blobs(view.stage) };
}

/** Refuses an approval that could not be carried out, so that the choice is still there to be made. */
export async function checkApproval(
  store: Store,
  run: string,
  wait: Waiting,
  paths?: readonly string[],
): Promise<void> {
  if (!isProposal(wait)) {
    if (paths) throw new CordonError("usage", `Paths can be chosen only for ${APPLY}.`);
    return;
  }
  const changes = select(wait.args.changes, paths);
  try {
    applying.checkApplicable(openView(run, await store.runs.started(run)), changes);
  } catch (error) {
    if (error instanceof CordonError) error.message += " The approval still waits: choose other paths, or deny it.";
    throw error;
  }
}

export function isProposal(wait: Waiting): wait is Waiting & { args: Proposal } {
  return wait.kind === "approval" && wait.tool === APPLY;
}

export async function undoRun(
  store: Store,
  run: string,
  paths?: readonly string[],
  by = localUser(),
): Promise<Change[]> {
  const { status, driven } = await store.runs.standing(run);
  // A run that has ended could be erased meanwhile, and its view removed with the undo half done.
  const lease = hasEnded(status) ? await store.runs.claim(run, thisProcess()) : undefined;
  if (hasEnded(status) ? !lease : driven) throw new CordonError("conflict", `${run} is still running.`);
  const heartbeat = setInterval(() => lease?.checkIn().catch(() => undefined), 1000);
  try {
    return await putBack(store, run, paths, by);
  } finally {
    clearInterval(heartbeat);
    await lease?.release(status, undefined).catch(() => undefined);
  }
}

async function putBack(store: Store, run: string, paths: readonly string[] | undefined, by: string): Promise<Change[]> {
  const view = openView(run, await store.runs.started(run));
  const applied = applying.appliedChanges(view);
  if (applied.length === 0) throw new CordonError("conflict", `${run} has applied nothing that is not undone.`);
  const wanted = select(applied, paths).map(({ path }) => path);
  await store.record({ type: "run.undone", run, paths: wanted, by });
  return applying.undo(view, paths);
}

/** As a person may type them: `./src/` for `src`. */
export function tidyPaths(paths: readonly string[] | undefined): string[] | undefined {
  return paths?.map((path) => posix.join(path, ".").replace(/^\.$/, ""));
}

function select(changes: readonly Change[], paths: readonly string[] | undefined): Change[] {
  if (paths?.length === 0) throw new CordonError("usage", "No path was chosen.");
  const stray = paths?.find((path) => chosen(changes, [path]).length === 0);
  if (stray === undefined) return chosen(changes, paths);
  const hint =
    didYouMean(
      stray,
      changes.map(({ path }) => path),
    ) || " Paths start at the workspace.";
  throw new CordonError("usage", `No change is at or below ${quoted(stray)}.${hint}`);
}

/** A run's changes as a person reads them. */
export interface Diff {
  changes: Change[];
  /** The patch of each file, with known secrets redacted. A binary file has no lines. */
  files: { path: string; header: string[]; lines?: string[] }[];
  /** In plain words, what the view holds and the changes do not. */
  left_out: string[];
}

export async function diffOf({ store, redactor }: Home, run: string, options?: DiffOptions): Promise<Diff> {
  const { changes, leftOut, blobs } = await changesOf(store, run, options);
  const { filePatches } = await import("../workspace/patch.ts");
  const files = [...filePatches(changes, blobs)].map(({ path, header, lines }) => ({
    path,
    header,
    lines: lines?.map((line) => redactor.knownOnly(Buffer.from(line, "latin1").toString())),
  }));
  return { changes, files, left_out: showLeftOut(leftOut) };
}
