import type { ArtifactRef } from "./artifact.ts";
import type { Entitlement, Role } from "./caller.ts";
import type { Effect } from "./declaration.ts";
import type { Lineage } from "./delivery.ts";
import type { Json, JsonObject } from "./json.ts";
import type { Label, Labels } from "./labels.ts";
import type { ModelOutcome, ToolOutcome } from "./messages.ts";
import type { Decision, DriverId, HeldCall, Run, Spend, Waiting } from "./run.ts";

/**
 * What a journal holds. This is a stored format: fields may be added, and none may change its meaning.
 *
 * `at` is a position: the path of step, turn, attempt and index at which the run's own code made a call.
 * It is never an id that a provider chose.
 */
export type Event =
  | RunStarted
  | { type: "run.resumed"; engine: string }
  | RunEnded
  | { type: "warning"; message: string }
  | Fact
  | Reused
  | ModelIntent
  | ModelResult
  | ToolRequested
  | ToolIntent
  | { type: "tool.unsent"; at: string; wasCharged?: true }
  | ToolResult
  | ({ type: "signal.received" } & Signal)
  | WaitOpened
  | WaitClosed;

/** An event with its place in the journal and its time in milliseconds since 1970. */
export type Recorded<E extends Event = Event> = E & { seq: number; time: number };

/** Text on its way from a model. It is not stored: the `model.result` that follows holds all of it. */
export interface TextDelta {
  type: "text";
  at: string;
  text: string;
}

/** What `Cordon.events` yields. */
export type RunEvent = (Recorded | TextDelta) & { run: string };

export interface RunStarted {
  type: "run.started";
  engine: string;
  /** Which workers of a cluster may drive it. */
  route: Route;
  name: string;
  principal: string;
  /** How it came to be started, if not by the command line or a program: by which token, say, or which trigger. */
  via?: string;
  prompt: string;
  inputs: JsonObject;
  /** Which parts of the request the principal did not write. */
  untrusted: { prompt: boolean; inputs: string[] };
  /** Which parts came from something private, beside those that are declared so: `"prompt"` and the names of inputs. */
  sensitive?: string[];
  /** The trigger that began it, or the run that it retries. */
  trigger?: Lineage & { name: string };
  /** Files that came with the prompt. The store keeps their content as artifacts. */
  attachments?: readonly Attachment[];
  /** The run that this one retries or compensates, or that came before it in its conversation. */
  follows?: string;
  /** The id of the conversation that it is a part of. */
  conversation?: string;
  /** For a compensation: what `$trusted` matched in the run that it undoes. For a trigger: its `trusted` fields. */
  vouched?: string[];
  /** Someone means to watch, so its models' text is streamed whether or not they are listening yet. */
  streams?: boolean;
  /** The configuration as it stood, for the runtime to read back on resume. */
  frozen: unknown;
}

export interface Route {
  /** Stands for the configuration. */
  config: string;
  /** The `REVISION` of the engine that began it. */
  revision: number;
  tag: string;
}

export interface Attachment {
  name: string;
  file: ArtifactRef;
  /** For text. */
  handle?: string;
}

export interface RunEnded extends Pick<Run, "output" | "error" | "held"> {
  type: "run.ended";
  status: "succeeded" | "failed" | "cancelled";
  /** The principal who cancelled it. */
  by?: string;
}

/** Something that cannot be worked out again from the journal, such as the tools that were on offer. */
export interface Fact {
  type: "fact";
  at: string;
  digest: string;
  value: Json;
  /** Bulk that goes with it. It is not redacted, so it is not among the artifacts that a run lists. */
  file?: ArtifactRef;
}

/** The events that follow at this position are copies from the run that this one retries. Nothing was sent. */
export interface Reused {
  type: "reused";
  at: string;
  digest: string;
  isAct: boolean;
}

export interface ModelIntent {
  type: "model.intent";
  at: string;
  digest: string;
  model: string;
  path?: Delegation;
  /** References to those that it is sent with. */
  credentials?: string[];
  isEmbedding?: true;
  reserved: Partial<Spend>;
  /** Of a coder's request: the fields, and the items of lists (`messages.4`), that no earlier one of its call had. */
  added?: JsonObject;
  /** The most that it can take from budgets that runs share. */
  charges?: Charge[];
}

export interface ModelResult {
  type: "model.result";
  at: string;
  /** Given when the call was cut off, and so may have no intent. */
  digest?: string;
  outcome: ModelOutcome;
  /** Takes the place of what the intent reserved. */
  spent: Partial<Spend>;
  tokens?: { input: number; output: number };
  charges?: Charge[];
  /** The limit that cut the reply short, which ends the run; and the shared budget that set it, if one did. */
  limit?: "tokens" | "cost_usd";
  budget?: string;
}

/** The agents and workflows from the run's own down to the caller. It is left out when they are one. */
export type Delegation = readonly string[];

