/** What a person can ask about a conversation between its runs, and the changes that they can take back. */
import type { Change } from "../core/change.ts";
import type { RunStarted } from "../core/events.ts";
import type { Labels } from "../core/labels.ts";
import type { Run } from "../core/run.ts";
import { History } from "../gate/history.ts";
import { appliedChanges } from "../workspace/apply.ts";
import { type Diff, diffOf, undoRun } from "./changes.ts";
import { earlierOf, labelsAfter } from "./conversations.ts";
import type { Home } from "./home.ts";
import { mendHeldView, openView, requireView, takeOverView } from "./staging.ts";

/** The runs of a conversation up to this one, latest first. It stops at one that has been erased. */
export async function* runsUpTo({ store: { runs } }: Home, id: string | undefined): AsyncGenerator<Run> {
  for (
    let run = id && (await runs.get(id));
    run && !run.erased_at;
    run = run.follows && (await runs.get(run.follows))
  ) {
    yield run;
  }
}

/** The last run of each of a principal's conversations, latest first. */
export async function* lastRuns({ store: { runs } }: Home, principal: string): AsyncGenerator<[string, RunStarted]> {
  for (const id of await runs.conversations(principal)) yield [id, await runs.started(id)];
}

/** The run's own history, joined to that of the runs before it. */
export async function historyAt(home: Home, id: string): Promise<History> {
  const history = new History(await home.store.runs.verifiedEvents(id));
  const { last } = await earlierOf(home, history.started);
  if (last) history.follow(last);
  return history;
}

export async function labelsAt({ store }: Home, id: string): Promise<Labels> {
  return labelsAfter(id, new History(await store.runs.verifiedEvents(id)));
}

/** What the view holds after the last run, and the workspace does not. */
export async function stagedAt(home: Home, last: string): Promise<Diff> {
  const started = await home.store.runs.started(last);
  await mendHeldView(home, started);
  takeOverView(home, last, started);
  return diffOf(home, last, { include: [] });
}

export async function discardStaged(home: Home, last: string): Promise<void> {
  await requireView(home, last, "discard it");
  openView(home, last, await home.store.runs.started(last)).stage.discard();
}

/** Puts back the latest changes that were applied and have not been undone. Gives nothing if there are none. */
export async function undoLatest(home: Home, last: string): Promise<Change[] | undefined> {
  await requireView(home, last, "undo its changes");
  for await (const { id } of runsUpTo(home, last)) {
    if (appliedChanges(openView(home, id, await home.store.runs.started(id))).length > 0) return undoRun(home, id);
  }
  return undefined;
}
