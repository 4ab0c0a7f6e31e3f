import { revealed } from "../../agent/answer.ts";
import { agentOf, scopeOf } from "../../agent/cast.ts";
import { promptOf, runAgent } from "../../agent/loop.ts";
import { requestLabels } from "../../config/inputs.ts";
import type { AgentConfig } from "../../config/schema.ts";
import type { InlineAgent, Step } from "../../config/steps.ts";
import { CordonError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { join, labelled } from "../../core/labels.ts";
import { flat, type Marked } from "../../core/marks.ts";
import type { Scope } from "../../gate/context.ts";
import { evaluateText } from "../evaluate.ts";
import { dependOn, type Frame, StepError } from "../frame.ts";
import { runPlanned } from "../plan/plan.ts";
import { inputsFor } from "./workflow.ts";

/** The agent has its own tools and none of the workflow's. All that it is told, and all that it reads, marks its answer. */
export async function agent(frame: Frame, step: Step<"agent">): Promise<Marked> {
  const { engine, at } = frame;
  const { gate, cast, compile } = engine;
  const name = typeof step.agent === "string" ? step.agent : undefined;
  const config = { ...configOf(step.agent, cast.agents), ...(step.schema && { schema: step.schema }) };
  const prompt = await evaluateText(frame, step.prompt ?? "");
  const inputs = await inputsFor(frame, name ?? "the agent", config, step.with ?? {});

  const labels = join(frame.scope.labels, prompt.labels, inputs.marks.all, requestLabels(config));
  const scope: Scope = { ...(name ? scopeOf(cast, frame.scope, name) : { ...frame.scope, tools: new Map() }), labels };
  dependOn(frame, labels);
  for (const { offer } of scope.tools.values())
    dependOn(frame, labelled(offer.declaration.returns, { at, what: offer.name }));
  try {
    if (config.mode === "plan") {
      const request = {
        inputs,
        prompt: { value: prompt.text, marks: flat(join(prompt.labels, requestLabels(config))) },
      };
      return await runPlanned({ ...frame, scope: { ...scope, labels: frame.scope.labels } }, config, request);
    }
    const text = promptOf(prompt.text, inputs.value as JsonObject);
    const made = agentOf(cast, config, compile);
    const answer = revealed(gate, await runAgent(gate, scope, made, { text }, at), made.format);
    dependOn(frame, answer.labels);
    return { value: answer.value, marks: flat(answer.labels) };
  } catch (error) {
    const isOwn =
      error instanceof CordonError && !(error instanceof StepError) && ["model", "schema"].includes(error.code);
    throw isOwn ? new StepError(error.code, at, error.message) : error;
  }
}

export function configOf(agent: string | InlineAgent, agents: Readonly<Record<string, AgentConfig>>): AgentConfig {
  return typeof agent === "string"
    ? (agents[agent] as AgentConfig)
    : { ...agent, tools: [], delegate: [], quarantine: false, mode: "loop", sensitive: false };
}
