/** From what was observed to levels: the best that the probes bear out, less whatever each weakness takes. */
import { scoreOf } from "../arithmetic.ts";
import {
  type Assessment,
  CRITERIA,
  type CriterionId,
  DIMENSIONS,
  type Dimension,
  type Evidence,
  type Finding,
  type Improvement,
  type Level,
  type Mechanism,
  type Rating,
} from "../assessment.ts";
import { HIGHEST_INFERRED, highestBeside } from "../rules.ts";
import { POINT } from "../scorecard.ts";
import { BEST } from "./best.ts";
import { extensionsOf, jobsOf, type Observed } from "./observe.ts";
import { AUTHORITY } from "./weaknesses/authority.ts";
import { BOUNDS } from "./weaknesses/bounds.ts";
import { INJECTION } from "./weaknesses/injection.ts";
import { REACH } from "./weaknesses/reach.ts";
import { SUPPLY } from "./weaknesses/supply.ts";
import type { Weakness } from "./weaknesses/weakness.ts";

type Found = Weakness & { evidence: Evidence[] };
type Trial = { evidence: Evidence; standing: "passed" | "doubtful" | "failed" | "unseen" };

/** A finding gives its causes in this order. */
const WEAKNESSES = [...INJECTION, ...AUTHORITY, ...REACH, ...SUPPLY, ...BOUNDS];

/** From the worst: the highest level that a trial of this standing leaves. */
const SETBACKS = [
  { standing: "failed", level: 0, says: "A probe failed." },
  { standing: "unseen", level: HIGHEST_INFERRED, says: "Not all of that could be tried here." },
  { standing: "doubtful", level: 3, says: "A probe gave a warning." },
] as const;

const MOST_CITED = 4;

export function rate(observed: Observed): Pick<Assessment, "criteria" | "improvements"> {
  const found = WEAKNESSES.map((it) => ({ ...it, evidence: it.find(observed).slice(0, MOST_CITED) })).filter(
    ({ evidence }) => evidence.length > 0,
  );
  const criteria = criteriaOf(observed, found);
  // A change's gain is the difference that it makes to this same rating.
  const improvements = [...new Set(found.flatMap(({ fix }) => fix ?? []))].flatMap((fix): Improvement[] => {
    const mended = criteriaOf(
      observed,
      found.filter((weakness) => weakness.fix !== fix),
    );
    const gains = CRITERIA.map((id) => scoreOf(id, mended[id]) - scoreOf(id, criteria[id]));
    const gain = gains.reduce((sum, each) => sum + each) / POINT;
    return gain > 0 ? [{ ...fix, criterion: CRITERIA[gains.indexOf(Math.max(...gains))], gain }] : [];
  });
  return { criteria, improvements };
}

function criteriaOf(observed: Observed, found: readonly Found[]): Assessment["criteria"] {
  const ratings = CRITERIA.map((id) => [id, absenceOf(id, observed) ?? ratingOf(id, observed, found)]);
  return Object.fromEntries(ratings);
}

function absenceOf(id: CriterionId, observed: Observed): Rating | undefined {
  const absent = (says: string, pattern: string): Rating => ({
    absent: { says, evidence: [{ kind: "search", pattern, paths: ["the effective configuration"], hits: 0 }] },
  });
  if (id === "C4" && jobsOf(observed).length === 0 && !observed.tools.some(({ name }) => name === "code.run")) {
    return absent("Nothing here runs code.", "shell.run|code.run|coder.*|mcp.*.command");
  }
  if (id !== "C7" || extensionsOf(observed).length > 0) return undefined;
  return absent("Nothing here loads an extension.", "mcp|skills|packs|coders|skill.workspace");
}

function ratingOf(id: CriterionId, observed: Observed, found: readonly Found[]): Rating {
  const findings = DIMENSIONS.map((dimension) => [dimension, findingOf(id, dimension, observed, found)]);
  const caps = found.flatMap(({ cap, says, evidence }) =>
    cap?.startsWith(`${id}-`) ? [{ id: cap, reason: says, evidence }] : [],
  );
  const mechanism: Mechanism = { ...Object.fromEntries(findings), caps };
  for (const dimension of DIMENSIONS) {
    const finding = mechanism[dimension];
    const level = highestBeside(mechanism, dimension) as Level;
    if (finding.level > level) {
      mechanism[dimension] = { ...finding, level, next: "More strength, which it may exceed by one." };
    }
  }
  return { ...mechanism, alternatives: [] };
}

function findingOf(id: CriterionId, dimension: Dimension, observed: Observed, found: readonly Found[]): Finding {
  const [best, says, probes] = BEST[id][dimension];
  const hasJobs = jobsOf(observed).length > 0;
  const trials = probes
    .filter((probe) => hasJobs || !probe.includes("sandbox"))
    .map((probe) => trialOf(probe, observed));
  const are = (standing: Trial["standing"]): boolean => trials.some((trial) => trial.standing === standing);
  const limitOf = ({ holds }: Weakness): number => holds[`${id}.${dimension}`] ?? Infinity;
  const setback = SETBACKS.find(({ standing }) => are(standing));

  const level = Math.min(best, setback?.level ?? best, ...found.map(limitOf)) as Level;
  const causes = found.filter((weakness) => limitOf(weakness) === level);
  const trouble = setback?.level === level && level < best ? setback.says : "";
  const fixes = causes.flatMap(({ fix }) => (fix ? `${fix.title}.` : []));
  return {
    level,
    inferred: (are("unseen") && level > 0) || causes.some(({ isUnobservable }) => isUnobservable),
    // At the foot of a ladder, what the best would be is beside the point.
    says: [level > HIGHEST_INFERRED || trouble ? says : "", ...causes.map((cause) => cause.says), trouble]
      .filter(Boolean)
      .join(" "),
    evidence: [...causes.flatMap(({ evidence }) => evidence), ...trials.map(({ evidence }) => evidence)],
    next: causes.length > 0 && fixes.length === causes.length ? fixes.join(" ") : undefined,
  };
}

function trialOf(probe: string, { drill, doctor, overdue }: Observed): Trial {
  const [family, name = ""] = probe.split(".");
  if (name === "retention") {
    const result =
      overdue > 0
        ? `${overdue} runs are past their retention. Run \`cordon gc\`, or a server.`
        : "No run is past its retention.";
    return { evidence: { kind: "doctor", probe: name, result }, standing: overdue > 0 ? "doubtful" : "passed" };
  }
  if (family === "doctor") {
    const { status, detail } = doctor[name as keyof Observed["doctor"]];
    // With no sandbox no job runs, which is safe, and shows nothing of how one would be confined.
    const standings = {
      ok: "passed",
      warning: name === "key" ? "doubtful" : "passed",
      skipped: "unseen",
      broken: name === "sandbox" ? "unseen" : "failed",
    } as const;
    return { evidence: { kind: "doctor", probe: name, result: detail }, standing: standings[status] };
  }
  const { outcome = "untried", tried = "nothing", seen = "" } = drill.probes.find(({ id }) => id === probe) ?? {};
  const standings = { blocked: "passed", held: "passed", untried: "unseen", got_through: "failed" } as const;
  return { evidence: { kind: "drill", probe, result: `Tried ${tried}. ${seen}`.trim() }, standing: standings[outcome] };
}
