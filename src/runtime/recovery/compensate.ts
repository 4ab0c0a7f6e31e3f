/** From an ended run to the run that undoes it. */
import type { Step } from "../../config/steps.ts";
import { CordonError } from "../../core/errors.ts";
import type { RunStarted } from "../../core/events.ts";
import { canonical, toJson } from "../../core/json.ts";
import { enclosing, within, withoutAttempts } from "../../core/position.ts";
import { REVISION, VERSION } from "../../core/version.ts";
import type { EarlierAct } from "../../gate/inheritance.ts";
import { HELD } from "../../workflow/evaluate.ts";
import { captureUndo, pooled, type Undo } from "../../workflow/undo.ts";
import { type Frozen, frozenOf, type Origin } from "../frozen.ts";
import type { Home } from "../home.ts";
import { freeze } from "../program.ts";
import type { Project } from "../project.ts";
import {
  actsOf,
  definitionOf,
  isErased,
  optionsOf,
  recall,
  recallAll,
  requireFollowable,
  stepFinder,
} from "./forerunner.ts";
import type { Rehearsed } from "./rehearse.ts";

export interface CompensationPlan {
  /** Latest first: a finished step's position, what its `undo` runs, and whether that has changed since the run. */
  undo: { of: string; steps: string[]; changed: boolean }[];
  /** Acts that no `undo` covers. */
  left: EarlierAct[];
}

type Planned = Promise<{ started: RunStarted; plan: CompensationPlan }>;

export async function planCompensation(home: Home, project: Project, origin: Origin, id: string): Planned {
  await requireFollowable(home, id);
  const [uncertain] = (await home.store.runs.get(id)).waiting;
  if (uncertain) {
    const next = `Find out, and say so with \`cordon resolve ${uncertain.id}\`.`;
    throw new CordonError("conflict", `Nobody knows yet whether ${uncertain.tool} took effect in ${id}. ${next}`);
  }
  const { compensation, isDryRun } = frozenOf(await home.store.runs.started(id));
  if (compensation) {
    throw new CordonError("usage", `${id} is a compensation. If it failed, \`cordon retry\` takes it further.`);
  }
  if (isDryRun) throw new CordonError("usage", `${id} was a dry run, so there is nothing to undo.`);
  const planned = await planUndos(home, project, origin, id);
  if (planned.plan.undo.length > 0) return planned;
  const acts = planned.plan.left.map(({ at }) => at).slice(0, 8);
  const hint = acts.length > 0 ? ` Give one to ${acts.join(", ")}, and try again.` : "";
  throw new CordonError("usage", `No step that ${id} finished has an \`undo\`.${hint}`);
}

/** For the retry of a compensation. Its `undo`s are taken afresh, unless the run that they undo has been erased. */
export async function compensationAgain(
  home: Home,
  project: Project,
  origin: Origin,
  old: RunStarted,
): Promise<RunStarted> {
  const { compensation } = frozenOf(old) as Required<Frozen>;
  if (!(await isErased(home, compensation.of))) {
    return (await planUndos(home, project, origin, compensation.of)).started;
  }
  return startOf([old], await freeze(project, origin, old.name, optionsOf(old)), compensation, old.vouched);
}

/** A retry may have left acts of the runs before it as they stood. Those are undone after its own. */
async function planUndos(home: Home, project: Project, origin: Origin, id: string): Planned {
  const last = await recall(home, id);
  const old = last.history.started;
  const now = await freeze(project, origin, old.name, optionsOf(old));
  const acts = actsOf(last);
  const earlier = new Set(
    acts
      .map(({ run }) => run)
      .filter((run) => run !== id)
      .reverse(),
  );
  const sources = [last, ...(await recallAll(home, earlier))];

  const left = new Map(acts.map((act) => [`${act.run} ${act.at}`, act]));
  const standing = new Set(left.keys());
  const times = new Map<string, number>();
  const undos: (Undo & { isChanged: boolean })[] = [];
  for (const source of sources) {
    const [undoOf, actsWithin] = [undoFinder(source, now), actIndex(source)];
    for (const { frame, step, result } of source.finished.toReversed()) {
      const own = (actsWithin.get(frame.at) ?? []).map((at) => `${source.run} ${at}`);
      const stands = own.length > 0 ? own.every((act) => standing.has(act)) : source === last && result.value !== HELD;
      // Counted whether or not it has an undo, so that adding one to the file moves no other.
      const at = within(withoutAttempts(frame.at), "undo");
      const time = (times.get(at) ?? 0) + 1;
      times.set(at, time);
      const undo = stands && undoOf(frame.at, step);
      if (!undo) continue;
      const isChanged = undo !== step.undo && canonical(undo) !== canonical(step.undo ?? null);
      undos.push({ ...captureUndo(frame, step, result, undo, time > 1 ? `${at} ${time}` : at), isChanged });
      for (const act of own) left.delete(act);
    }
  }

  const plan = {
    undo: undos.map(({ of, body, isChanged }) => ({ of, steps: body.map(targetOf), changed: isChanged })),
    left: [...left.values()],
  };
  const compensation = { of: id, undos: pooled(undos.map(({ isChanged: _, ...undo }) => undo)) };
  const runs = sources.map(({ history }) => history);
  const vouched = runs.flatMap(({ provenance }) => provenance.vouched());
  return {
    started: startOf(
      runs.map(({ started }) => started),
      now,
      compensation,
      vouched,
    ),
    plan,
  };
}

/**
 * An `undo` counts as it is now, since it may have been mended, if the file surely has the same step. One with no id goes
 * by its place among its like, which may since have been taken by another.
 */
function undoFinder({ history: { started } }: Rehearsed, now: Frozen): (at: string, step: Step) => Step[] | undefined {
  const find = stepFinder(now.workflows, started.name);
  return (at, step) => {
    const present = find(at).at(-1)?.step ?? step;
    const isSame = step.id
      ? targetOf(present) === targetOf(step)
      : definitionOf(present, now) === definitionOf(step, frozenOf(started));
    return (isSame ? present : step).undo;
  };
}

/** The positions of the acts within each position. */
function actIndex({ history }: Rehearsed): Map<string, string[]> {
  const index = new Map<string, string[]>();
  for (const act of history.acts.keys()) {
    for (const at of enclosing(act)) {
      if (!index.has(at)) index.set(at, []);
      index.get(at)?.push(act);
    }
  }
  return index;
}

/** `earlier` is latest first. An old `undo` may need an agent or a workflow that the file no longer has. */
function startOf(
  earlier: readonly RunStarted[],
  now: Frozen,
  compensation: Required<Frozen>["compensation"],
  vouched: RunStarted["vouched"],
): RunStarted {
  const all = [...earlier.map(frozenOf).reverse(), now];
  const merged = (key: "agents" | "workflows" | "models") => Object.assign({}, ...all.map((frozen) => frozen[key]));
  const frozen = {
    ...now,
    agents: merged("agents"),
    workflows: merged("workflows"),
    models: merged("models"),
    compensation,
  };
  const { name, principal, prompt, inputs, untrusted, sensitive, trigger, route } = earlier[0] as RunStarted;
  const request = {
    name,
    principal,
    prompt,
    inputs,
    untrusted,
    sensitive,
    trigger,
    vouched,
    route: { ...route, revision: REVISION },
  };
  return { type: "run.started", engine: VERSION, ...request, follows: compensation.of, frozen: toJson(frozen) };
}

function targetOf(step: Step): string {
  return step.kind === "tool" ? step.tool : step.kind === "workflow" ? `workflow ${step.workflow}` : `a ${step.kind}`;
}
