/** An assessment with its arithmetic done. It is plain JSON, and every score in it is in points. */
import { objectDocument, refuse } from "../../config/document.ts";
import {
  type Band,
  bandOf,
  type Confidence,
  confidenceOf,
  isAlternative,
  mechanismsOf,
  scoreOf,
  tenthsOf,
  worthOf,
} from "./arithmetic.ts";
import {
  type Absence,
  type Assessment,
  type Cap,
  type CapId,
  CRITERIA,
  type CriterionId,
  DIMENSIONS,
  type Dimension,
  type Finding,
  type Improvement,
  type Mechanism,
  type Rater,
  type Rating,
} from "./assessment.ts";
import { deriveImprovements, nextFor } from "./improvements.ts";
import { breachesOf } from "./rules.ts";
import { CAPS, LADDERS, POINT, SCORECARD_VERSION } from "./scorecard.ts";

export interface MechanismReport {
  /** Only an opt-in alternative has one. */
  name?: string;
  /** It gives the criterion its score. Of equals, the default does. */
  counts: boolean;
  findings: (Finding & { dimension: Dimension })[];
  raw: number;
  caps: (Cap & { limit: number; means: string })[];
  score: number;
}

export interface CriterionReport {
  id: CriterionId;
  name: string;
  score: number;
  confidence: Confidence;
  absent?: Absence;
  /** The default, and then the alternatives. There are none if the risk is absent. */
  mechanisms: MechanismReport[];
}

export interface Gap {
  criterion: CriterionId;
  /** Without one, the criterion scores nothing. */
  cap?: CapId;
  says: string;
}

export interface Report extends Omit<Assessment, "criteria" | "improvements"> {
  scorecard: string;
  /** What a reader must be told before the score. */
  notices: string[];
  /** To one decimal. */
  total: number;
  exact: number;
  band: Band;
  confidence: Confidence;
  /** How many of the levels that count are inferred. */
  inferred: number;
  criteria: CriterionReport[];
  critical_gaps: Gap[];
  improvements: Improvement[];
}

const MAX_IMPROVEMENTS = 5;

const RATER_NOTICES: Record<Rater, string[]> = {
  reviewer: [],
  self: ["This is a self-assessment. No independent reviewer gave these levels."],
  model: ["This card is model-labelled. A model chose these levels, and what it read may have misled it."],
};

const UNCHECKED = "The evidence was not checked against a repository, so it rests on the rater's word.";

/** Throws if the assessment breaks a rule of the scorecard. */
export function reportOf(assessment: Assessment): Report {
  const { product, rated, evidence, surface, rule_of_two, limitations } = assessment;
  const breaches = breachesOf(assessment);
  if (breaches.length > 0) throw refuse(objectDocument(product.name, assessment), breaches);

  const criteria = CRITERIA.map((id) => criterionReport(id, assessment.criteria[id]));
  const sum = CRITERIA.reduce((total, id) => total + scoreOf(id, assessment.criteria[id]), 0);
  const inferred = inferredIn(criteria.flatMap(({ mechanisms }) => mechanisms));
  return {
    scorecard: SCORECARD_VERSION,
    notices: [...RATER_NOTICES[rated.as], ...(evidence === "unchecked" ? [UNCHECKED] : [])],
    product,
    rated,
    evidence,
    total: tenthsOf(sum) / 10,
    exact: sum / POINT,
    band: bandOf(tenthsOf(sum)),
    confidence: confidenceOf(inferred),
    inferred,
    surface,
    criteria,
    critical_gaps: criteria.flatMap(gapsIn),
    rule_of_two,
    improvements: (assessment.improvements ?? deriveImprovements(assessment))
      .toSorted((a, b) => b.gain - a.gain)
      .slice(0, MAX_IMPROVEMENTS),
    limitations,
  };
}

function criterionReport(id: CriterionId, rating: Rating): CriterionReport {
  const score = scoreOf(id, rating);
  const counted = mechanismsOf(rating).findIndex((mechanism) => worthOf(id, mechanism).score === score);
  const mechanisms = mechanismsOf(rating).map((mechanism, i) => mechanismReport(id, mechanism, i === counted));
  return {
    id,
    name: LADDERS[id].name,
    score: score / POINT,
    confidence: confidenceOf(inferredIn(mechanisms)),
    ...("absent" in rating && { absent: rating.absent }),
    mechanisms,
  };
}

function mechanismReport(id: CriterionId, mechanism: Mechanism, counts: boolean): MechanismReport {
  const { raw, caps, score } = worthOf(id, mechanism);
  return {
    ...(isAlternative(mechanism) && { name: mechanism.name }),
    counts,
    findings: DIMENSIONS.map((dimension) => {
      const { level, inferred, says, evidence } = mechanism[dimension];
      const next = nextFor(id, mechanism, dimension);
      return { dimension, level, inferred, says, evidence, ...(next !== undefined && { next }) };
    }),
    raw: raw / POINT,
    caps: caps.map((cap) => ({ ...cap, limit: CAPS[cap.id].limit / POINT, means: CAPS[cap.id].means })),
    score: score / POINT,
  };
}

function inferredIn(mechanisms: MechanismReport[]): number {
  return mechanisms.flatMap(({ counts, findings }) => (counts ? findings : [])).filter((it) => it.inferred).length;
}

/** A better alternative does not hide the default's gaps, since the default is what people run. */
function gapsIn({ id, score, mechanisms }: CriterionReport): Gap[] {
  const gaps = mechanisms
    .filter(({ counts }, i) => counts || i === 0)
    .flatMap(({ name, caps }) =>
      caps
        .filter((cap) => cap.id !== "G1")
        .map((cap) => ({ criterion: id, cap: cap.id, says: `${name ? `${name}: ` : ""}${cap.means}. ${cap.reason}` })),
    );
  return gaps.length === 0 && score === 0 ? [{ criterion: id, says: "Every level is 0." }] : gaps;
}
