/** `mode: plan`. The model commits to a workflow before anything is read, so what is read can choose no tool. */
import { stringify } from "yaml";
import { agentOf } from "../../agent/cast.ts";
import { runAgent } from "../../agent/loop.ts";
import type { AgentConfig } from "../../config/schema.ts";
import { name as inputName } from "../../config/values.ts";
import { asText, type Json, type JsonObject } from "../../core/json.ts";
import { has, join, type Labels, NO_LABELS } from "../../core/labels.ts";
import type { Marked } from "../../core/marks.ts";
import { PLAN, within } from "../../core/position.ts";
import { controlled, type Frame, inside } from "../frame.ts";
import { runWorkflow } from "../steps/workflow.ts";
import { briefFor } from "./brief.ts";
import { type Plan, reviewPlan } from "./review.ts";

/** The frame's scope is the agent's: its name and its tools. */
export async function runPlanned(
  outer: Frame,
  agent: AgentConfig,
  request: { prompt: Marked; inputs: Marked },
  names: Labels = NO_LABELS,
): Promise<Marked> {
  const { gate, cast, compile } = outer.engine;
  const { model, schema, instructions } = agent;
  const given = Object.keys(request.inputs.value as JsonObject).filter((input) => inputName.safeParse(input).success);
  const inputs = agent.inputs ?? Object.fromEntries(given.map((input) => [input, {}]));
  const tools = new Map([...outer.scope.tools].map(([name, { offer }]) => [name, offer]));
  // Whoever had a say in what the planner read has a say in every step and every literal.
  const frame = controlled(outer, join(request.prompt.marks.all, names));

  let plan: Plan | undefined;
  const validate = (written: Json): string | undefined => {
    const reviewed = reviewPlan(written, { tools, model, inputs, schema, compile });
    if (typeof reviewed === "string") return reviewed;
    plan = reviewed;
    return undefined;
  };
  const planner = {
    ...agentOf(cast, agent, compile),
    instructions: [instructions, briefFor([...tools.values()], inputs, schema)].filter(Boolean).join("\n\n"),
    format: { validate },
  };
  const task = asText(request.prompt.value) || "Follow your instructions.";
  await runAgent(gate, { ...frame.scope, tools: new Map() }, planner, { text: task }, frame.at);

  const { workflow, source } = plan as Plan;
  await gate.fact(within(frame.at, PLAN), async () => fileOf(source, frame.scope.labels));
  return runWorkflow(inside(frame, PLAN), workflow, request);
}

function fileOf(source: JsonObject, labels: Labels): string {
  const warning = has(labels, "untrusted") ? "# It had read untrusted text, which may have chosen any of this.\n" : "";
  const heading = `# A model wrote this plan. Read it before you adopt it: in a workflow, its values count as yours.\n${warning}`;
  return heading + stringify(source, { lineWidth: 0, aliasDuplicateObjects: false });
}
