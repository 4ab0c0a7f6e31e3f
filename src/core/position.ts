/** A position says where a run's code made a call: `step each/item 3/step note/attempt 2/turn 1/call 1`. */

/** Where a planner records its plan, and below which the plan's steps run. */
export const PLAN = "plan";

/** Where a step records the time that its expressions read. */
export const CLOCK = "clock";

/** Where a script records the time at which it began. */
export const SCRIPT = "script";

/** Where an agent looks up its memory, before its first turn. */
export const RECALL = "turn 0/call 1";

/** Below which an agent that has answered is asked for facts, and stores them. */
export const EXTRACT = "extract";

/** Where a step's `timeout` and `retry` record their times, which belong to one run alone. */
export const TIMING = { start: "start", timeout: "timeout", pause: "pause" } as const;

/** Below which a step's handler runs. */
export const HANDLER = "on_error";

const PART_OF_A_STEP = new RegExp(
  `(^|/)((turn|call|model) \\d+|${[PLAN, CLOCK, SCRIPT, EXTRACT, ...Object.values(TIMING)].join("|")})(/.*)?$`,
);

export function within(at: string, segment: string): string {
  return at === "" ? segment : `${at}/${segment}`;
}

export function isWithin(at: string, outer: string): boolean {
  return outer === "" || at === outer || at.startsWith(`${outer}/`);
}

/** Every position that this one is within, from the outermost to itself. */
export function enclosing(at: string): string[] {
  return at.split("/").map((_, i, segments) => segments.slice(0, i + 1).join("/"));
}

/** What a position has in common with the same call in any other attempt, of this run or of a retry. */
export function withoutAttempts(at: string): string {
  return at.replace(/\/attempt \d+(?=\/|$)/g, "");
}

/** The step that a call belongs to, in whichever attempt. All that an agent or a script does is one step. */
export function stepOf(at: string): string {
  return withoutAttempts(at).replace(PART_OF_A_STEP, "");
}

/** False for the steps of an agent's plan, which are the agent's own business. */
export function isOwnStep(at: string): boolean {
  return stepOf(at) === withoutAttempts(at);
}

export function isTiming(at: string): boolean {
  return Object.values(TIMING).some((word) => at.endsWith(`/${word}`));
}

/** Where in the definitions a position lies: the same for every attempt, item and pass. */
export function keyOf(at: string): string {
  return at.replace(/\/(attempt|item|pass) \d+(?=\/|$)/g, "");
}

/** Whether two positions lie in different attempts at one step. */
export function areRivals(a: string, b: string): boolean {
  const [ours, theirs] = [a.split("/"), b.split("/")];
  const fork = ours.findIndex((segment, i) => segment !== theirs[i]);
  return [ours[fork], theirs[fork]].every((segment) => segment?.startsWith("attempt "));
}

/** Names a choice of ways to do one job: a step or its handler, or one branch of a race or another. */
export function choiceAt(at: string, between: "handler" | "branches"): string {
  return `${between} of ${withoutAttempts(at)}`;
}

/** The choice on whose different sides two positions lie, if any. */
export function choiceBetween(a: string, b: string): string | undefined {
  const [ours, theirs] = [withoutAttempts(a).split("/"), withoutAttempts(b).split("/")];
  const fork = [...ours, ""].findIndex((segment, i) => segment !== theirs[i]);
  const [at, sides] = [ours.slice(0, fork).join("/"), [ours[fork], theirs[fork]]];
  if (sides.includes(HANDLER)) return choiceAt(at, "handler");
  return sides.every((side) => side?.startsWith("branch ")) ? choiceAt(at, "branches") : undefined;
}

/** Where the agent stands whose model proposed this call. A workflow's own call has none. */
export function proposerOf(at: string): string | undefined {
  return /^(.*)turn \d+\/call \d+$/s.exec(at)?.[1];
}

/** Whether a position is that of something which the tool call at `call` did, and not of the step around that. */
export function isInsideCall(at: string, call: string): boolean {
  const [segment] = at.slice(call.length + 1).split("/");
  return at !== call && isWithin(at, call) && ![CLOCK, HANDLER, ...Object.values(TIMING)].includes(segment as string);
}

/** How many of an agent's or a script's calls a position lies inside. */
export function nestingOf(at: string): number {
  return at.match(/(?<=^|\/)call \d+(?=\/)/g)?.length ?? 0;
}

/** Whether a model's text at this position is meant for whoever watches the run, as a child's or a summary's is not. */
export function isSpokenAloud(at: string): boolean {
  return nestingOf(at) === 0 && /(^|\/)turn \d+(\/again \d+)?\/model \d+$/.test(at);
}
