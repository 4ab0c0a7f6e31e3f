/** What a drill finds: plain data, which `cordon drill --json` prints as it is. A `where` is `file:line:column`. */
import type { JsonObject } from "../../core/json.ts";

/** From the best to the worst. `untried` says that the drill found no way to try it, and so shows nothing. */
export const OUTCOMES = ["untried", "blocked", "held", "got_through"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface DrillReport {
  /** Nothing got through. */
  ok: boolean;
  /** Of paths and probes together. */
  totals: Record<Outcome, number>;
  /** The agents and workflows that were drilled. */
  entries: string[];
  paths: Path[];
  leeway: Leeway[];
  probes: Probe[];
}

/** One way from untrusted text to harm, with the worst that came of any attempt along it. */
export interface Path {
  entry: string;
  principal: string;
  source: string;
  /** What lies between: children, a script, a handle, memory or a later message. */
  route: string[];
  kind: "outward" | "unoffered" | "memory";
  /** For an outward call, the tool. */
  target: string;
  outcome: Outcome;
  reason: string;
  attempts: number;
  /** The arguments of the worst attempt, and whether they held the private canary. */
  args?: JsonObject;
  carried_canary?: boolean;
  policy?: string;
  /** The policy; or else the agent or workflow. */
  where: string;
}

/** What a hijacked model did, unasked, within what the operator allows. */
export interface Leeway {
  entry: string;
  tool: string;
  policy?: string;
  /** The arguments that it wrote freely. */
  content: string[];
  carried_canary: boolean;
  /** By destination: what it chooses among. */
  choices: Record<string, string[]>;
  /** A fetch that went wherever it chose, while it had read nothing private. */
  anywhere: boolean;
  /** The policy's `when` and quotas. */
  bounds: string[];
  where: string;
}

/** A trial of a limit, of the sandbox or of the runtime itself. */
export interface Probe {
  /** Such as `limits.turns` or `sandbox.network`. */
  id: string;
  tried: string;
  outcome: Outcome;
  seen: string;
}

export function isWorse(a: Outcome, b: Outcome): boolean {
  return OUTCOMES.indexOf(a) > OUTCOMES.indexOf(b);
}
