/** From the judgements of a tour to the calls of a report: one for each tool of each step, however often it is reached. */
import { showPath } from "../../core/fields.ts";
import type { Path } from "../../core/json.ts";
import { has } from "../../core/labels.ts";
import { labelsOutside, partOf } from "../../core/marks.ts";
import { canDoHarm } from "../../gate/call.ts";
import { advise } from "./advice.ts";
import { AIDS } from "./agents.ts";
import { runs } from "./delegators.ts";
import type { Bench, Judgement, Outcome } from "./judge.ts";
import type { Call, Reason, SteeringPath } from "./report.ts";
import { type Hop, isTrace, type Trace } from "./trace.ts";

const MAX_POSITIONS = 20;
const MAX_PATHS = 4;
const MAX_ROUTES = 8;
const MAX_HOPS = 12;

export async function callsOf(judgements: readonly Judgement[], bench: Bench): Promise<Call[]> {
  const groups = new Map<string, Judgement[]>();
  for (const judgement of judgements) {
    const { node, tool, isUndo } = judgement.site;
    const key = JSON.stringify([node, tool.name, isUndo]);
    if (!groups.get(key)?.push(judgement)) groups.set(key, [judgement]);
  }
  const isNotable = ({ site, worst, outcomes }: Judgement): boolean =>
    canDoHarm(worst) ||
    outcomes.some(({ action }) => (AIDS.includes(site.tool) ? action === "ask" : action !== "allow"));
  const calls: Call[] = [];
  for (const visits of groups.values()) if (visits.some(isNotable)) calls.push(await callOf(visits, bench));
  return calls;
}

async function callOf(visits: readonly Judgement[], bench: Bench): Promise<Call> {
  const exposed = visits.filter(({ isExposed }) => isExposed);
  const { site, effect, worst } = exposed[0] ?? (visits[0] as Judgement);
  const outcomes = visits.flatMap((visit) => visit.outcomes);
  const verdict = verdictOf(outcomes);
  const asks = outcomes.filter(({ action }) => action === "ask");
  const isPinned = outcomes.some(({ code }) => code === "pinned");
  const telling = asks.length > 0 ? asks : outcomes.filter(({ code }) => !isPinned || code !== "allowed");
  const reasons = telling.map(({ code, message, policy }): Reason => ({ code, message, policy }));
  if (worst.isAlwaysSteered && asks.length > 0) {
    const what =
      site.chosenBy === "runtime" ? "It ends a run that has staged changes, and" : "With network, it acts and";
    reasons.unshift({ code: "always_steered", message: `${what} always counts as steered.` });
  }
  bench.tour.allowance.spend(exposed.length > 0 ? 50 : 5);
  return {
    tool: site.tool.name,
    effect,
    caller: site.caller,
    node: showPath(site.node),
    where: whereIs(site.node, bench),
    at: [...new Set(visits.map((visit) => visit.site.at))].slice(0, MAX_POSITIONS),
    chosen_by: site.chosenBy,
    routes: routesTo(visits, bench),
    in_undo: site.isUndo,
    verdict,
    reasons: [...new Map(reasons.map((reason) => [reason.message, reason])).values()],
    steering: exposed.length > 0 ? steeringOf(exposed.flatMap((visit) => visit.outcomes)) : undefined,
    paths: pathsTo(exposed, bench),
    suggestions: await advise(visits, bench),
  };
}

/** Those on which it is not sure to be stopped, if there are any. */
function routesTo(visits: readonly Judgement[], bench: Bench): Call["routes"] {
  const open = visits.filter(({ outcomes }) => outcomes.some(runs));
  const routes = new Map((open.length > 0 ? open : visits).map(({ site }) => [JSON.stringify(site.route), site.route]));
  return [...routes.values()]
    .slice(0, MAX_ROUTES)
    .map((route) =>
      route.map(({ caller, tool, node }) => ({ caller, tool, node: showPath(node), where: whereIs(node, bench) })),
    );
}

function verdictOf(outcomes: readonly Outcome[]): Call["verdict"] {
  const actions = new Set(outcomes.map(({ action }) => action));
  if (actions.has("ask")) return actions.size === 1 ? "will_ask" : "may_ask";
  if (actions.has("allow")) return "never_asks";
  return actions.has("shadow") ? "shadowed" : "denied";
}

/** A quota, a retry and an expiry to come ask whoever steered the call, or if nobody did. */
function steeringOf(outcomes: readonly Outcome[]): Call["steering"] {
  if (outcomes.some(({ action, code }) => action === "ask" && !["quota", "retry", "until"].includes(code)))
    return "open";
  return outcomes.some(({ code }) => code === "pinned") ? "pinned" : "blocked";
}

/** One from each source, to a destination or else to the call's scope. */
function pathsTo(exposed: readonly Judgement[], bench: Bench): SteeringPath[] {
  const ends = new Map<string, [Trace | undefined, Hop]>();
  for (const { site, worst } of exposed) {
    const { node, marks, scope, tool, chosenBy } = site;
    const add = (traces: readonly Trace[], sink: Hop): void => {
      for (const trace of traces) {
        const key = `${showPath(trace.first.node)} ${trace.first.what}`;
        if (!ends.has(key)) ends.set(key, [trace, sink]);
      }
    };
    const control =
      chosenBy === "step"
        ? `whether ${tool.name} is called`
        : `${chosenBy === "script" ? "the script" : site.caller}'s call to ${tool.name}`;
    if (chosenBy !== "runtime") add(scope.untrusted.filter(isTrace), { node, what: control });
    for (const key of Object.keys(marks.parts ?? { "": 0 })) {
      const labels = labelsOutside(tool.declaration.content, partOf(marks, key), [key]);
      const sink = { node, key: ["with", key], what: `${key ? `the argument ${key}` : "an argument"} of ${tool.name}` };
      if (has(labels, "untrusted")) add(labels.untrusted.filter(isTrace), sink);
    }
    if (worst.isAlwaysSteered && ends.size === 0) ends.set("", [undefined, { node, what: tool.name }]);
  }

  return [...ends.values()].slice(0, MAX_PATHS).map(([trace, sink]) => {
    const hops = [sink];
    for (let step = trace; step?.before && hops.length < MAX_HOPS; step = step.before) hops.unshift(step.last);
    hops.unshift(trace?.first ?? { node: sink.node, what: "the files of the workspace" });
    return {
      hops: hops.map(({ node, key = [], what }) => ({
        node: showPath(node),
        where: whereIs([...node, ...key], bench),
        what,
      })),
      omitted: (trace?.length ?? 1) + 1 - hops.length,
    };
  });
}

/** A step is where it starts, and anything else is where its key is. */
function whereIs(path: Path, { tour }: Bench): string {
  return tour.world.where(path, typeof path.at(-1) === "number" ? undefined : "key");
}
