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
import { type ChangeRules, type Changes, findChanges, type LeftOut } from "../workspace/changes.ts";
import { Stage } from "../workspace/stage.ts";
import { realOrSame } from "../workspace/tree.ts";
import { View, type ViewOptions } from "../workspace/view.ts";
import { frozenOf } from "./frozen.ts";

/** The position at which a run records what it found in its view. */
export const PROPOSAL = "changes";

/** What is hidden now is hidden as well as what was hidden when the run began. */
export function openView(run: string, started: RunStarted, now: ViewOptions["hide"] = { lists: [], paths: [] }): View {
  const { workspace, views, since, hide } = frozenOf(started).workspace;
  return new View({
    workspace,
    since,
    conversation: started.conversation,
    directory: join(realOrSame(views), run),
    hide: { lists: [...hide.lists, ...now.lists], paths: [...hide.paths, ...now.paths] },
  });
}

/** A run of a conversation goes on with the view of the one before. */
export function takeOverView(run: string, started: RunStarted): void {
  const views = realOrSame(frozenOf(started).workspace.views);
  if (started.conversation && started.follows) Stage.takeOver(join(views, started.follows), join(views, run));
}

/** Offers what the run has changed to the gate, as one call. The view is kept, whatever the answer. */
export async function offerChanges(gate: Gate, scope: Scope, view: View, rules: ChangeRules): Promise<void> {
  // A view that has been removed since its changes were offered must not pass for one that had none.
  if (view.stage.isEmpty && !gate.isWindingUp) return;
  await gate.windUp();
  const { changes, leftOut } = await gate.fact(PROPOSAL, async (signal) => {
    return toJson(await view.exclusive(() => findChanges(view, rules, signal))) as Changes;
  });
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
