/** Where a step stands when it runs, and what it may do from there. */
import type { Cast } from "../agent/cast.ts";
import type { SchemaCompiler } from "../config/json-schema.ts";
import type { Step } from "../config/steps.ts";
import { CordonError, type ErrorCode } from "../core/errors.ts";
import type { Json, JsonObject } from "../core/json.ts";
import { join, type Labels, NO_LABELS } from "../core/labels.ts";
import { type Marked, raised } from "../core/marks.ts";
import { within } from "../core/position.ts";
import { type Cut, cuttableScope, type Scope } from "../gate/context.ts";
import type { Gate } from "../gate/gate.ts";
import type { Names, Templates } from "./templates.ts";

/** A step is `recovered` when it failed, and its `on_error` stood in. */
export type StepState = "running" | "done" | "skipped" | "recovered" | "failed" | "stopped";

/** Hears how a run went, in order to draw, retry or undo it. */
export interface Observer {
  /** A step did what it says, and not merely what its `on_error` says. */
  finished(frame: Frame, step: Step, result: Marked): void;
  /** The step at this position has come to this state. */
  reached?(at: string, state: StepState): void;
  /** One side of a choice did the job. */
  chose(choice: string): void;
  /** The loop at this position ran out of passes. */
  exhausted(at: string): void;
}

/** What all the steps of one run share. */
export interface Engine {
  gate: Gate;
  cast: Cast;
  compile: SchemaCompiler;
  templates: Templates;
  observer?: Observer;
  /** Runs steps in order. Gives the last one's result, and a frame that sees them all. */
  run(frame: Frame, steps: readonly Step[]): Promise<{ result: Marked; after: Frame }>;
}

export interface Frame extends Names<Marked> {
  engine: Engine;
  at: string;
  /** Its labels are the control label: those of every condition, race and caught error that led here. */
  scope: Scope;
  /** The steps around this one that will go another way if it fails or is slow. */
  watchers: readonly Watcher[];
}

/** Gathers the labels of whatever could have decided whether some steps succeed, and how soon. */
export class Watcher {
  labels: Labels = NO_LABELS;
}

/** A failure that `retry` and `on_error` may deal with. Anything else that is thrown ends the run. */
export class StepError extends CordonError {
  readonly at: string;
  readonly detail: string;

  constructor(code: ErrorCode, at: string, detail: string) {
    super(code, at ? `At ${at}: ${detail}` : detail);
    this.at = at;
    this.detail = detail;
  }
}

/** Every step comes through here, and on Node 20 a spread that gains keys takes seven times as long. */
export function inside(frame: Frame, segment: string, more?: Record<string, Marked>): Frame {
  const { engine, scope, watchers, steps } = frame;
  const variables = more ? Object.assign({}, frame.variables, more) : frame.variables;
  return { engine, at: within(frame.at, segment), scope, watchers, steps, variables };
}

/** What happens from here on happens because of something with these labels. */
export function controlled(frame: Frame, labels: Labels): Frame {
  return { ...frame, scope: { ...frame.scope, labels: join(frame.scope.labels, labels) } };
}

export function underControl({ scope }: Frame, { value, marks }: Marked): Marked {
  return { value, marks: raised(marks, scope.labels) };
}

export function watched(frame: Frame): [Frame, Watcher] {
  const watcher = new Watcher();
  return [{ ...frame, watchers: [...frame.watchers, watcher] }, watcher];
}

/** Said before the fact, since a call that is cut off never shows what it would have read. */
export function dependOn({ watchers }: Pick<Frame, "watchers">, labels: Labels): void {
  for (const watcher of watchers) watcher.labels = join(watcher.labels, labels);
}

/** Runs `work` in a frame that it can give up on. */
export function cuttable<T>(frame: Frame, work: (inner: Frame, cut: Cut) => Promise<T>): Promise<T> {
  return cuttableScope(frame.scope, (scope, cut) => work({ ...frame, scope }, cut));
}

export function requireMatch({ engine, at }: Frame, what: string, value: Json, schema: JsonObject | undefined): void {
  const problem = schema && engine.compile(schema)(value);
  if (problem) throw new StepError("schema", at, `${what} does not match the schema: ${problem}.`);
}
