import type { Declaration, Effect } from "../core/declaration.ts";
import type { JsonObject } from "../core/json.ts";
import type { Labels } from "../core/labels.ts";
import type { ModelOutcome } from "../core/messages.ts";
import type { Decision, Waiting } from "../core/run.ts";
import type { CommandLine } from "./command-line.ts";
import type { Scope } from "./context.ts";
import type { Gate } from "./gate.ts";
import type { ModelCall } from "./model-call.ts";

/** What a model is told about a tool, and what the gate knows of it. A run records these when it starts. */
export interface Offer {
  name: string;
  description: string;
  inputSchema: JsonObject;
  declaration: Declaration;
  /** What stands behind the name, such as a server's address. A run cannot use a tool whose identity has changed. */
  identity: string;
  /** Goes into the system prompt of an agent that has the tool. It must be the operator's text, or Cordon's. */
  instructions?: string;
  /** With `background: true` among the arguments, an agent goes on while the call is under way. */
  mayRunInBackground?: boolean;
}

/** What its arguments make of one call. It can only be stricter than the tool's declaration. */
export interface Classification {
  effect?: Effect;
  /** What the call does depends on files that anyone could have written, whatever its caller has read. */
  isAlwaysSteered?: boolean;
  /** What an approver should know that the arguments do not show. */
  note?: string;
  /** A model that makes the call is given a handle in place of the result. */
  isSealed?: boolean;
}

export type Tool = SimpleTool | CompositeTool;

export interface Callable extends Offer {
  /** Handles in its arguments are left as they are. */
  isVerbatim?: boolean;
  /** It works on the run's view. Such calls are made one at a time, in the order in which they were asked for. */
  usesView?: boolean;
  /** It takes its turn among those calls, though it does not use the view. */
  isInOrder?: boolean;
  /** For a `stage` tool that is not safe to redo: the error to give in place of a second attempt. */
  interrupted?: string;
  /** The arguments have not been validated yet. */
  classify?(args: JsonObject): Classification;
  /** References to the secrets that a call with these valid arguments uses. They go into its intent. */
  credentials?(args: JsonObject): string[] | undefined;
  /** For a tool that runs a shell: what policies with `command` are matched against. */
  commandLine?(args: JsonObject): Promise<CommandLine>;
  /** Absent for a tool that only waits or makes other calls. Such a tool is entered again on resume. */
  timeoutMs?: number;
  /** Says what is wrong with the arguments, or nothing. */
  validate(args: JsonObject): Promise<string | undefined>;
  /** Whatever can fail without sending anything, such as connecting, so that it cannot make an act uncertain. */
  prepare?(signal: AbortSignal, principal?: string): Promise<void>;
  /** Gives its `instructions` for a run that is starting, or nothing if it is of no use there and is not to be offered. */
  brief?(warn: (message: string) => void): Promise<string | undefined>;
}

export interface SimpleTool extends Callable {
  /** Throws `NoReply`, or an error caused by one, when it cannot tell whether the call took effect. */
  run(args: JsonObject, context: ToolContext): Promise<unknown>;
}

/** A tool that is made of other calls, as a child or a script is. Its result has the labels of all of theirs. */
export interface CompositeTool extends Callable {
  /** This is a part of the run's own code: it does no I/O but through the gate, and runs again on resume. */
  compose(args: JsonObject, inside: Inside): Promise<unknown>;
}

export interface Inside {
  gate: Gate;
  /** The caller's, with the labels of the arguments. */
  scope: Scope;
  /** Its own calls have positions below this. */
  at: string;
}

export interface ToolContext {
  run: string;
  at: string;
  /** The id of the run's conversation, if it has one. */
  conversation?: string;
  principal: string;
  caller: string;
  /** Those of the call's scope and of its arguments. */
  labels: Labels;
  isDryRun: boolean;
  /** The same for every attempt at one call, and for no other call. */
  idempotencyKey: string;
  signal: AbortSignal;
  /** The paths to which a person limited their approval. */
  paths?: readonly string[];
  /** Tells whoever watches the run, once. */
  warn(message: string): void;
  /** Waits durably. The run may be suspended meanwhile, and the tool entered again in another process. */
  wait(request: Pick<Waiting, "kind" | "reason">): Promise<Decision>;
  /** Makes a model call for the tool, through the gate, at the position `model N` below the tool's own. */
  complete(call: ModelCall): Promise<ModelOutcome>;
}
