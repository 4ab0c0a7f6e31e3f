import { revealed } from "../../agent/answer.ts";
import { agentOf, scopeOf } from "../../agent/cast.ts";
import type { Entry, Task } from "../../agent/entry.ts";
import { promptOf, runAgent } from "../../agent/loop.ts";
import { requestLabels } from "../../config/inputs.ts";
import type { AgentConfig } from "../../config/schema.ts";
import type { InlineAgent, Step } from "../../config/steps.ts";
import { CordonError } from "../../core/errors.ts";
import { isObject, type Json, type JsonObject } from "../../core/json.ts";
import { join, labelled } from "../../core/labels.ts";
import { flat, type Marked } from "../../core/marks.ts";
import { textOf } from "../../core/messages.ts";
import type { Scope } from "../../gate/context.ts";
import { evaluate, evaluateText, wrongType } from "../evaluate.ts";
import { dependOn, type Frame, StepError } from "../frame.ts";
import { runPlanned } from "../plan/plan.ts";
import { inputsFor } from "./workflow.ts";

/** The agent has its own tools and none of the workflow's. All that it is told, and all that it reads, marks its answer. */
export async function agent(frame: Frame, step: Step<"agent">): Promise<Marked> {
  const { engine, at } = frame;
  const { gate, cast, compile } = engine;
  const name = typeof step.agent === "string" ? step.agent : undefined;
  const config = { ...configOf(step.agent, cast.agents), ...(step.schema && { schema: step.schema }) };
  const [said, own] = [await evaluate(frame, step.messages ?? []), await evaluateText(frame, step.prompt ?? "")];
  const prompt = { text: own.text, labels: join(said.marks.all, own.labels) };
  const earlier = entriesOf(frame, said.value);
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
        prompt: {
          value: [...earlier.map(textIn), prompt.text].filter(Boolean).join("\n\n"),
          marks: flat(join(prompt.labels, requestLabels(config))),
        },
      };
      return await runPlanned({ ...frame, scope: { ...scope, labels: frame.scope.labels } }, config, request);
    }
    const text = promptOf(prompt.text, inputs.value as JsonObject);
    const made = agentOf(cast, config, compile);
    const answer = revealed(gate, await runAgent(gate, scope, made, taskOf(earlier, text), at), made.format);
    dependOn(frame, answer.labels);
    return { value: answer.value, marks: flat(answer.labels) };
  } catch (error) {
    const isOwn =
      error instanceof CordonError && !(error instanceof StepError) && ["model", "schema"].includes(error.code);
    throw isOwn ? new StepError(error.code, at, error.message) : error;
  }
}

function entriesOf(frame: Frame, messages: Json): Entry[] {
  if (!Array.isArray(messages)) throw wrongType(frame, "messages", "a list", messages);
  return messages.flatMap((message): Entry[] => {
    const { role, text } = isObject(message) ? message : { role: "user", text: message };
    if (typeof text !== "string") throw wrongType(frame, "each of messages", "text, or { role, text }", message);
    // Providers refuse a message with nothing in it.
    if (text.trim() === "") return [];
    return [role === "assistant" ? { turn: 0, reply: [{ type: "text", text }], outcomes: [] } : { text }];
  });
}

function textIn(entry: Entry): string {
  return "reply" in entry ? textOf(entry.reply) : entry.text;
}

/** A model has to be spoken to last. */
function taskOf(earlier: readonly Entry[], text: string): Task {
  const last = earlier.at(-1);
  if (text === "" && last && "text" in last) return { text: last.text, earlier: earlier.slice(0, -1) };
  return { text: text || "Go on.", earlier };
}

export function configOf(agent: string | InlineAgent, agents: Readonly<Record<string, AgentConfig>>): AgentConfig {
  return typeof agent === "string"
    ? (agents[agent] as AgentConfig)
    : { ...agent, tools: [], delegate: [], quarantine: false, mode: "loop", sensitive: false };
}
