/** What a retry may take over from the run that it follows. The gate holds each call to that as it comes. */

import { walk } from "../../config/workflows.ts";
import { CordonError } from "../../core/errors.ts";
import type { RunStarted } from "../../core/events.ts";
import { canonical, toJson } from "../../core/json.ts";
import { CLOCK, choiceAt, enclosing, isTiming, isWithin, stepOf } from "../../core/position.ts";
import { didYouMean } from "../../core/suggest.ts";
import type { History, Position } from "../../gate/history.ts";
import type { EarlierAct, Legacy } from "../../gate/inheritance.ts";
import { type Frozen, frozenOf, type Origin } from "../frozen.ts";
import type { Home } from "../home.ts";
import { planRun } from "../program.ts";
import type { Project } from "../project.ts";
import { compensationAgain } from "./compensate.ts";
import {
  actsOf,
  definitionOf,
  offersOf,
  optionsOf,
  recall,
  recallAll,
  requireFollowable,
  stepFinder,
} from "./forerunner.ts";
import type { Finished, Rehearsed } from "./rehearse.ts";

export interface RetryOptions {
  /** The id of a step. It, and those after it, run again even if they finished. */
  from?: string;
  /** In place of the same inputs of the run. */
  inputs?: Readonly<Record<string, unknown>>;
}

export interface RetryPlan {
  /** The positions of finished steps. Each is reused if it comes to be given what it was given before. */
  reuse: string[];
  /** Finished steps that are not. */
  again: { at: string; why: string }[];
  /** Acts that were made, or may have been, and are not reused. A person is asked before any could be repeated. */
  acts: (EarlierAct & { uncertain: boolean })[];
}

type Calls = [at: string, position: Position][];

export async function planRetry(
  home: Home,
  project: Project,
  origin: Origin,
  id: string,
  { from, inputs }: RetryOptions,
): Promise<{ started: RunStarted; plan: RetryPlan }> {
  await requireFollowable(home, id);
  const last = await recall(home, id);
  const { history } = last;
  if (history.ended?.status === "succeeded" && from === undefined && !inputs) {
    throw new CordonError("conflict", `${id} succeeded. To run part of it again, say from which step with --from.`);
  }
  const before = frozenOf(history.started);
  const started = before.compensation
    ? await compensationAgain(home, project, origin, history.started)
    : await sameRequest(project, origin, history.started, inputs);

  // A retry that failed early did not come to all that it might have reused. That is still on offer.
  const reached = new Set([...history.positions.keys()].map(stepOf));
  const plan: RetryPlan = { reuse: [], again: [], acts: [] };
  const reuse = new Map<string, Set<string>>();
  for (const source of [last, ...(await recallAll(home, Object.keys(before.retry?.reuse ?? {})))]) {
    const offered = new Set(before.retry?.reuse[source.run]);
    const whyAgain = reasonsToRunAgain(source, started, from);
    const callsByStep = groupedByStep(source.history);
    for (const done of source.finished) {
      const at = stepOf(done.frame.at);
      const calls = (callsByStep.get(at) ?? []).filter(([call]) => isWithin(call, done.frame.at));
      if (source !== last && (reached.has(at) || !calls.every(([call]) => offered.has(call)))) continue;
      const why = whyAgain(done, calls);
      if (!why) for (const [call] of calls) reuse.set(source.run, (reuse.get(source.run) ?? new Set()).add(call));
      if (calls.every(([call]) => call.endsWith(`/${CLOCK}`))) continue;
      if (why) plan.again.push({ at, why });
      else plan.reuse.push(at);
    }
  }

  const legacy = legacyOf(last);
  plan.acts = legacy.acts
    .filter(({ run, at }) => !reuse.get(run)?.has(at))
    .map((act) => ({ ...act, uncertain: act.run === id && !!history.positions.get(act.at)?.intent }));
  const retry = { ...legacy, reuse: Object.fromEntries([...reuse].map(([run, calls]) => [run, [...calls]])) };
  return { started: { ...started, follows: id, frozen: toJson({ ...frozenOf(started), retry }) }, plan };
}

