/** The references and types of each kind of step, and the shape of what it gives. */
import type { Declares } from "../../config/inputs.ts";
import type { Kind, Step } from "../../config/steps.ts";
import { type WorkflowConfig, walk } from "../../config/workflows.ts";
import type { JsonObject } from "../../core/json.ts";
import { quoted, shorten } from "../../core/printable.ts";
import { didYouMean } from "../../core/suggest.ts";
import { A_DURATION, A_TIME, readDuration, readTime } from "../steps/wait.ts";
import { at, binding, type Place, requireFit, requireSort, type Survey, shapeAt } from "./place.ts";
import {
  ANY,
  anyOf,
  BOOLEAN,
  listShape,
  mapShape,
  NULL,
  NUMBER,
  oneOrOther,
  type Shape,
  sorted,
  TEXT,
} from "./shape.ts";

const ERROR = mapShape(["code", "message", "at"].map((key) => [key, TEXT]));
const MESSAGE = mapShape(
  Object.entries({ from: TEXT, role: TEXT, fixed: BOOLEAN, keep: BOOLEAN, value: ANY, text: TEXT }),
);
const INBOX = listShape(MESSAGE);

const KINDS: { [K in Kind]: (place: Place, step: Step<K>) => Shape } = {
  tool(place, step) {
    const { world, args } = place.survey;
    const offer = world.tools.get(step.tool);
    if (!offer && !world.isUnlocked?.(step.tool)) unknown(place, "tool", step.tool, () => world.tools.keys());
    const name = (path: string): string =>
      path ? `the argument "${path}" of ${step.tool}` : `the input of ${step.tool}`;
    args.set(step, requireFit(at(place, "with"), step.with ?? {}, shapeOf(place, offer?.inputSchema, ANY), name));
    return ANY;
  },

  agent(place, step) {
    const { agents } = place.survey.world;
    const name = typeof step.agent === "string" ? step.agent : undefined;
    const config = name !== undefined && Object.hasOwn(agents, name) ? agents[name] : undefined;
    if (name !== undefined && !config) unknown(place, "agent", name, () => Object.keys(agents));
    if (step.messages) requireSort(at(place, "messages"), step.messages, "a list", "list");
    shapeAt(at(place, "prompt"), step.prompt ?? "");
    requireInputs(place, name ?? "the agent", config?.inputs, step.with);
    return shapeOf(place, step.schema ?? config?.schema, name !== undefined && !config ? ANY : TEXT);
  },

  value: (place, step) => shapeAt(at(place, "value"), step.value),

  ask(place, step) {
    shapeAt(at(place, "ask"), step.ask);
    shapeAt(at(place, "principal"), step.principal ?? "");
    return shapeOf(place, step.schema, TEXT);
  },

  wait(place, { wait }) {
    if (typeof wait === "object" && "signal" in wait) return shapeOf(place, wait.schema, ANY);
    const [here, template, wanted, read] =
      typeof wait === "string"
        ? [at(place, "wait"), wait, A_DURATION, readDuration]
        : [at(place, "wait", "until"), wait.until, A_TIME, readTime];
    const { values } = requireSort(here, template, wanted, "string");
    if (values && !values.some((value) => read(String(value)))) {
      const message = `wait must be ${wanted}, and is ${shorten(quoted(values[0]), 100)}.`;
      place.survey.findings.error("type", here.path, message);
    }
    return NULL;
  },

  fail(place, step) {
    shapeAt(at(place, "fail"), step.fail);
    return NULL;
  },

  switch(place, step) {
    requireSort(
      at(place, "switch"),
      step.switch,
      "text, a number or a boolean",
      "string",
      "number",
      "bool",
      "null_type",
    );
    const cases = Object.entries(step.cases).map(([label, steps]) => ofList(at(place, "cases", label), steps).result);
    return anyOf([...cases, step.default ? ofList(at(place, "default"), step.default).result : NULL]) as Shape;
  },

  foreach(place, step) {
    const { items = ANY } = requireSort(at(place, "foreach"), step.foreach, "a list", "list");
    return listShape(
      ofList(binding(at(place, "steps"), { [step.as ?? "item"]: items, index: NUMBER }), step.steps).result,
    );
  },

  loop(place, step) {
    const initial = shapeAt(at(place, "initial"), step.initial ?? null);
    const pass = binding(place, { previous: ANY, index: NUMBER });
    requireCondition(at(pass, "while"), step.while);
    const { result, after } = ofList(at(pass, "steps"), step.steps);
    requireCondition(at(binding({ ...pass, steps: after.steps }, { result }), "until"), step.until);
    return step.while === undefined ? result : oneOrOther(result, initial);
  },

  parallel(place, { parallel, need = "all" }) {
    const branches = Object.entries(parallel).map(
      ([name, steps]) => [name, ofList(at(place, "parallel", name), steps).result] as const,
    );
    if (need === "first") return anyOf(branches.map(([, shape]) => shape)) ?? ANY;
    return mapShape(branches, need === "all" ? undefined : []);
  },

  graph(outer, { graph: { input = null, nodes, edges, gives } }) {
    const place = at(outer, "graph");
    shapeAt(at(place, "input"), input);
    for (const [name, node] of Object.entries(nodes)) {
      const here = binding(at(place, "nodes", name), { inbox: INBOX, message: MESSAGE, previous: ANY, index: NUMBER });
      const { result, after } = Array.isArray(node) ? ofList(here, node) : ofList(at(here, "do"), node.do);
      if ("emit" in node) shapeAt(at(binding({ ...here, steps: after.steps }, { result }), "emit"), node.emit ?? null);
    }
    for (const [i, edge] of edges.entries()) {
      const here = binding(at(place, "edges", i), { message: MESSAGE });
      requireCondition(at(here, "if"), edge.if);
      if (edge.do) ofList(at(here, "do"), edge.do);
      if (typeof edge.split === "string") requireSort(at(here, "split"), edge.split, "a list", "list");
    }
    return gives === "all" ? INBOX : ANY;
  },

  workflow(place, { workflow: name, with: given }) {
    const { world, outputs } = place.survey;
    const child = Object.hasOwn(world.workflows, name) ? world.workflows[name] : undefined;
    if (!child) unknown(place, "workflow", name, () => Object.keys(world.workflows));
    requireInputs(place, name, child?.inputs, given);
    return outputs.get(name) ?? shapeOf(place, child?.schema, ANY);
  },
};

