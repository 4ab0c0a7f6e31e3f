/** What a person can do with a run's changes: see them, approve them, and undo them. None needs a configuration. */
import { posix } from "node:path";
import { APPLY, type Change, chosen, type Proposal } from "../core/change.ts";
import { CordonError } from "../core/errors.ts";
import type { Fact } from "../core/events.ts";
import { quoted } from "../core/printable.ts";
import { hasEnded, type Waiting } from "../core/run.ts";
import { showSize } from "../core/size.ts";
import { didYouMean } from "../core/suggest.ts";
import * as applying from "../workspace/apply.ts";
import { Blobs, type Contents } from "../workspace/blobs.ts";
import { type Changes, findChanges } from "../workspace/changes.ts";
import { MAX_SHARED_BYTES, unbundle } from "./cluster/proposal.ts";
import { requireEngine } from "./cluster/route.ts";
import { localUser } from "./environment.ts";
import { frozenOf } from "./frozen.ts";
import type { Home } from "./home.ts";
import { thisProcess } from "./process-identity.ts";
import { openView, PROPOSAL, requireView, showLeftOut, viewIsOn } from "./staging.ts";

export interface DiffOptions {
  paths?: readonly string[];
  /** Git-ignored files to show as well. */
  include?: readonly string[];
}

interface Shown extends Changes {
  blobs: Contents;
  /** The node that has the view, if that is another. */
  node?: string;
}

/** What the run proposed, if it has; otherwise what its view holds at this moment. */
export async function changesOf(home: Home, run: string, { paths, include }: DiffOptions = {}): Promise<Shown> {
  const { runs } = home.store;
  const started = await runs.started(run);
  const proposal = include ? undefined : await proposalOf(home, run);
  const node = await home.holderOf(run);
  if (node) {
    if (!proposal) throw viewIsOn(node, run, "see changes that it has not proposed");
    const { changes, leftOut, file } = proposal;
    if (!file && changes.length > 0) throw notShared(node, run);
    const blobs = unbundle(changes, file ? await runs.content(run, file.id) : Buffer.alloc(0));
    return { changes: select(changes, paths), leftOut, blobs, node };
  }
  const [view, rules] = [openView(home, run, started), frozenOf(started).workspace];
  // A kill may have left an edit half taken in.
  if (!(await runs.standing(run)).driven) await view.stage.finish();
  const { changes, leftOut } =
    proposal ?? (await findChanges(view, { ...rules, paths, include: [...rules.include, ...(include ?? [])] }));
  return { changes: select(changes, paths), leftOut, blobs: new Blobs(view.stage) };
}

async function proposalOf({ store }: Home, run: string): Promise<(Changes & Pick<Fact, "file">) | undefined> {
  const found = (await store.runs.verifiedEvents(run)).find((event) => event.type === "fact" && event.at === PROPOSAL);
  return found?.type === "fact" ? { ...(found.value as Changes), file: found.file } : undefined;
}

function notShared(node: string, run: string): CordonError {
  return viewIsOn(
    node,
    run,
    `see or approve its changes, since the store has no copy (it takes up to ${showSize(MAX_SHARED_BYTES)})`,
  );
}

/**
 * Refuses an approval that could not be carried out, so that the choice is still there to be made. Another node than
 * the view's knows only of the conflicts that there were when the changes were proposed.
 */
export async function checkApproval(home: Home, run: string, wait: Waiting, paths?: readonly string[]): Promise<void> {
  if (!isProposal(wait)) {
    if (paths) throw new CordonError("usage", `Paths can be chosen only for ${APPLY}.`);
    return;
  }
  const changes = select(wait.args.changes, paths);
  const node = await home.holderOf(run);
  if (node && !(await proposalOf(home, run))?.file) throw notShared(node, run);
  try {
    if (node) applying.checkKnownConflicts(changes);
    else applying.checkApplicable(openView(home, run, await home.store.runs.started(run)), changes);
  } catch (error) {
    if (error instanceof CordonError) error.message += " The approval still waits: choose other paths, or deny it.";
    throw error;
  }
}

export function isProposal(wait: Waiting): wait is Waiting & { args: Proposal } {
  return wait.kind === "approval" && wait.tool === APPLY;
}

export async function undoRun(home: Home, run: string, paths?: readonly string[], by = localUser()): Promise<Change[]> {
  const { store } = home;
  await requireView(home, run, "undo its changes");
  const { status, driven } = await store.runs.standing(run);
  requireEngine(await store.runs.started(run));
  // A run that has ended could be erased meanwhile, and its view removed with the undo half done.
  const lease = hasEnded(status) ? await store.runs.claim(run, thisProcess()) : undefined;
  if (hasEnded(status) ? !lease : driven) throw new CordonError("conflict", `${run} is still running.`);
  const heartbeat = setInterval(() => lease?.checkIn().catch(() => undefined), 1000);
  try {
    return await putBack(home, run, paths, by);
  } finally {
    clearInterval(heartbeat);
    await lease?.release(status, undefined).catch(() => undefined);
  }
}

async function putBack(home: Home, run: string, paths: readonly string[] | undefined, by: string): Promise<Change[]> {
  const { store } = home;
  const view = openView(home, run, await store.runs.started(run));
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
  /** In a cluster: says which node has the workspace, if that is another. */
  elsewhere?: string;
}

export async function diffOf(home: Home, run: string, options?: DiffOptions): Promise<Diff> {
  const { changes, leftOut, blobs, node } = await changesOf(home, run, options);
  const { filePatches } = await import("../workspace/patch.ts");
  const files = [...filePatches(changes, blobs)].map(({ path, header, lines }) => ({
    path,
    header,
    lines: lines?.map((line) => home.redactor.knownOnly(Buffer.from(line, "latin1").toString())),
  }));
  const elsewhere =
    node && `The workspace is on the node ${node}, which checks for newer conflicts when it applies changes.`;
  return { changes, files, left_out: showLeftOut(leftOut), ...(elsewhere && { elsewhere }) };
}
