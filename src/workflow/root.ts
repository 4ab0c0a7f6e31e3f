/** Where a request enters the engine. */
import { type Declares, labelsGiven } from "../config/inputs.ts";
import type { AgentConfig } from "../config/schema.ts";
import type { WorkflowConfig } from "../config/workflows.ts";
import type { RunStarted } from "../core/events.ts";
import { NO_LABELS } from "../core/labels.ts";
import { composite, flat, type Marked, UNMARKED } from "../core/marks.ts";
import { type EngineOptions, Interpreter } from "./engine.ts";
import { bounded } from "./evaluate.ts";
import { type Frame, inside, Watcher } from "./frame.ts";
import { runPlanned } from "./plan/plan.ts";
import { runWorkflow } from "./steps/workflow.ts";
import { runUndos, type Undos } from "./undo.ts";

export async function runRoot(
  options: EngineOptions,
  started: RunStarted,
  entry: WorkflowConfig | AgentConfig,
  undos?: Undos,
): Promise<Marked> {
  if (undos) return runUndos(options, undos);
  const scope = { caller: started.name, depth: 0, labels: NO_LABELS, tools: options.cast.toolsOf(started.name) };
  return enter(options, { scope, at: "", watchers: [] }, started, entry);
}

/** For a workflow, or an agent that plans, which an agent calls as a tool. It is under the control of its caller. */
export async function runAsTool(
  options: EngineOptions,
  { scope, at }: Pick<Frame, "scope" | "at">,
  request: Request,
  entry: WorkflowConfig | AgentConfig,
): Promise<Marked> {
  // Whether it fails, and with which words, may depend on what no call has returned, such as a signal.
  const watcher = new Watcher();
  return enter(options, { scope, at, watchers: [watcher] }, request, entry).catch((error: unknown) => {
    scope.hears?.(watcher.labels);
    throw error;
  });
}

type Request = Pick<RunStarted, "principal" | "prompt" | "inputs" | "untrusted" | "sensitive">;

async function enter(
  options: EngineOptions,
  place: Pick<Frame, "scope" | "at" | "watchers">,
  given: Request,
  entry: WorkflowConfig | AgentConfig,
): Promise<Marked> {
  const frame: Frame = {
    ...place,
    engine: new Interpreter(options, place.at),
    variables: { principal: { value: given.principal, marks: UNMARKED } },
    steps: Object.create(null),
  };
  const request = markedRequest(entry, given);
  // A planner is told the names of the inputs. Unless the operator declared them, their sender chose those too.
  const names = entry.inputs ? NO_LABELS : request.inputs.marks.all;
  const result = await ("steps" in entry
    ? runWorkflow(frame, entry, request)
    : runPlanned(frame, entry, request, names));
  return { ...result, value: bounded(inside(frame, "output"), result.value) };
}

/** An untrusted input marks itself and nothing else. Unlike an agent, a workflow is not steered by merely having it. */
function markedRequest(owner: Declares, request: Request): { inputs: Marked; prompt: Marked } {
  const { prompt, inputs } = request;
  const marksOf = (name: string) => flat(labelsGiven(owner, request, name));
  return {
    inputs: {
      value: inputs,
      marks: composite(Object.fromEntries(Object.keys(inputs).map((name) => [name, marksOf(name)]))),
    },
    prompt: { value: prompt, marks: flat(labelsGiven(owner, request)) },
  };
}
