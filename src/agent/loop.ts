import type { AgentMemory } from "../config/memory.ts";
import { CordonError } from "../core/errors.ts";
import type { JsonObject } from "../core/json.ts";
import { join, NO_LABELS } from "../core/labels.ts";
import { UNMARKED } from "../core/marks.ts";
import type { ToolCallPart } from "../core/messages.ts";
import { within } from "../core/position.ts";
import type { Scope } from "../gate/context.ts";
import type { LabelledOutcome } from "../gate/delivery.ts";
import type { Gate } from "../gate/gate.ts";
import { UnderWay } from "../gate/under-way.ts";
import type { ModelChain } from "../models/fallback.ts";
import { type Answer, type AnswerFormat, formatInstructions, readAnswer } from "./answer.ts";
import { ask, type Speaker } from "./compaction.ts";
import { Conversation } from "./conversation.ts";
import type { Entry, Task } from "./entry.ts";
import { extract, recall, recalled } from "./remember.ts";

export interface Agent {
  instructions: string;
  models: ModelChain;
  format?: AnswerFormat;
  memory?: AgentMemory;
}

/** Calls that run in the background, by the names that the model knows them by. */
type Jobs = UnderWay<string>;

const MAX_REPAIRS = 2;

/**
 * Asks the model and makes the calls that it proposes, until it proposes none. The loop decides nothing about those
 * calls and keeps nothing of its own: on resume it runs again from the top, and the gate replays what is recorded.
 */
export function runAgent(gate: Gate, start: Scope, agent: Agent, task: Task, position = ""): Promise<Answer> {
  const work = async (scope: Scope, jobs: Jobs): Promise<Answer> => {
    const speaker = speakerFor(gate, scope, agent, task);
    const found = agent.memory?.recall ? await recall(speaker, agent.memory.recall, position) : undefined;
    if (found) read(speaker, recalled(found), [found]);
    const answer = await converse(speaker, jobs, agent.format, position);
    if (agent.memory?.extract) await extract(speaker, position);
    return answer;
  };
  const hasJobs = [...start.tools.values()].some(({ offer }) => offer.mayRunInBackground);
  return hasJobs ? UnderWay.around(start, work) : work(start, new UnderWay());
}

async function converse(speaker: Speaker, jobs: Jobs, format: Agent["format"], position: string): Promise<Answer> {
  const { gate, conversation } = speaker;
  for (let turn = 1, repairs = 0; ; turn++) {
    const at = within(position, `turn ${turn}`);
    for (const { tag, outcome } of jobs.take())
      read(speaker, { text: `[${tag} has ended. Its result:]`, outcome }, [outcome]);
    // Many servers cannot call tools while they are held to a schema, so one with tools is held to it only to repair.
    const schema = conversation.shelf.definitions.length === 0 || repairs > 0 ? format?.schema : undefined;
    const reply = await ask(speaker, at, schema);

    const calls = reply.content.filter((part) => part.type === "tool-call");
    const made = calls.map((call, i) => make(speaker, jobs, call, `${at}/call ${i + 1}`, `Job ${turn}.${i + 1}`));
    const outcomes = await Promise.all(made);
    read(speaker, { turn, reply: reply.content, outcomes }, outcomes);
    if (calls.length > 0 || (await jobs.wait())) continue;

    const answer = readAnswer(reply, format);
    if ("value" in answer) {
      if (reply.cutOff) gate.warn("The answer was cut off at the model's max_output_tokens.");
      return { value: answer.value, labels: speaker.scope.labels };
    }
    const fault = `${format?.schema ? "does not match the schema" : "cannot be used"}: ${answer.problem}.`;
    if (repairs++ === MAX_REPAIRS) throw new CordonError("schema", `The answer ${fault}`);
    conversation.add({ text: `That answer ${fault} Reply with the corrected JSON only.` });
  }
}

export function speakerFor(gate: Gate, scope: Scope, { instructions, models, format }: Agent, task: Task): Speaker {
  const ofTools = new Set([...scope.tools.values()].map(({ offer }) => offer.instructions));
  const system = [instructions, ...ofTools, format && formatInstructions(format)].filter(Boolean).join("\n\n");
  const conversation = new Conversation(system, scope.tools, (models[0] as ModelChain[number]).room, task);
  return { gate, scope: { ...scope, tools: conversation.shelf.tools }, models, conversation };
}

async function make(
  { gate, scope, conversation }: Speaker,
  jobs: Jobs,
  { toolName, input: args, malformed }: ToolCallPart,
  at: string,
  job: string,
): Promise<LabelledOutcome> {
  const tool = conversation.shelf.toolNamed(toolName);
  const call = gate.call(scope, at, { tool, args, malformed, takesHandles: true });
  if (args.background !== true || !scope.tools.get(tool)?.offer.mayRunInBackground) return call;
  jobs.add(job, call);
  const value = `${job} runs in the background. You will be told its result. To wait for that, reply with no call.`;
  return { status: "ok", value, labels: NO_LABELS, marks: UNMARKED };
}

/** Once the model has read these, everything that it says has their labels. */
function read(speaker: Speaker, entry: Entry | undefined, outcomes: readonly LabelledOutcome[]): void {
  const { scope, conversation } = speaker;
  if (entry) conversation.add(entry);
  speaker.scope = { ...scope, labels: join(scope.labels, ...outcomes.map(({ labels }) => labels)) };
}

export function promptOf(prompt: string, inputs: JsonObject): string {
  return Object.keys(inputs).length === 0 ? prompt : `${prompt}\n\nInputs:\n${JSON.stringify(inputs, null, 2)}`.trim();
}