function legacyOf(last: Rehearsed): Legacy {
  const { started, signals, pendingSignals } = last.history;
  const { retry } = frozenOf(started);
  const acts = actsOf(last);
  const around = acts.flatMap(({ at }) => enclosing(at));
  const actedOn = new Set(around.flatMap((at) => [choiceAt(at, "handler"), choiceAt(at, "branches")]));
  const unheard = retry?.signals.filter(({ id }) => !signals.has(id)) ?? [];
  return {
    acts,
    choices: [...new Set([...(retry?.choices ?? []), ...last.choices])].filter((choice) => actedOn.has(choice)),
    signals: [...unheard, ...pendingSignals.values()].map(({ id, name, payload, by, sentAt }) => ({
      id,
      name,
      payload,
      by,
      sentAt,
    })),
  };
}

/** Inputs that the corrected file no longer declares are dropped. */
function sameRequest(
  project: Project,
  origin: Origin,
  old: RunStarted,
  changed: RetryOptions["inputs"],
): Promise<RunStarted> {
  const { inputs: declared } = project.entry(old.name);
  const isKept = (name: string): boolean => !declared || Object.hasOwn(declared, name);
  const options = optionsOf(old);
  const inputs = { ...Object.fromEntries(Object.entries(old.inputs).filter(([name]) => isKept(name))), ...changed };
  const untrusted = (options.untrusted as string[]).filter((name) => name === "prompt" || isKept(name));
  const { trigger, sensitive, vouched } = old;
  return planRun(project, origin, old.name, { ...options, inputs, untrusted }, { trigger, sensitive, vouched });
}

function groupedByStep({ positions }: History): Map<string, Calls> {
  const groups = new Map<string, Calls>();
  for (const [at, position] of positions) {
    if (!position.result || isTiming(at)) continue;
    const group = groups.get(stepOf(at)) ?? [];
    groups.set(stepOf(at), group);
    group.push([at, position]);
  }
  return groups;
}

function reasonsToRunAgain(
  { history, exhausted }: Rehearsed,
  started: RunStarted,
  from: string | undefined,
): (done: Finished, calls: Calls) => string | undefined {
  const [before, now] = [frozenOf(history.started), frozenOf(started)];
  const find = stepFinder(now.workflows, started.name);
  const later = from === undefined ? new Set() : stepsFrom(now, started.name, from);
  const offers = offersOf(history);
  const stages = ({ requested }: Position): boolean =>
    offers.get(requested?.tool ?? "")?.declaration.effect === "stage";
  const hasStaged = [...history.positions.values()].some(stages);
  const usesView = (call: Position): boolean => stages(call) || /^(fs|skill)\./.test(call.requested?.tool ?? "");
  const hasNewInputs = canonical(started.inputs) !== canonical(history.started.inputs);

  return ({ frame, step }, calls) => {
    const visits = find(frame.at);
    const present = now.compensation ? step : visits.at(-1)?.step;
    if (!present) return "it is no longer there";
    if (later.has(visits[0]?.key)) return `it is not before ${from}`;
    if (definitionOf(step, before) !== definitionOf(present, now)) return "its definition has changed";
    if (hasStaged && calls.some(([, call]) => usesView(call))) return "a retry has a new copy of the workspace";
    if (step.kind === "ask" && hasNewInputs) return "it was answered for other inputs";
    const isPoll = exhausted.some((loop) => isWithin(frame.at, loop)) && !calls.some(([at]) => history.acts.has(at));
    if (isPoll) return "its loop did not end";
    const result = step.kind === "tool" ? history.positions.get(frame.at)?.result : undefined;
    const wasHeld = result?.type === "tool.result" && result.outcome.status === "held";
    return wasHeld ? "it was held back" : undefined;
  };
}

function stepsFrom({ workflows, compensation }: Frozen, name: string, from: string): Set<string> {
  const visits = compensation || !Object.hasOwn(workflows, name) ? [] : [...walk(workflows[name]?.steps ?? [])];
  const first = visits.findIndex(({ step }) => step.name === from);
  if (first >= 0) return new Set(visits.slice(first).map(({ key }) => key));
  const names = visits.map(({ step }) => step.name);
  const hint = didYouMean(from, names) || (names.length > 0 ? ` It has: ${names.slice(0, 20).join(", ")}.` : "");
  throw new CordonError("usage", `${compensation ? "A compensation" : name} has no step "${from}".${hint}`);
}
