/** What would raise a score the most, found by trying each small change under the arithmetic. */
import { isAlternative, mechanismsOf, scoreOf, worthOf } from "./arithmetic.ts";
import {
  type Assessment,
  CRITERIA,
  type CriterionId,
  DIMENSIONS,
  type Dimension,
  type Improvement,
  type Mechanism,
  type Rating,
} from "./assessment.ts";
import { highestBeside } from "./rules.ts";
import { CAPS, LADDERS, MEASURES, POINT } from "./scorecard.ts";

interface Change {
  title: string;
  after: Mechanism;
}

/** What the next level needs, unless this is the top one. */
export function nextFor(id: CriterionId, mechanism: Mechanism, dimension: Dimension): string | undefined {
  const { level, next } = mechanism[dimension];
  return level === 4 ? undefined : (next ?? LADDERS[id][dimension][level]);
}

/** One for each criterion at most, so that their gains add up. */
export function deriveImprovements({ criteria }: Assessment): Improvement[] {
  return CRITERIA.flatMap((id) => bestFor(id, criteria[id]) ?? []);
}

function bestFor(id: CriterionId, rating: Rating): Improvement | undefined {
  const now = scoreOf(id, rating);
  const best = (changesTo: (mechanism: Mechanism) => Change[]): Improvement | undefined =>
    mechanismsOf(rating)
      .flatMap((mechanism) =>
        changesTo(mechanism).map(({ title, after }) => ({
          title: isAlternative(mechanism) ? `${mechanism.name}: ${title}` : title,
          criterion: id,
          gain: (worthOf(id, after).score - now) / POINT,
        })),
      )
      .filter(({ gain }) => gain > 0)
      .sort((a, b) => b.gain - a.gain)[0];
  // Levels that come to just their cap gain nothing from either change alone.
  const both = (mechanism: Mechanism): Change[] =>
    lifts(id, mechanism).flatMap((lift) =>
      steps(id, lift.after).map(({ title, after }) => ({ title: `${lift.title} ${title}`, after })),
    );
  return best((mechanism) => [...lifts(id, mechanism), ...steps(id, mechanism)]) ?? best(both);
}

function steps(id: CriterionId, mechanism: Mechanism): Change[] {
  return DIMENSIONS.filter((dimension) => mechanism[dimension].level < highestBeside(mechanism, dimension)).map(
    (dimension) => {
      const level = mechanism[dimension].level + 1;
      const needs = nextFor(id, mechanism, dimension)?.replace(/\.$/, "");
      return {
        title: `Raise ${MEASURES[dimension].name.toLowerCase()} to level ${level}: ${needs}.`,
        after: { ...mechanism, [dimension]: { ...mechanism[dimension], level } },
      };
    },
  );
}

/** The lowest caps go together, since each would hold the score where it is. */
function lifts(id: CriterionId, mechanism: Mechanism): Change[] {
  const isLiftable = (cap: string): boolean => cap !== "C5-WORSTCASE" || mechanism.blast_radius.level > 0;
  const caps = worthOf(id, mechanism).caps.filter((cap) => isLiftable(cap.id));
  const lowest = Math.min(...caps.map((cap) => CAPS[cap.id].limit));
  const lifted = caps.map((cap) => cap.id).filter((cap) => CAPS[cap].limit === lowest);
  if (lifted.length === 0) return [];
  const { strength, coverage, default: byDefault, blast_radius } = mechanism;
  const kept = caps.filter((cap) => !lifted.includes(cap.id));
  return [
    {
      title: lifted.includes("G1") ? "Turn it on by default, which lifts G1." : `Lift ${lifted.join(" and ")}.`,
      after: { strength, coverage, default: byDefault, blast_radius, caps: kept },
    },
  ];
}
