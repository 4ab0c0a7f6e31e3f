import type { ErrorCode } from "./errors.ts";
import type { Json, JsonObject } from "./json.ts";
import type { Labels, Source } from "./labels.ts";
import type { Quorum } from "./quorum.ts";

export type RunStatus = "running" | "waiting" | "succeeded" | "failed" | "cancelled";

/** A run as the command line and the library report it. */
export interface Run {
  id: string;
  /** The agent or workflow that it runs. */
  name: string;
  /** Whom it works for. */
  principal: string;
  status: RunStatus;
  output: Json;
  error: { code: ErrorCode; message: string } | null;
  waiting: Waiting[];
  usage: Usage;
  /** An ISO 8601 time. */
  started_at: string;
  /** When its content was erased. It has no `output` or `error` from then on. */
  erased_at?: string;
  /** The run that this one retries or compensates, or that came before it in its conversation. */
  follows?: string;
  /** The id of the conversation that it is a part of. */
  conversation?: string;
  /** In a cluster: why no worker can carry it on, if none can. */
  stalled?: string;
  /** The acts that a dry run did not make, once it has ended. */
  held?: HeldCall[];
}

export interface HeldCall {
  at: string;
  tool: string;
  args: JsonObject;
  /** What the gate would have done in a real run, and why. */
  verdict: "allow" | "ask" | "shadow";
  reason: string;
}

export interface Usage {
  turns: number;
  tool_calls: number;
  tokens: number;
  cost_usd: number;
}

/** Everything that is counted against a limit. */
export interface Spend extends Usage {
  acts: number;
  approvals: number;
}

/** Something that a run cannot go on without. */
export interface Waiting {
  id: string;
  kind: "approval" | "question" | "uncertain" | "signal" | "timer";
  /** In plain words. For a question, the question. */
  reason: string;
  tool?: string;
  /** Exactly what the tool will be given, or was given. */
  args?: JsonObject;
  /** The policy that matched the call. */
  policy?: string;
  /** The arguments that say where the call goes. */
  destinations?: Destination[];
  /** What the caller had read by then, and from which calls. */
  labels?: Labels;
  /** Whether an approval may also cover later calls with the same destinations. */
  can_remember?: boolean;
  /** Who must approve, where policies say. Every one of these has to be made up. */
  quorum?: Quorum[];
  /** Who has approved so far. */
  approved_by?: string[];
  /** The name of the signal. */
  signal?: string;
  /** What the answer, or the signal's payload, must match. */
  schema?: JsonObject;
  /** The only one who may answer. */
  principal?: string;
  /** An ISO 8601 time, at which a timer runs out, an approval turns into a denial, and any other wait is given up. */
  expires_at?: string;
}

/** So many of a call's destinations, from the first, are looked for in untrusted text. */
export const MOST_TRACED = 50;

export interface Destination {
  path: string;
  value: Json;
  /** The first untrusted result that holds this value. */
  seen_in?: Source;
}

/** How a wait ended. */
export type Decision =
  | { kind: "approved"; remember: boolean; paths?: string[]; voters?: string[] }
  | { kind: "denied"; note?: string }
  | { kind: "answered"; value: Json; untrusted?: true }
  | { kind: "signalled"; signal: string }
  | { kind: "applied"; result?: Json }
  | { kind: "not-applied" }
  | { kind: "expired" }
  | { kind: "withdrawn" };

/** The process that drives a run. */
export interface DriverId {
  /** Process ids mean the same thing wherever this is equal. */
  machine: string;
  pid: number;
  /** Tells a process from a later one with the same id, where the system can. */
  born?: string;
}

/** A node of a cluster refuses to start with a clock that is further than this from the database's. */
export const MAX_SKEW_MS = 5000;

export function hasEnded(status: RunStatus): boolean {
  return status !== "running" && status !== "waiting";
}
