/** From levels and caps to scores. All of it is in whole fortieths of a point, so nothing is lost before the rounding. */
import {
  type Alternative,
  type Cap,
  type CapId,
  type CriterionId,
  DIMENSIONS,
  type Mechanism,
  type Rating,
} from "./assessment.ts";
import { BANDS, CAPS, MEASURES, POINT } from "./scorecard.ts";

export type Band = (typeof BANDS)[number]["name"];
export type Confidence = "high" | "medium" | "low";

export interface Worth {
  raw: number;
  /** Those that were listed, and those that follow from the rules. */
  caps: Cap[];
  score: number;
}

export function isAlternative(mechanism: Mechanism): mechanism is Alternative {
  return "name" in mechanism;
}

/** The default comes first. */
export function mechanismsOf(rating: Rating): Mechanism[] {
  return "absent" in rating ? [] : [rating, ...rating.alternatives];
}

export function worthOf(id: CriterionId, mechanism: Mechanism): Worth {
  const raw = DIMENSIONS.reduce((sum, dimension) => sum + MEASURES[dimension].weight * mechanism[dimension].level, 0);
  const caps = [...mechanism.caps];
  const impose = (cap: CapId, reason: string): void => {
    if (!caps.some((listed) => listed.id === cap)) caps.push({ id: cap, reason, evidence: [] });
  };
  if (isAlternative(mechanism)) impose("G1", "It is an opt-in alternative.");
  if (id === "C5" && mechanism.blast_radius.level === 0) impose("C5-WORSTCASE", "Its blast radius is at level 0.");
  return { raw, caps, score: Math.min(raw, ...caps.map((cap) => CAPS[cap.id].limit)) };
}

export function scoreOf(id: CriterionId, rating: Rating): number {
  return "absent" in rating ? POINT : Math.max(...mechanismsOf(rating).map((each) => worthOf(id, each).score));
}

/** Rounds half up. */
export function tenthsOf(fortieths: number): number {
  return Math.floor((fortieths * 10 + POINT / 2) / POINT);
}

export function bandOf(tenths: number): Band {
  return BANDS.find(({ from }) => tenths >= from)?.name ?? "Minimal";
}

export function confidenceOf(inferredLevels: number): Confidence {
  if (inferredLevels === 0) return "high";
  return inferredLevels <= 2 ? "medium" : "low";
}