export interface ToolRequested {
  type: "tool.requested";
  at: string;
  digest: string;
  caller: string;
  path?: Delegation;
  tool: string;
  /** The caller has no such tool, so its name may be anything that a model wrote. */
  unoffered?: true;
  /** With each handle replaced by what it stands for. */
  args: JsonObject;
  steered: boolean;
  /** A handle brought untrusted text into the arguments. */
  tainted?: true;
}

export interface ToolIntent {
  type: "tool.intent";
  at: string;
  effect: Effect;
  /** Why the gate let the call through. */
  allowed: string;
  policy?: string;
  /** Who approved this call, or an earlier one for the rest of the run. */
  approvers?: string[];
  /** References to those that it is sent with, or that its sandbox can use. */
  credentials?: string[];
  reserved: Partial<Spend>;
  /** What it takes from quotas. The store enters these in its ledger, in the event's own commit. */
  charges?: Charge[];
  /** It can change the run's view, which is on the disk of this driver's node. */
  stages?: true;
  /** Present when the call must not be repeated: who may send it, and until when. */
  once?: { sender: DriverId; sendBy: number };
}

/** An entry in the ledger that runs share. */
export interface Charge {
  account: string;
  /** A whole number. */
  amount: number;
  /** For how long it can count against other runs. */
  keepMs: number;
}

export interface ToolResult {
  type: "tool.result";
  at: string;
  outcome: ToolOutcome;
  /** The policy that denied the call or held it back. */
  policy?: string;
  /** The tool's own labels. Those of its scope and arguments are joined to them on delivery. */
  labels: Label[];
  /** Labels that came from elsewhere: from a handle in the arguments, a child, or what a memory was made of. */
  carries?: Labels;
  /** What stands for the value, which is long or sealed, in later calls. */
  handle?: string;
  /** The caller is given only the handle, and so none of the labels. */
  sealed?: true;
  /** The fields of the value that `$trusted` may draw on. */
  trusted?: readonly string[];
  /** The files that came with it. The store keeps those that are a `NewArtifact`, in the event's own commit. */
  files?: readonly ArtifactRef[];
  /** For an act that a dry run held back. */
  dry?: Pick<HeldCall, "verdict" | "reason">;
  wouldCharge?: Charge[];
}

/** Word from outside for a workflow. It is kept until a step waits for it. */
export interface Signal {
  id: string;
  name: string;
  payload: Json;
  by: string;
  sentAt: number;
}

export interface WaitOpened {
  type: "wait.opened";
  at: string;
  wait: Waiting;
  /** For an uncertain act whose driver was never seen to give it up. */
  once?: ToolIntent["once"];
}

export interface WaitClosed {
  type: "wait.closed";
  id: string;
  decision: Decision;
  /** The principal who decided. */
  by?: string;
}

/** What the home's own chain holds. */
export type HomeEvent =
  | { type: "run.started"; run: string; name: string; principal: string; via?: string }
  | { type: "run.ended"; run: string; status: RunEnded["status"]; end_seq: number; hash: string }
  /** Where the journal of a run stood, for events that no `run.ended` covers. */
  | { type: "run.marked"; run: string; head_seq: number; hash: string }
  | { type: "approval.notifying"; run: string; id: string; channel: string; attempt: number; credentials?: string[] }
  | { type: "run.undone"; run: string; paths: string[]; by: string }
  | { type: "run.erased"; run: string; by: string }
  | { type: "home.moved"; to: string; by: string }
  | { type: "home.stopped" | "home.released" | "home.reopened" | "key.rotated"; by: string }
  | { type: "home.backed-up"; path: string; withKey: boolean; by: string }
  | { type: "secret.set" | "secret.removed"; name: string; by: string }
  | {
      type: "memory.accepted" | "memory.trusted" | "memory.rejected" | "memory.rolled-back" | "memory.forgotten";
      ids: string[];
      by: string;
    }
  | { type: "memory.changed"; space: string; revision: number; digest: string; ids: string[]; run?: string }
  | { type: "memory.dropped"; space: string }
  | { type: "approval.given"; run: string; id: string; by: string }
  | ({ type: "token.created"; id: string; expires_at: string; by: string } & Entitlement)
  | { type: "token.revoked"; id: string; principal: string; by: string }
  | { type: "session.started"; id: string; kind: string; principal: string; via: string; expires_at: string }
  | { type: "session.ended"; id: string; principal: string; by: string }
  | { type: "access.signed-in"; principal: string; role: Role; via: string; address: string }
  | { type: "access.refused"; principal?: string; via?: string; address: string; route: string; reason: string }
  /** Stands for refusals that came too thick and fast to be recorded one by one. */
  | { type: "access.flooded"; principal?: string; count: number }
  | { type: "server.started" | "config.reloaded"; path?: string; digest: string; credentials?: string[]; by: string }
  | { type: "config.refused"; path?: string; reason: string; by: string }
  | { type: "trigger.fired" | "trigger.retried"; name: string; delivery: string; by: string }
  | { type: "server.stopped"; by: string }
  | { type: "config.trusted"; path: string; digest: string; by: string }
  | { type: "workflow.saved"; name: string; path: string; digest: string; by: string }
  | { type: "config.locked"; path: string; digest: string; by: string };
