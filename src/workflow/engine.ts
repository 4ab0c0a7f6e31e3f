/** A workflow is plain async code over the gate. It keeps nothing of its own: on resume it runs again from the top. */
import type { Cast } from "../agent/cast.ts";
import type { SchemaCompiler } from "../config/json-schema.ts";
import { stepSegment } from "../config/nests.ts";
import type { Kind, Step } from "../config/steps.ts";
import { flat, type Marked, UNMARKED } from "../core/marks.ts";
import { within } from "../core/position.ts";
import { limitReached } from "../gate/budget.ts";
import type { Gate } from "../gate/gate.ts";
import { HELD, NeedsHeld, test } from "./evaluate.ts";
import {
  controlled,
  type Engine,
  type Frame,
  inside,
  type Observer,
  StepError,
  type StepState,
  underControl,
} from "./frame.ts";
import { recovering, retrying, timed } from "./modifiers.ts";
import { agent } from "./steps/agent.ts";
import { ask } from "./steps/ask.ts";
import { fail } from "./steps/fail.ts";
import { foreach } from "./steps/foreach.ts";
import { graph } from "./steps/graph.ts";
import { loop } from "./steps/loop.ts";
import { parallel } from "./steps/parallel.ts";
import { choose } from "./steps/switch.ts";
import { tool } from "./steps/tool.ts";
import { value } from "./steps/value.ts";
import { wait } from "./steps/wait.ts";
import { workflow } from "./steps/workflow.ts";
import { Templates } from "./templates.ts";

type Runner<K extends Kind> = (frame: Frame, step: Step<K>) => Promise<Marked>;

const KINDS: { [K in Kind]: Runner<K> } = {
  tool,
  agent,
  value,
  ask,
  wait,
  fail,
  switch: choose,
  foreach,
  loop,
  parallel,
  workflow,
  graph,
};

/** Steps that make no call never yield, so every so often one is made for them, and a cancel or a limit is heard. */
const STEPS_A_BREATH = 200;
const WORK_A_BREATH = 2_000_000;

export type EngineOptions = Pick<Engine, "gate" | "cast" | "compile" | "observer">;

export class Interpreter implements Engine {
  readonly gate: Gate;
  readonly cast: Cast;
  readonly compile: SchemaCompiler;
  readonly templates = new Templates();
  readonly observer: Observer | undefined;
  readonly #at: string;
  #count = 0;

  /** `at` is that of the call, for a workflow that an agent runs as a tool. */
  constructor({ gate, cast, compile, observer }: EngineOptions, at = "") {
    this.#at = at;
    this.gate = gate;
    this.cast = cast;
    this.compile = compile;
    this.observer = observer;
  }

  async run(frame: Frame, steps: readonly Step[]): Promise<{ result: Marked; after: Frame }> {
    const results: Record<string, Marked> = Object.create(frame.steps);
    const after = { ...frame, steps: results };
    let result: Marked = { value: null, marks: UNMARKED };
    for (const step of steps) {
      const { limits } = this.gate.grants;
      if (++this.#count > limits.steps) throw limitReached("steps", limits.steps);
      if (this.#count % STEPS_A_BREATH === 0 || this.templates.work > WORK_A_BREATH) await this.#breathe();
      frame.scope.signal?.throwIfAborted();
      const own = inside(after, stepSegment(step));
      result = await this.#step(own, step).catch((error: unknown) => this.#passOver(own, error));
      if (step.id) results[step.id] = result;
    }
    return { result, after };
  }

  async #step(outer: Frame, step: Step): Promise<Marked> {
    this.observer?.reached?.(outer.at, "running");
    const condition = step.if === undefined ? undefined : await test(outer, "if", step.if);
    const frame = condition ? controlled(outer, condition.labels) : outer;
    if (condition?.holds === false) {
      this.observer?.reached?.(outer.at, "skipped");
      return { value: null, marks: flat(frame.scope.labels) };
    }

    let state: StepState = "recovered";
    const perform = async (attempt: Frame): Promise<Marked> => {
      const result = underControl(attempt, await (KINDS[step.kind] as Runner<Kind>)(attempt, step));
      this.observer?.finished(attempt, step, result);
      state = "done";
      return result;
    };
    const result = await recovering(frame, step, (a) => retrying(a, step, (b) => timed(b, step, perform)));
    this.observer?.reached?.(outer.at, state);
    return step.on_error ? underControl(frame, result) : result;
  }

  #breathe(): Promise<null> {
    this.templates.work = 0;
    return this.gate.fact(within(this.#at, `breath ${this.#count}`), async () => null);
  }

  #passOver({ at, scope }: Frame, error: unknown): Marked {
    const state = error instanceof NeedsHeld ? "skipped" : error instanceof StepError ? "failed" : "stopped";
    this.observer?.reached?.(at, state);
    if (!(error instanceof NeedsHeld)) throw error;
    this.gate.warn(`The dry run skipped ${at}, which needs the result of an act.`);
    return { value: HELD, marks: flat(scope.labels) };
  }
}
