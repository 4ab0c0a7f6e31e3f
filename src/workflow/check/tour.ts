/** Goes through all that a run may do, as ../engine.ts and ../modifiers.ts go through what it does, and notes each call. */
import { labelsGiven } from "../../config/inputs.ts";
import { stepSegment } from "../../config/nests.ts";
import type { Step } from "../../config/steps.ts";
import { holdsSteps } from "../../config/workflows.ts";
import type { Path } from "../../core/json.ts";
import { has, join, LABELS, type Labels, NO_LABELS } from "../../core/labels.ts";
import { composite, flat, UNMARKED } from "../../core/marks.ts";
import { HANDLER } from "../../core/position.ts";
import { Watcher } from "../frame.ts";
import { foreseeAgent } from "./agents.ts";
import { actingAs } from "./children.ts";
import { mayRun } from "./delegators.ts";
import { FLOWS } from "./flows.ts";
import { NOTHING, oneOf } from "./origins.ts";
import { reach } from "./reach.ts";
import { besideThePrompt, CONVERSATION } from "./request.ts";
import { ANY } from "./shape.ts";
import type { Site } from "./site.ts";
import {
  controlled,
  entering,
  evaluate,
  type Foreseen,
  inAnyOrder,
  inside,
  type Stance,
  type Tour,
  underControl,
  whichever,
} from "./stance.ts";
import { doubted, passed } from "./trace.ts";
import { foreseeWorkflow } from "./workflows.ts";
import { entryOf, nodeOf } from "./world.ts";

export type SharedByTours = Pick<Tour, "world" | "survey" | "allowance" | "pages" | "warned">;

/** `untrusted` are the names that a caller would mark, and `sensitive` those that a trigger would. */
export function takeTour(
  given: SharedByTours,
  name: string,
  untrusted: readonly string[],
  sensitive: string[] = [],
): Tour {
  const tour: Tour = {
    ...given,
    sites: [],
    granted: new Set(),
    sources: { untrusted: new Set(), sensitive: new Set() },
    run,
  };
  const entry = entryOf(tour.world, name);
  const outside: Stance = {
    tour,
    node: nodeOf(tour.world, name),
    at: "",
    caller: name,
    depth: 0,
    labels: NO_LABELS,
    tools: new Map(),
    variables: {},
    steps: {},
    watchers: [],
    route: [],
    isUndo: false,
  };
  const root = actingAs(outside, name);

  const request = { untrusted: { prompt: untrusted.includes("prompt"), inputs: [...untrusted] }, sensitive };
  const prompt = entering(root, labelsGiven(entry, request));
  const beside = besideThePrompt(entry, untrusted);
  const names = entry.inputs
    ? Object.keys(entry.inputs)
    : [...new Set([...untrusted, ...sensitive])].filter((input) => input !== "prompt" && !beside.has(input));
  const labelsOf = (input: string): Labels => entering(root, labelsGiven(entry, request, input), ["inputs", input]);
  const marks = composite(Object.fromEntries(names.map((input) => [input, flat(labelsOf(input))])));
  const labels = !("steps" in entry)
    ? foreseeAgent({ ...root, labels: join(prompt, marks.all, entering(root, join(...beside.values()))) }, entry)
    : foreseeWorkflow(root, {
        inputs: { marks, origins: [{ path: ["inputs"] }] },
        prompt: { marks: flat(prompt), origins: undefined },
      }).marks.all;

  // A conversation hands on its view too.
  if (beside.has(CONVERSATION) || tour.sites.some((site) => mayStage(site, tour))) reachApply({ ...root, labels });
  return tour;
}

function mayStage(site: Site, tour: Tour): boolean {
  return site.tool.usesView === true && site.tool.declaration.effect === "stage" && mayRun(site, tour);
}

function reachApply(stance: Stance): void {
  const origins = [{ parts: { paths: undefined, changes: undefined } }];
  const call = { chosenBy: "runtime", marks: UNMARKED, origins, given: ANY } as const;
  reach({ ...stance, at: "apply" }, stance.tour.world.apply, call);
}

function run(stance: Stance, steps: readonly Step[], path: Path): { result: Foreseen; after: Stance } {
  const results: Record<string, Foreseen> = Object.create(stance.steps);
  const after = { ...stance, steps: results };
  let result: Foreseen = { marks: UNMARKED, origins: NOTHING };
  for (const [index, step] of steps.entries()) {
    const own = { ...inside(after, stepSegment(step)), node: [...path, index] };
    const { marks, origins } = conditional(own, step);
    stance.tour.allowance.spend(20 + marks.size + own.watchers.length);
    result = { marks: passed(marks, { node: own.node, what: `the result of step ${step.name}` }), origins };
    if (step.id) results[step.id] = result;
  }
  return { result, after };
}

function conditional(outer: Stance, step: Step): Foreseen {
  if (step.if === false) return { marks: flat(outer.labels), origins: NOTHING };
  if (step.if === undefined || step.if === true) return recovering(outer, step);
  const stance = controlled(outer, evaluate(outer, step.if).marks.all, "if", `the if of step ${step.name}`);
  const { marks, origins } = whichever([recovering(stance, step)]);
  return underControl(stance, { marks, origins: oneOf([origins, NOTHING]) });
}

function recovering(stance: Stance, step: Step): Foreseen {
  const { on_error } = step;
  if (!on_error) return retrying(stance, step);
  const watcher = new Watcher();
  const own = retrying({ ...stance, watchers: [...stance.watchers, watcher] }, step);
  const labels = step.kind === "tool" ? watcher.labels : doubted(watcher.labels);
  const caught = controlled(stance, labels, "on_error", `whether step ${step.name} fails`);
  if (on_error === "continue") {
    return underControl(caught, { marks: whichever([own]).marks, origins: oneOf([own.origins, NOTHING]) });
  }
  const handler = inside(caught, HANDLER, { error: { marks: flat(caught.labels), origins: undefined } });
  return underControl(
    caught,
    whichever([own, stance.tour.run(handler, on_error, [...stance.node, "on_error"]).result]),
  );
}

/** A tool step is tried again only if its call failed, so its own `retry` repeats no act. */
function retrying(stance: Stance, step: Step): Foreseen {
  if (!step.retry?.times) return perform(stance, step);
  const each = step.kind === "tool" ? stance : { ...stance, retry: [...stance.node, "retry"] };
  if (!holdsSteps(step)) return inAnyOrder(stance, () => perform(each, step));
  return inAnyOrder(stance, () => {
    const watcher = new Watcher();
    const first = perform({ ...each, watchers: [...each.watchers, watcher] }, step);
    if (!LABELS.some((label) => has(watcher.labels, label))) return first;
    const again = controlled(each, doubted(watcher.labels), "retry", `whether step ${step.name} is tried again`);
    return perform(again, step);
  });
}

function perform(stance: Stance, step: Step): Foreseen {
  const result = underControl(stance, (FLOWS[step.kind] as (stance: Stance, step: Step) => Foreseen)(stance, step));
  // The steps of a workflow that an agent calls as a tool are never undone.
  if (step.undo && !stance.delegation) {
    const steps = Object.assign(Object.create(stance.steps), step.id && { [step.id]: result });
    const later = { ...inside(stance, "undo", { result }), steps, watchers: [], retry: undefined, isUndo: true };
    stance.tour.run(later, step.undo, [...stance.node, "undo"]);
  }
  return result;
}
