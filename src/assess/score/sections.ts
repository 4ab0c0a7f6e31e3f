/** What a report says, and in what order, whatever its format. */
import { CAP_IDS, CRITERIA, DIMENSIONS, type Evidence, LEGS, type Leg, type Rater } from "./assessment.ts";
import { type Block, type Chart, type Item, points, type Span } from "./outline.ts";
import type { CriterionReport, MechanismReport, Report } from "./report.ts";
import { CAPS, LADDERS, MEASURES, POINT, SCORECARD_VERSION } from "./scorecard.ts";

const RATERS: Record<Rater, string> = { reviewer: "reviewer", self: "self-assessment", model: "model-labelled" };

const EVIDENCE: Record<Report["evidence"], string> = {
  unchecked: "Not checked.",
  checked: "Every cited file, line and count of hits holds at that commit. The levels are still the rater's judgement.",
  observed: "Gathered by Cordon as it made this report.",
};

const LEG_NAMES: Record<Leg, string> = {
  untrusted_input: "Untrusted input",
  sensitive_data: "Sensitive data",
  change_or_egress: "State change or egress",
};

const heading = (depth: 1 | 2 | 3 | 4, text: string): Block => ({ kind: "heading", depth, text });
const paragraph = (...text: Span[]): Block => ({ kind: "paragraph", text });
const named = (name: string, ...text: Span[]): Item => ({ text: [{ strong: `${name}:` }, " ", ...text] });
const list = (items: Item[], otherwise = "None."): Block =>
  items.length > 0 ? { kind: "list", items } : paragraph(otherwise);
const titleOf = (id: keyof typeof LADDERS): string => `${id} ${LADDERS[id].name}`;
const nameOf = ({ product }: Report): string => [product.name, product.version].filter(Boolean).join(" ");

/** One report, or a comparison followed by each of the reports. */
export function outlineOf(reports: Report[]): Block[] {
  return [...(reports.length > 1 ? comparison(reports) : []), ...reports.flatMap(sections)];
}

/** The ladders and the caps, for whoever writes a card. */
export function outlineOfScorecard(): Block[] {
  const ladders = CRITERIA.flatMap((id) => [
    heading(2, titleOf(id)),
    list(
      DIMENSIONS.map((dimension) => ({
        text: [{ strong: MEASURES[dimension].name }],
        details: LADDERS[id][dimension].map((rung, i) => [`Level ${i + 1}: ${rung}`]),
      })),
    ),
  ]);
  return [
    heading(1, `The Defense-in-Depth scorecard, version ${SCORECARD_VERSION}`),
    paragraph("Rate the default configuration. A level includes those below it, and 0 means that level 1 is not met."),
    ...ladders,
    heading(2, "Caps"),
    list(CAP_IDS.map((id) => named(id, `at most ${points(CAPS[id].limit / POINT)}. ${CAPS[id].means}.`))),
  ];
}

function comparison(reports: Report[]): Block[] {
  const plain = reports.map(nameOf);
  const names = plain.map((name, i) => (plain.indexOf(name) === plain.lastIndexOf(name) ? name : `${name} (${i + 1})`));
  const row = (name: string, cell: (report: Report) => string): string[] => [name, ...reports.map(cell)];
  const notices = [...new Set(reports.flatMap((report) => report.notices))].map((notice): Block => {
    const about = names.filter((_, i) => reports[i]?.notices.includes(notice));
    return { kind: "notice", text: `${about.join(", ")}: ${notice}` };
  });
  return [
    heading(1, "Defense-in-Depth Scores compared"),
    ...notices,
    chartOf(reports, names),
    {
      kind: "table",
      head: ["Criterion", ...names],
      rows: [
        ...CRITERIA.map((id, i) => row(titleOf(id), ({ criteria }) => points(criteria[i]?.score ?? 0))),
        row("Total", ({ total }) => total.toFixed(1)),
        row("Band", ({ band }) => band),
        row("Confidence", ({ confidence }) => confidence),
        row("Critical gaps", ({ critical_gaps }) => String(critical_gaps.length)),
        row("Rule of Two", ({ rule_of_two }) => (rule_of_two.together.present ? "broken" : "kept")),
        row("Rating", ({ rated }) => RATERS[rated.as]),
        row("Evidence", ({ evidence }) => evidence),
      ],
    },
  ];
}

function chartOf(reports: Report[], names: string[]): Chart {
  return {
    kind: "chart",
    title: "The score of each criterion, from 0 to 1",
    rows: CRITERIA.map(titleOf),
    series: reports.map(({ criteria }, i) => ({ name: names[i] ?? "", values: criteria.map(({ score }) => score) })),
  };
}