/** Gives the shape of the workflow's output. */
export function checkTypes(survey: Survey, name: string, { inputs, steps, output, schema }: WorkflowConfig): Shape {
  const ids = new Map([...walk(steps)].flatMap(({ step }) => (step.id ? [[step.id, false] as const] : [])));
  const empty = {
    survey,
    path: ["workflows", name],
    ids,
    tested: new Set<string>(),
    variables: {},
    steps: Object.create(null),
  };
  const request = mapShape(Object.entries(inputs).map(([input, schema]) => [input, survey.schemas.shapeOf(schema)]));
  const place = binding(empty, { inputs: request, prompt: TEXT, principal: TEXT, now: sorted("timestamp") });

  const { result, after } = ofList(at(place, "steps"), steps);
  const wanted = shapeOf(place, schema, ANY);
  const part = (path: string): string => (path ? `"${path}" in the output` : "the output");
  const given =
    output === undefined ? result : requireFit(at({ ...place, steps: after.steps }, "output"), output, wanted, part);
  return schema ? wanted : given;
}

function ofList(place: Place, steps: readonly Step[]): { result: Shape; after: Place } {
  const results: Record<string, Shape> = Object.create(place.steps);
  const after = { ...place, steps: results };
  let result = NULL;
  for (const [index, step] of steps.entries()) {
    result = ofStep(at(after, index), step);
    if (!step.id) continue;
    results[step.id] = result;
    place.ids.set(step.id, true);
  }
  return { result, after };
}

function ofStep(place: Place, step: Step): Shape {
  requireCondition(at(place, "if"), step.if);
  const own = (KINDS[step.kind] as (place: Place, step: Step) => Shape)(place, step);
  const { on_error, undo, id } = step;
  const handled = Array.isArray(on_error)
    ? ofList(binding(at(place, "on_error"), { error: ERROR }), on_error).result
    : NULL;
  if (undo) {
    const steps = Object.assign(Object.create(place.steps), id && { [id]: own });
    ofList(binding(at({ ...place, steps }, "undo"), { result: own }), undo);
  }
  const result = on_error ? oneOrOther(own, handled) : own;
  return step.if === undefined ? result : oneOrOther(result, NULL);
}

function requireCondition(place: Place, condition: string | boolean | undefined): void {
  if (condition !== undefined) requireSort(place, condition, "true or false", "bool");
}

/** An agent that declares no inputs takes any. */
function requireInputs(place: Place, owner: string, declared: Declares["inputs"], given: JsonObject = {}): void {
  const wanted = declared ? place.survey.schemas.shapeOfInputs(declared) : ANY;
  requireFit(at(place, "with"), given, wanted, (path) => `the input "${path}" of ${owner}`);
}

function shapeOf({ survey }: Place, schema: JsonObject | undefined, otherwise: Shape): Shape {
  return schema ? survey.schemas.shapeOf(schema) : otherwise;
}

function unknown({ survey, path }: Place, key: string, name: string, known: () => Iterable<string>): void {
  survey.findings.error(
    "reference",
    [...path, key],
    () => `there is no ${key} ${quoted(name)}.${didYouMean(name, known())}`,
  );
}
