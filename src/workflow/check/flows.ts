/** How labels pass through each kind of step. Each entry mirrors its file in ../steps, for every run at once. */
import { type Declares, requestLabels } from "../../config/inputs.ts";
import { branchSegment, caseSegment } from "../../config/nests.ts";
import type { Kind, Step } from "../../config/steps.ts";
import type { WorkflowConfig } from "../../config/workflows.ts";
import type { JsonObject } from "../../core/json.ts";
import { join, labelled, NO_LABELS } from "../../core/labels.ts";
import {
  anyPartOf,
  composite,
  either,
  flat,
  listOf,
  mapLabels,
  raised,
  resultMarks,
  UNMARKED,
} from "../../core/marks.ts";
import { dependOn, Watcher } from "../frame.ts";
import { configOf } from "../steps/agent.ts";
import { signalLabels } from "../steps/wait.ts";
import { inputMarks } from "../steps/workflow.ts";
import { CODE_RUN, foreseeAgent, foreseeScript } from "./agents.ts";
import { actingAs } from "./children.ts";
import { mayRun } from "./delegators.ts";
import { foreseeGraph } from "./graph.ts";
import { EACH, NOTHING, oneOf, originsOf, originsOfPart } from "./origins.ts";
import { dependOnDeclared, onResult, reach, returnedBy } from "./reach.ts";
import { ANY } from "./shape.ts";
import {
  controlled,
  entering,
  evaluate,
  type Foreseen,
  inAnyOrder,
  inside,
  OPAQUE,
  type Stance,
  underControl,
  whichever,
} from "./stance.ts";
import { doubted, passed, signature, through } from "./trace.ts";
import { foreseeWorkflow } from "./workflows.ts";
import { standIn } from "./world.ts";

/** After so many passes, a loop's `previous` gets one label for all of it, and can then hardly grow. */
const PASSES_APART = 3;

export const FLOWS: { [K in Kind]: (stance: Stance, step: Step<K>) => Foreseen } = {
  tool(stance, step) {
    const { tour, delegation, node } = stance;
    const tool = tour.world.tools.get(step.tool) ?? standIn(step.tool);
    tour.granted.add(step.tool);
    const { marks, origins } = evaluate(stance, step.with ?? {});
    const isWithheld = delegation && tour.world.tools.has(step.tool) && !stance.tools.has(step.tool);
    const args = { marks, origins, given: tour.survey.args.get(step) ?? ANY };
    const site = reach(stance, tool, { chosenBy: "step", ...args, isWithheld });
    const given = join(stance.labels, marks.all);
    if (step.tool === CODE_RUN && !isWithheld) {
      dependOnDeclared(stance, [{ offer: tool }]);
      const labels = join(stance.labels, through(marks.all, { node, key: ["with"], what: "the code of the script" }));
      // Unlike any other call, a script can act and then fail.
      const retry = step.retry?.times ? [...node, "retry"] : stance.retry;
      const result = mayRun(site, tour) ? foreseeScript({ ...stance, labels, retry }) : labels;
      dependOn(stance, given);
      return { marks: flat(result), origins: undefined };
    }
    const own = isWithheld ? NO_LABELS : returnedBy(stance, tool);
    dependOn(stance, join(given, own));
    return { marks: resultMarks(given, onResult(tool, own), tool.declaration.trusted), origins: [{ site, path: [] }] };
  },

  agent(stance, step) {
    const name = typeof step.agent === "string" ? step.agent : undefined;
    const config = configOf(step.agent, stance.tour.world.agents);
    const prompt = evaluate(stance, step.prompt ?? "");
    const told = join(
      evaluate(stance, step.messages ?? []).marks.all,
      prompt.marks.all,
      inputsFor(stance, config, step.with).marks.all,
    );
    const hop = { node: stance.node, what: `what ${name ?? "the agent"} is told` };
    const labels = join(stance.labels, through(told, hop), entering(stance, requestLabels(config)));
    const own = name ? actingAs(stance, name) : { ...stance, tools: new Map() };
    const answer = foreseeAgent({ ...own, labels }, config);
    dependOn(stance, answer);
    dependOnDeclared(stance, own.tools.values());
    return { marks: flat(answer), origins: undefined };
  },

  value: (stance, step) => evaluate(stance, step.value),

  ask(stance, step) {
    const asked = [step.ask, step.principal ?? ""].map((text) => evaluate(stance, text).marks.all);
    const own = entering(stance, labelled(["sensitive"], { at: stance.at, what: "an answer" }));
    return { marks: flat(join(...asked, own)), origins: undefined };
  },

  wait(stance, { wait }) {
    if (typeof wait === "string" || "until" in wait) {
      evaluate(stance, typeof wait === "string" ? wait : wait.until);
      return { marks: UNMARKED, origins: NOTHING };
    }
    const labels = entering(stance, signalLabels(wait, stance.at));
    dependOn(stance, labels);
    return { marks: flat(labels), origins: undefined };
  },

  fail(stance, step) {
    evaluate(stance, step.fail);
    return { marks: UNMARKED, origins: [] };
  },

  switch(outer, step) {
    const stance = controlled(outer, evaluate(outer, step.switch).marks.all, "switch", "the switch");
    const run = (steps: Step[], label: string | undefined, ...keys: string[]): Foreseen =>
      stance.tour.run(inside(stance, caseSegment(label)), steps, [...stance.node, ...keys]).result;
    const cases = Object.entries(step.cases).map(([label, steps]) => run(steps, label, "cases", label));
    const otherwise = step.default ? run(step.default, undefined, "default") : { marks: UNMARKED, origins: NOTHING };
    return underControl(stance, whichever([...cases, otherwise]));
  },

  foreach(outer, step) {
    const { marks, origins } = evaluate(outer, step.foreach);
    const stance = controlled(outer, marks.form, "foreach", "which items the foreach has");
    const each = raised(mapLabels(anyPartOf(marks), doubted), marks.form);
    const item = { marks: each, origins: originsOfPart(origins, EACH) };
    const pass = inside(stance, undefined, { [step.as ?? "item"]: item, index: OPAQUE });
    const { result } = inAnyOrder(stance, () => stance.tour.run(pass, step.steps, [...stance.node, "steps"]));
    // Merging two results can be coarser than either, even if they are alike.
    return { marks: listOf(whichever([result, result]).marks, marks.form), origins: undefined };
  },

  loop: (stance, step) => inAnyOrder(stance, () => loopToFixedPoint(stance, step)),

  graph: (stance, step) => inAnyOrder(stance, () => foreseeGraph(stance, step.graph)),

  parallel(stance, { parallel, need = "all" }) {
    const count = Object.keys(parallel).length;
    const race = (need === "all" ? count : need === "first" ? 1 : need) < count ? new Watcher() : undefined;
    const inner = { ...stance, watchers: race ? [...stance.watchers, race] : stance.watchers };
    const results = inAnyOrder(stance, () =>
      Object.entries(parallel).map(([name, steps]) => {
        const path = [...stance.node, "parallel", name];
        return [name, stance.tour.run(inside(inner, branchSegment(name)), steps, path).result] as const;
      }),
    );
    const byName = {
      marks: composite(Object.fromEntries(results.map(([name, { marks }]) => [name, marks]))),
      origins: [{ parts: Object.fromEntries(results.map(([name, { origins }]) => [name, origins])) }],
    };
    const result = need === "first" ? whichever(results.map(([, branch]) => branch)) : byName;
    if (!race) return result;
    return underControl(controlled(stance, doubted(race.labels), "need", "who wins the race"), whichever([result]));
  },

  workflow(stance, { workflow: name, with: given }) {
    const { world, allowance } = stance.tour;
    allowance.spend(100);
    const { marks, origins } = inputsFor(stance, world.workflows[name] as WorkflowConfig, given);
    // The run fails here.
    if (stance.depth >= world.depth) return { marks: UNMARKED, origins: [] };
    const inputs = { marks: passed(marks, { node: stance.node, key: ["with"], what: `an input of ${name}` }), origins };
    const prompt = { marks: flat(stance.labels), origins: undefined };
    return foreseeWorkflow({ ...actingAs(stance, name), depth: stance.depth + 1 }, { inputs, prompt });
  },
};

