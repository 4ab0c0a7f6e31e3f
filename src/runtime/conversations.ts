/** A conversation is a line of runs, each following the last. None stores a copy of it: it is read from their journals. */
import type { Entry } from "../agent/entry.ts";
import { compactionOf, labelsReadIn, transcriptOf } from "../agent/transcript.ts";
import type { AgentConfig } from "../config/schema.ts";
import { CordonError } from "../core/errors.ts";
import type { RunStarted } from "../core/events.ts";
import { inRun, join, type Labels, NO_LABELS } from "../core/labels.ts";
import { hasEnded } from "../core/run.ts";
import { History } from "../gate/history.ts";
import { OFFERS } from "./code.ts";
import { type Frozen, frozenOf, type Past } from "./frozen.ts";
import type { Home } from "./home.ts";
import { isErased, settledEvents } from "./recovery/forerunner.ts";
import { initialLabels, taskOf } from "./request.ts";
import { holdersBefore, mendHeldView, openView, takeOverView } from "./staging.ts";

/** What a run's code is given of its conversation. */
export interface Earlier {
  entries: Entry[];
  last?: History;
}

/** Makes a new run the next of its conversation. */
export async function placed(home: Home, started: RunStarted, conversation: string): Promise<RunStarted> {
  const follows = await home.store.runs.latestIn(started.principal, conversation);
  const frozen = frozenOf(started);
  const past: Past = follows ? await pastAfter(home, follows, frozen) : { runs: 0, labels: NO_LABELS };
  return { ...started, conversation, follows, frozen: { ...frozen, past } };
}

async function pastAfter(home: Home, id: string, next: Frozen): Promise<Past> {
  const { status, waiting } = await home.store.runs.get(id);
  if (!hasEnded(status)) {
    const advice = `Carry it on with \`cordon resume ${id}\`, or cancel it.`;
    throw new CordonError("conflict", `The conversation's last run is still ${status}. ${advice}`);
  }
  // A model that is told to go on could otherwise repeat the act, and be allowed to.
  for (const { id: wait, tool } of waiting) {
    const advice = `Find out, and say so with \`cordon resolve ${wait}\`.`;
    throw new CordonError("conflict", `Nobody knows yet whether ${tool} took effect in this conversation. ${advice}`);
  }
  const history = new History(await settledEvents(home, id));
  const { past, workspace } = frozenOf(history.started);
  if (workspace.workspace !== next.workspace.workspace) {
    throw new CordonError("conflict", `That conversation is about the workspace ${workspace.workspace}.`);
  }
  const after = { runs: compactionOf(history) ? 1 : (past?.runs ?? 0) + 1, labels: labelsAfter(id, history) };
  if (await home.holderOf(id)) {
    // A run takes the view over before it records its tools.
    return { ...after, heldBy: [...(history.positions.has(OFFERS) ? [] : holdersBefore(history.started)), id] };
  }
  // It may have been cancelled before it had taken the view over, or killed in the middle of an edit.
  await mendHeldView(home, history.started);
  takeOverView(home, id, history.started);
  const { stage } = openView(home, id, history.started);
  await stage.finish();
  return { ...after, staged: stage.key };
}

/** The labels of all that a conversation has read by the end of this run. Each source names its run. */
export function labelsAfter(id: string, history: History): Labels {
  const { started } = history;
  const own = join(
    initialLabels(started, frozenOf(started).agents[started.name] as AgentConfig),
    labelsReadIn(history),
  );
  return inRun(id, own);
}

/** Where a run has been erased, the history begins after it. */
export async function earlierOf(home: Home, started: RunStarted): Promise<Earlier> {
  const histories: History[] = [];
  let id = started.follows;
  while (id && histories.length < (frozenOf(started).past?.runs ?? 0) && !(await isErased(home, id))) {
    const history = new History(await settledEvents(home, id));
    histories.at(-1)?.follow(history);
    histories.push(history);
    id = history.started.follows;
  }
  const entries = histories.toReversed().flatMap((run) => transcriptOf(run, taskOf(run.started, run.handles)));
  return { entries, last: histories[0] };
}
