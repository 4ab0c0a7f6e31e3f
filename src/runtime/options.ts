/** The options that the library and the client of a server both take. */
import { CordonError } from "../core/errors.ts";
import type { Run } from "../core/run.ts";
import { didYouMean } from "../core/suggest.ts";

/** Only runs that have all of these are listed. */
export interface ListOptions extends Partial<Pick<Run, "status" | "name" | "principal" | "conversation">> {
  /** How many to give at most. All by default. */
  limit?: number;
  /** The id of a run. Only older ones are listed. */
  before?: string;
}

export interface EventsOptions {
  /** The `seq` of the last event that is not wanted. */
  after?: number;
  /** Aborting it ends the events, and leaves the run alone. */
  signal?: AbortSignal;
}

export interface DecisionOptions {
  /** Who decides, for the record and for policies that name approvers. The user who runs this process by default. */
  principal?: string;
}

export interface ApproveOptions {
  /** Later calls in this run to the same tool, with the same destinations, go ahead too. */
  remember?: boolean;
  /** For a run's changes to the workspace: only those at or below these paths are applied. */
  paths?: readonly string[];
}

export interface DenyOptions {
  /** What to tell the agent. */
  note?: string;
}

export interface ResolveOptions {
  /** Whether the act took effect. One that did not is sent again. */
  applied: boolean;
  /** What to give the caller as its result, if it did. */
  result?: unknown;
}

export interface FollowOptions<Plan> {
  /** Is shown the plan before anything starts. If it gives false, nothing does, and the result is the run as it was. */
  review?(plan: Plan): unknown;
  /** Aborting it cancels the new run. */
  signal?: AbortSignal;
}

/** In plain JavaScript, a misspelt `paths` or `dryRun` would otherwise do more than was asked. */
export function requireKnownOptions<T extends object>(method: string, given: T, known: (keyof T & string)[]): void {
  if (typeof given !== "object" || given === null) {
    throw new CordonError("usage", `${method} takes its options as an object, with ${known.join(", ")}.`);
  }
  const stray = Object.keys(given).find((key) => !(known as string[]).includes(key));
  if (stray === undefined) return;
  const hint = didYouMean(stray, known) || ` It has ${known.join(", ")}.`;
  throw new CordonError("usage", `${method} has no option "${stray}".${hint}`);
}