function inputsFor(stance: Stance, owner: Declares, template: JsonObject = {}): Foreseen {
  const given = evaluate(stance, template);
  const names = Object.keys(owner.inputs ?? template);
  for (const name of names) entering(stance, requestLabels(owner, name));
  const marks = inputMarks(owner, names, given.marks);
  const originsOfInput = (name: string): Foreseen["origins"] =>
    Object.hasOwn(template, name)
      ? originsOfPart(given.origins, name)
      : originsOf(owner.inputs?.[name]?.default ?? null);
  return { marks, origins: [{ parts: Object.fromEntries(names.map((name) => [name, originsOfInput(name)])) }] };
}

function loopToFixedPoint(start: Stance, step: Step<"loop">): Foreseen {
  const initial = evaluate(start, step.initial ?? null);
  let stance = start;
  let previous = whichever([initial]).marks;
  let result = initial;
  const state = (): string => signature(flat(stance.labels)) + signature(previous);
  for (let index = 0, before = ""; before !== state(); index++) {
    before = state();
    const pass = (): Stance => inside(stance, undefined, { previous: { ...OPAQUE, marks: previous }, index: OPAQUE });
    if (step.while !== undefined) {
      stance = controlled(stance, evaluate(pass(), step.while).marks.all, "while", "the loop's while");
    }
    if (index === step.loop) break;
    const body = stance.tour.run(pass(), step.steps, [...start.node, "steps"]);
    result = body.result;
    if (step.until !== undefined) {
      const { marks } = evaluate(inside(body.after, undefined, { result }), step.until);
      stance = controlled(stance, marks.all, "until", "the loop's until");
    }
    previous = either(previous, whichever([result]).marks);
    if (index >= PASSES_APART) previous = flat(previous.all);
  }
  const origins = oneOf([initial.origins, result.origins]);
  return underControl(stance, step.while === undefined ? result : { marks: previous, origins });
}
