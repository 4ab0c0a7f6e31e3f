/** A run's view, from its opening to the one approval that ends it. */
import { join } from "node:path";
import { APPLY, notable, type Proposal } from "../core/change.ts";
import { CordonError } from "../core/errors.ts";
import type { RunStarted } from "../core/events.ts";
import { toJson } from "../core/json.ts";
import { quoted } from "../core/printable.ts";
import type { Scope } from "../gate/context.ts";
import type { Gate } from "../gate/gate.ts";
import { fsApply } from "../tools/fs/apply.ts";
import { Blobs } from "../workspace/blobs.ts";
import { type ChangeRules, type Changes, findChanges, type LeftOut } from "../workspace/changes.ts";
import { Stage } from "../workspace/stage.ts";
import { realOrSame } from "../workspace/tree.ts";
import { View, type ViewOptions } from "../workspace/view.ts";
import { bundle } from "./cluster/proposal.ts";
import { frozenOf } from "./frozen.ts";
import type { Home } from "./home.ts";

/** The position at which a run records what it found in its view. */
export const PROPOSAL = "changes";

/** The view as the run recorded it. What is hidden now is hidden as well as what was hidden when the run began. */
export function recordedView(run: string, started: RunStarted, now: Partial<ViewOptions> = {}): View {
  const { workspace, views, since, hide } = frozenOf(started).workspace;
  const { lists = [], paths = [] } = now.hide ?? {};
  return new View({
    workspace,
    since,
    conversation: started.conversation,
    directory: join(realOrSame(views), run),
    ...now,
    // Then and now are mostly the same, and each path costs a look at the disk.
    hide: { lists: [...hide.lists, ...lists], paths: [...new Set([...hide.paths, ...paths])] },
  });
}

/** In a cluster a run may have been planned on any node, and what it recorded of that one does not hold here. */
export function openView(
  home: Home,
  run: string,
  started: RunStarted,
  now?: Pick<ViewOptions, "hide" | "since">,
): View {
  const node = home.node();
  if (node === null) return recordedView(run, started, now && { hide: now.hide });
  return recordedView(run, started, {
    hide: { lists: [], paths: home.services().hidden },
    ...now,
    directory: join(viewsOf(home, started), run),
    requireIntact() {
      if (home.node() !== node) throw new CordonError("store", `The node ${node} has lost its staged views.`);
    },
  });
}

/** Refuses what needs the disk of another node. `what` is such as "undo its changes". */
export async function requireView(home: Home, run: string, what: string): Promise<void> {
  const node = await home.holderOf(run);
  if (node) throw viewIsOn(node, run, what);
}

export function viewIsOn(node: string, run: string, what: string): CordonError {
  return new CordonError("conflict", `The staged workspace of ${run} is on the node ${node}. Go there to ${what}.`);
}

/** The runs of its conversation that may have the view until this one takes it over. */
export function holdersBefore(started: RunStarted): string[] {
  return frozenOf(started).past?.heldBy ?? (started.conversation && started.follows ? [started.follows] : []);
}

/** Completes an edit that a kill left half taken in, where the node that planned this run could not. */
export async function mendHeldView(home: Home, started: RunStarted): Promise<void> {
  for (const run of frozenOf(started).past?.heldBy ?? []) await new Stage(join(viewsOf(home, started), run)).finish();
}

/** A run of a conversation goes on with the view of the one before. */
export function takeOverView(home: Home, run: string, started: RunStarted): void {
  for (const holder of holdersBefore(started)) {
    const views = viewsOf(home, started);
    Stage.takeOver(join(views, holder), join(views, run));
  }
}

function viewsOf({ store, views }: Home, started: RunStarted): string {
  return realOrSame(store.isCluster ? views.directory : frozenOf(started).workspace.views);
}

/**
 * Offers what the run has changed to the gate, as one call. The view is kept, whatever the answer.
 * With `isShared`, the content goes into the store too, for approvers on other nodes.
 */
export async function offerChanges(
  gate: Gate,
  scope: Scope,
  view: View,
  rules: ChangeRules,
  isShared = false,
): Promise<void> {
  // A view that has been removed since its changes were offered must not pass for one that had none.
  if (view.stage.isEmpty && !gate.isWindingUp) return;
  await gate.windUp();
  const { changes, leftOut } = await gate.fact(
    PROPOSAL,
    async (signal) => toJson(await view.exclusive(() => findChanges(view, rules, signal))) as Changes,
    (found) => (isShared ? bundle(found.changes, new Blobs(view.stage)) : undefined),
  );
  for (const warning of showLeftOut(leftOut)) gate.warn(warning);
  if (changes.length === 0) return;

  const tool = fsApply(view);
  const args: Proposal = { paths: notable(changes).map(({ path }) => path), changes };
  const outcome = await gate.call({ ...scope, tools: new Map([[APPLY, { offer: tool, tool }]]) }, "apply", {
    tool: APPLY,
    args,
  });
  const kept = view.conversation ? "The changes stay staged." : `\`cordon diff ${gate.run}\` still shows the changes.`;
  if (outcome.status === "failed") throw new CordonError("conflict", `${outcome.message} ${kept}`);
  if (outcome.status !== "ok") gate.warn(`The workspace was not changed. ${kept}`);
}

const WHY: Record<LeftOut["why"], string> = {
  ignored: "Left out, because git ignores them (--include takes them)",
  hidden: "Left out, because files with such names are hidden",
  protected: "Left out, because git's and Cordon's own files are never applied",
  "in the way": "Left out, because something that the run could not see or read is in the way",
};

export function showLeftOut(leftOut: readonly LeftOut[]): string[] {
  return Object.entries(WHY).flatMap(([why, sentence]) => {
    const paths = leftOut.filter((item) => item.why === why).map(({ path }) => quoted(path));
    const more = paths.length > 8 ? ` and ${paths.length - 8} more` : "";
    return paths.length > 0 ? [`${sentence}: ${paths.slice(0, 8).join(", ")}${more}.`] : [];
  });
}
