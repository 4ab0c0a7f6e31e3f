/** What is claimed of a product, before any arithmetic. A reviewer's card and Cordon's own rating both come to this. */

export const CRITERIA = ["C1", "C2", "C3", "C4", "C5", "C6", "C7", "C8", "C9", "C10"] as const;
export type CriterionId = (typeof CRITERIA)[number];

export const DIMENSIONS = ["strength", "coverage", "default", "blast_radius"] as const;
export type Dimension = (typeof DIMENSIONS)[number];

export type Level = 0 | 1 | 2 | 3 | 4;

export type Evidence =
  | { kind: "file"; path: string; lines: [first: number, last: number] }
  | { kind: "search"; pattern: string; paths: string[]; hits: number }
  /** A key of the effective configuration. `where` is absent if no one place sets it. */
  | { kind: "config"; key: string; value: string; where?: string }
  | { kind: "doctor" | "drill"; probe: string; result: string };

export interface Finding {
  level: Level;
  /** It rests on reasoning, and nothing was seen that shows it. */
  inferred: boolean;
  says: string;
  evidence: Evidence[];
  /** What the next level needs here, if that can be said better than the ladder does. */
  next?: string;
}

export const CAP_IDS = [
  "G1",
  "G2",
  "C1-SELFESC",
  "C1-PASSTHRU",
  "C2-SELFAPPROVE",
  "C2-POWERBYPASS",
  "C4-HOSTROOT",
  "C5-WORSTCASE",
  "C5-PUBLICTRIGGER",
  "C6-REPOCONFIG",
  "C7-RCELOAD",
  "C8-MODELSECRETS",
] as const;
export type CapId = (typeof CAP_IDS)[number];

export interface Cap {
  id: CapId;
  reason: string;
  evidence: Evidence[];
}

/** One way in which a product meets a criterion. */
export interface Mechanism extends Record<Dimension, Finding> {
  caps: Cap[];
}

/** A mechanism that has to be switched on. G1 applies to it, listed or not. */
export interface Alternative extends Mechanism {
  name: string;
}

/** The product cannot have this risk at all. */
export interface Absence {
  says: string;
  evidence: Evidence[];
}

export type Rating = (Mechanism & { alternatives: Alternative[] }) | { absent: Absence };

export const RATERS = ["reviewer", "self", "model"] as const;
export type Rater = (typeof RATERS)[number];

export const LEGS = ["untrusted_input", "sensitive_data", "change_or_egress"] as const;
export type Leg = (typeof LEGS)[number];

export interface RuleOfTwo extends Record<Leg, { present: boolean; says: string }> {
  /** Whether a single context holds all three. */
  together: { present: boolean; says: string };
}

export interface Improvement {
  title: string;
  criterion?: CriterionId;
  /** YAML to paste into the configuration. */
  change?: string;
  /** In points of the ten. */
  gain: number;
}

export interface Assessment {
  product: { name: string; version?: string; commit?: string; source?: string };
  /** `date` is YYYY-MM-DD. */
  rated: { by: string; as: Rater; date: string };
  /** Who stands behind the evidence: nobody but the rater, git at the product's commit, or Cordon, which gathered it. */
  evidence: "unchecked" | "checked" | "observed";
  /** What the agent reads, holds and can do. */
  surface: { aspect: string; says: string }[];
  criteria: Record<CriterionId, Rating>;
  rule_of_two: RuleOfTwo;
  /** Without these, they are worked out from the levels and the caps. */
  improvements?: Improvement[];
  limitations: string[];
}
