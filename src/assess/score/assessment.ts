/** What is claimed of a product, before any arithmetic. A reviewer's card and Cordon's own rating both come to this. */

export const CRITERIA = ["C1", "C2", "C3", "C4", "C5", "C6", "C7", "C8", "C9", "C10"] as const;
export type CriterionId = (typeof CRITERIA)[number];

export const DIMENSIONS = ["strength", "coverage", "default", "blast_radius"] as const;
export type Dimension = (typeof DIMENSIONS)[number];

export type Level = 0 | 1 | 2 | 3 | 4;

export type Evidence =
  | { kind: "file"; path: string; lines: [first: number, last: number] }
  | { kind: "search"; pattern: string; paths: string[]; hits: number }
  /** A key of the effective configuration. `where` is absent for a default. */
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