function sections(report: Report): Block[] {
  const { total, band, confidence, criteria, critical_gaps, rule_of_two } = report;
  const { together } = rule_of_two;
  return [
    heading(1, `Defense-in-Depth Score: ${nameOf(report)}`),
    ...report.notices.map((text): Block => ({ kind: "notice", text })),
    { kind: "lead", text: `${total.toFixed(1)} of 10: ${band}, with ${confidence} confidence` },
    heading(2, "What was scored"),
    list(subjectOf(report)),
    heading(2, "The agent's surface"),
    list(report.surface.map(({ aspect, says }) => named(aspect, says))),
    heading(2, "Scores"),
    chartOf([report], [nameOf(report)]),
    { kind: "table", head: ["Criterion", "S", "C", "D", "B", "Raw", "Cap", "Score"], rows: criteria.map(scoreRow) },
    paragraph(
      `The exact sum is ${points(report.exact)}. S is strength, C coverage, D default and tamper resistance, and B blast `,
      `radius, each from 0 to 4. Inferred levels have a question mark: there are ${report.inferred}.`,
    ),
    heading(2, "Critical gaps"),
    list(critical_gaps.map(({ criterion, cap, says }) => named(`${titleOf(criterion)}${cap ? `, ${cap}` : ""}`, says))),
    heading(2, "Findings"),
    ...criteria.flatMap(findingsOf),
    heading(2, "The Rule of Two"),
    paragraph(
      { strong: together.present ? "Broken: one context holds all three." : "Kept: no context holds all three." },
      ` ${together.says}`,
    ),
    list(LEGS.map((leg) => named(LEG_NAMES[leg], rule_of_two[leg].present ? "Yes. " : "No. ", rule_of_two[leg].says))),
    heading(2, "Improvements"),
    ...improvementsOf(report),
    heading(2, "Limitations"),
    list(
      report.limitations.map((text) => ({ text: [text] })),
      "The rater gave none.",
    ),
  ];
}

function subjectOf(report: Report): Item[] {
  const { product, rated } = report;
  return [
    named("Product", nameOf(report)),
    ...(product.source ? [named("Source", { code: product.source })] : []),
    ...(product.commit ? [named("Commit", { code: product.commit })] : []),
    named("Rated by", `${rated.by} (${RATERS[rated.as]}), on ${rated.date}`),
    named("Scorecard", `version ${report.scorecard}`),
    named("Evidence", EVIDENCE[report.evidence]),
  ];
}

function scoreRow({ id, score, mechanisms }: CriterionReport): string[] {
  const counted = mechanisms.find(({ counts }) => counts);
  if (!counted) return [titleOf(id), "-", "-", "-", "-", "-", "risk absent (SA)", points(score)];
  return [
    `${titleOf(id)}${counted.name ? " (opt-in)" : ""}`,
    ...counted.findings.map(({ level, inferred }) => `${level}${inferred ? "?" : ""}`),
    points(counted.raw),
    counted.caps.map((cap) => cap.id).join(", "),
    points(score),
  ];
}

function findingsOf({ id, score, confidence, absent, mechanisms }: CriterionReport): Block[] {
  const introduce = ({ name, score, counts }: MechanismReport): Block =>
    heading(4, `${name ? `Opt-in, ${name}` : "By default"}: ${points(score)}${counts ? ", which counts" : ""}`);
  return [
    heading(3, `${titleOf(id)}: ${points(score)}, with ${confidence} confidence`),
    ...(absent ? [list([{ ...named("Risk absent", absent.says), details: absent.evidence.map(cite) }])] : []),
    ...mechanisms.flatMap((each) => [...(mechanisms.length > 1 ? [introduce(each)] : []), list(claimsOf(each))]),
  ];
}

function claimsOf({ findings, caps }: MechanismReport): Item[] {
  return [
    ...findings.map(({ dimension, level, inferred, says, evidence, next }) => ({
      ...named(`${MEASURES[dimension].name} ${level}${inferred ? ", inferred" : ""}`, says),
      details: [...evidence.map(cite), ...(next ? [[`For level ${level + 1}: ${next}`]] : [])],
    })),
    ...caps.map(({ id, limit, reason, evidence }) => ({
      ...named(`Cap ${id}, at most ${points(limit)}`, reason),
      details: evidence.map(cite),
    })),
  ];
}

function cite(evidence: Evidence): Span[] {
  switch (evidence.kind) {
    case "file":
      return [{ code: `${evidence.path}:${[...new Set(evidence.lines)].join("-")}` }];
    case "search": {
      const { pattern, paths, hits } = evidence;
      const where = paths.flatMap((code, i): Span[] => [i === 0 ? " in " : ", ", { code }]);
      return ["Search for ", { code: pattern }, ...where, `: ${hits} ${hits === 1 ? "hit" : "hits"}`];
    }
    case "config":
      return [{ code: `${evidence.key}: ${evidence.value}` }, evidence.where ? ` at ${evidence.where}` : ""];
    default:
      return [{ code: `cordon ${evidence.kind}` }, `, ${evidence.probe}: ${evidence.result}`];
  }
}

function improvementsOf({ improvements }: Report): Block[] {
  if (improvements.length === 0) return [paragraph("None.")];
  return improvements.flatMap(({ title, criterion, change, gain }): Block[] => [
    paragraph({ strong: `+${points(gain)}${criterion ? ` ${titleOf(criterion)}` : ""}:` }, ` ${title}`),
    ...(change ? [{ kind: "code", text: change.trimEnd() } as const] : []),
  ]);
}
