/** An ended run, as the run that retries or compensates it sees it. */

import { nestsOf } from "../../config/nests.ts";
import type { Step } from "../../config/steps.ts";
import { type Visit, type WorkflowConfig, walk } from "../../config/workflows.ts";
import type { NewArtifact } from "../../core/artifact.ts";
import { APPLY } from "../../core/change.ts";
import { declare } from "../../core/declaration.ts";
import { CordonError } from "../../core/errors.ts";
import type { Recorded, RunStarted } from "../../core/events.ts";
import { canonical } from "../../core/json.ts";
import { keyOf } from "../../core/position.ts";
import { History } from "../../gate/history.ts";
import { type EarlierAct, Inheritance } from "../../gate/inheritance.ts";
import type { Offer } from "../../gate/tool.ts";
import { succeeded } from "../../gate/tool-result.ts";
import { OFFERS } from "../code.ts";
import { type Frozen, frozenOf } from "../frozen.ts";
import type { Home } from "../home.ts";
import type { RunOptions } from "../request.ts";
import { type Rehearsed, rehearse } from "./rehearse.ts";

/** Refuses a run that could still act, and one that has been followed already. */
export async function requireFollowable({ store: { runs } }: Home, id: string): Promise<void> {
  const { status, conversation } = await runs.get(id);
  const follower = await runs.follower(id);
  if (conversation) throw new CordonError("usage", `${id} is part of a conversation. Send another message in that.`);
  if (follower) throw alreadyFollowed(id, follower, await runs.started(follower).catch(() => undefined));
  if (status === "running" || status === "waiting") {
    throw new CordonError("conflict", `${id} has not ended. Carry it on with \`cordon resume\`, or cancel it first.`);
  }
}

function alreadyFollowed(id: string, follower: string, started?: RunStarted): CordonError {
  const what = started && frozenOf(started).compensation && !frozenOf(started).retry ? "compensated" : "retried";
  return new CordonError("conflict", `${id} was ${what} by ${follower}, so it is that run which can be taken further.`);
}

export async function isErased({ store }: Home, id: string): Promise<boolean> {
  return !!(await store.runs.get(id)).erased_at;
}

export async function recall(home: Home, id: string): Promise<Rehearsed> {
  return rehearse(id, await settledEvents(home, id), home.redactor);
}

/** Those of these runs that have not been erased. */
export async function recallAll(home: Home, ids: Iterable<string>): Promise<Rehearsed[]> {
  const runs: Rehearsed[] = [];
  for (const id of ids) if (!(await isErased(home, id))) runs.push(await recall(home, id));
  return runs;
}

/** A run's events, with a result for each act that a person found to be applied after the run had ended. */
export async function settledEvents({ store, redactor }: Home, id: string): Promise<Recorded[]> {
  const events = await store.runs.verifiedEvents(id);
  const history = new History(events);
  const offers = offersOf(history);
  for (const [at, { result, requested, waits }] of history.positions) {
    const decision = waits.uncertain?.closed?.decision;
    if (result || decision?.kind !== "applied") continue;
    const declaration = { ...declare(offers.get(requested?.tool ?? "")?.declaration), trusted: [] };
    const settled = succeeded(at, decision.result ?? { applied: true }, declaration, redactor);
    events.push({ ...settled, seq: events.length + 1, time: Date.now() });
  }
  return events;
}

export function offersOf({ positions }: History): Map<string, Offer> {
  const result = positions.get(OFFERS)?.result;
  const offers = result?.type === "fact" ? (result.value as unknown as Offer[]) : [];
  return new Map(offers.map((offer) => [offer.name, offer]));
}

/** What this run, or any that it retries, may have done to the world. Applied files are for `cordon undo`. */
export function actsOf({ run, history }: Rehearsed): EarlierAct[] {
  const earlier = new Inheritance(frozenOf(history.started).retry).outstanding(history);
  return [...earlier, ...[...history.acts.values()].map((act) => ({ ...act, run }))].filter(
    ({ tool }) => tool !== APPLY,
  );
}

/** The request that began a run, for another that is to be the same. */
export function optionsOf(started: RunStarted): RunOptions {
  const { prompt, inputs, principal, untrusted } = started;
  const { model, onAsk, isDryRun: dryRun, workspace } = frozenOf(started);
  const marked = [...(untrusted.prompt ? ["prompt"] : []), ...untrusted.inputs];
  const attachments = started.attachments?.map(({ name, file }) => ({ name, content: (file as NewArtifact).content }));
  return {
    prompt,
    inputs,
    attachments,
    principal,
    untrusted: marked,
    model,
    onAsk,
    dryRun,
    include: [...workspace.include],
  };
}

/** Finds the step at a position, through child workflows: one visit for each workflow on the way, or none. */
export function stepFinder(workflows: Readonly<Record<string, WorkflowConfig>>, root: string): (at: string) => Visit[] {
  const indexes = new Map(
    Object.entries(workflows).map(([name, { steps }]) => [name, new Map([...walk(steps)].map((v) => [v.key, v]))]),
  );
  const find = (name: string, segments: readonly string[]): Visit[] => {
    for (let length = segments.length; length > 0; length--) {
      const visit = indexes.get(name)?.get(segments.slice(0, length).join("/"));
      if (!visit) continue;
      if (length === segments.length) return [visit];
      const inner = visit.step.kind === "workflow" ? find(visit.step.workflow, segments.slice(length)) : [];
      return inner.length > 0 ? [visit, ...inner] : [];
    }
    return [];
  };
  return (at) => find(root, keyOf(at).split("/"));
}

/** What a step does. When it runs, how it recovers, and the steps inside it are other matters. */
export function definitionOf(step: Step, { agents, models }: Frozen): string {
  const others = ["if", "retry", "timeout", "on_error", ...nestsOf(step).map(({ path }) => path[0])];
  const own = Object.entries(step).filter(([key]) => !others.includes(key));
  const agent = step.kind !== "agent" ? undefined : typeof step.agent === "string" ? agents[step.agent] : step.agent;
  const { provider, model, url, script, temperature, options } = (agent && models[agent.model]?.[0]) ?? {};
  return canonical([Object.fromEntries(own), agent, [provider, model, url, script, temperature, options]]);
}
