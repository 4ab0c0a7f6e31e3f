/** What the scorecard does not let anyone claim. Paths lead into an assessment, and equally into a card. */
import type { Problem } from "../../config/document.ts";
import { showPath } from "../../core/fields.ts";
import type { Path } from "../../core/json.ts";
import {
  type Assessment,
  CRITERIA,
  type CriterionId,
  DIMENSIONS,
  type Dimension,
  type Evidence,
  LEGS,
  type Mechanism,
  type Rating,
} from "./assessment.ts";

type Claim = [Path, { evidence: Evidence[] }];

export const HIGHEST_INFERRED = 2;

/** A weak mechanism earns little for being everywhere, or for being always on. */
export function highestBeside({ strength }: Mechanism, dimension: Dimension): number {
  return dimension === "coverage" || dimension === "default" ? Math.min(4, strength.level + 1) : 4;
}

export function breachesOf({ criteria, rule_of_two }: Assessment): Problem[] {
  const missing = LEGS.find((leg) => !rule_of_two[leg].present);
  return [
    ...CRITERIA.flatMap((id) => ratingBreaches(id, criteria[id])),
    ...(missing && rule_of_two.together.present
      ? [breach(["rule_of_two", "together", "present"], `cannot be true, since ${missing} is not present.`)]
      : []),
  ];
}

/** All the evidence, each piece with its place. */
export function citationsOf({ criteria }: Assessment): { path: Path; evidence: Evidence }[] {
  const claims = CRITERIA.flatMap((id): Claim[] => {
    const rating = criteria[id];
    if ("absent" in rating) return [[["criteria", id, "absent"], rating.absent]];
    return placed(id, rating).flatMap(([path, mechanism]) => [
      ...DIMENSIONS.map((dimension): Claim => [[...path, dimension], mechanism[dimension]]),
      ...mechanism.caps.map((cap, i): Claim => [[...path, "caps", i], cap]),
    ]);
  });
  return claims.flatMap(([path, claim]) =>
    claim.evidence.map((evidence, i) => ({ path: [...path, "evidence", i], evidence })),
  );
}

function placed(id: CriterionId, rating: Exclude<Rating, { absent: unknown }>): [Path, Mechanism][] {
  return [
    [["criteria", id], rating],
    ...rating.alternatives.map((each, i): [Path, Mechanism] => [["criteria", id, "alternatives", i], each]),
  ];
}

function ratingBreaches(id: CriterionId, rating: Rating): Problem[] {
  if ("absent" in rating) {
    if (rating.absent.evidence.some(({ kind }) => kind === "search")) return [];
    return [breach(["criteria", id, "absent"], "needs a search among its evidence: no one file shows an absence.")];
  }
  return placed(id, rating).flatMap(([path, mechanism]) => [
    ...DIMENSIONS.flatMap((dimension) => findingBreaches([...path, dimension], mechanism, dimension)),
    ...mechanism.caps.flatMap((cap, i) => {
      const [at, owner] = [[...path, "caps", i, "id"], /^(C\d+)-/.exec(cap.id)?.[1] ?? id];
      if (owner !== id) return [breach(at, `is ${cap.id}, which is a cap of ${owner}. Move it there.`)];
      const isRepeated = mechanism.caps.findIndex((other) => other.id === cap.id) < i;
      return isRepeated ? [breach(at, `is ${cap.id} again. Give it once.`)] : [];
    }),
  ]);
}

function findingBreaches(path: Path, mechanism: Mechanism, dimension: Dimension): Problem[] {
  const { level, inferred, evidence } = mechanism[dimension];
  const at = [...path, "level"];
  const highest = highestBeside(mechanism, dimension);
  if (level > highest) {
    return [breach(at, `is ${level}, but may exceed strength by one at most. Lower it to ${highest}.`)];
  }
  if (level > HIGHEST_INFERRED && (inferred || evidence.length === 0)) {
    const lack = inferred ? "it is inferred" : "it cites nothing";
    return [breach(at, `is ${level}, but ${lack}. A level above ${HIGHEST_INFERRED} needs verified evidence.`)];
  }
  return inferred || evidence.length > 0
    ? []
    : [breach(path, "cites nothing. Give evidence, or say `inferred: true`.")];
}

function breach(path: Path, what: string): Problem {
  return { path, message: `${showPath(path)} ${what}` };
}
