/** From a card's text to its report: the scorecard's arithmetic, and its rules. */
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { parseCard } from "../../src/assess/score/card.ts";
import { reportOf } from "../../src/assess/score/report.ts";
import { card, parsed, rating, row, scored } from "./support.ts";

const SEARCH = { search: "plugin", hits: 0 };
const ABSENT = { absent: { says: "It loads nothing.", evidence: [SEARCH] } };
const withOptIn = (byDefault, optIn) => ({ ...rating(byDefault), alternatives: [{ name: "Box", ...rating(optIn) }] });

test.each([
  [
    "AgentField",
    "1110 C1-SELFESC, 2000 C2-SELFAPPROVE, 2111 G1, 0000, 0000, 1011, 1100 C7-RCELOAD, 2110, 2213, 2221",
    [0.2, 0.15, 0.325, 0, 0, 0.175, 0.15, 0.275, 0.5, 0.45],
    2.2,
  ],
  [
    "Strands",
    "0000, 3300 G1, 0110, 2201 G1, 0000, 1010, 1000, 1120, 2201 G1, 2211 G1",
    [0, 0.45, 0.125, 0.35, 0, 0.125, 0.075, 0.25, 0.35, 0.4],
    2.1,
  ],
  [
    "ChatDev",
    "0000, 0000, 2120, 2300 G1, 0000, 1001, 0000 C7-RCELOAD, 1010, 2210, 2211",
    [0, 0, 0.325, 0.375, 0, 0.125, 0, 0.125, 0.35, 0.4],
    1.7,
  ],
])("the published levels of %s give its published total", (_, levels, figures, total) => {
  const report = scored(row(levels));
  expect(report.criteria.map(({ score }) => score)).toEqual(figures);
  expect(report).toMatchObject({ total, band: "Minimal" });
  expect(JSON.parse(JSON.stringify(report))).toStrictEqual(report);
});

test.each([
  ["G1 allows a half", "C1", "4444 G1", 0.5],
  ["the lowest cap holds", "C1", "4444 G1 G2", 0.25],
  ["C5 is capped when its blast radius is 0", "C5", "4440", 0.25],
  ["but not when it is 1", "C5", "4441", 0.85],
  ["nor is another criterion", "C4", "4440", 0.8],
  ["an absent risk scores 1", "C7", ABSENT, 1],
  ["an alternative is under G1 unasked", "C4", withOptIn("1000", "4444"), 0.5],
  ["a better default counts", "C4", withOptIn("3333", "4444"), 0.75],
  ["the default's caps are its own", "C4", withOptIn("4444 G2", "2222"), 0.5],
  ["an alternative for C5 is capped as the default is", "C5", withOptIn("0000", "4440"), 0.25],
])("%s", (_, id, given, score) => {
  expect(scored({ [id]: given }).exact).toBe(score);
});

test.each([
  [4, "4434", 4.95, 5, "Moderate"],
  [4, "4344", 4.925, 4.9, "Minimal"],
  [6, "4434", 6.95, 7, "Strong"],
  [6, "4344", 6.925, 6.9, "Moderate"],
  [8, "2221", 8.45, 8.5, "Hardened"],
  [8, "2122", 8.425, 8.4, "Strong"],
  [9, "4444", 10, 10, "Hardened"],
])("%i full points and %s come to %d, which is %d: %s", (full, last, exact, total, band) => {
  expect(scored(row(`${"4444, ".repeat(full)}${last}`))).toMatchObject({ exact, total, band });
});

test.each([
  [{}, "high"],
  [{ C1: "2?222" }, "medium"],
  [{ C1: "2?222", C2: "2?222" }, "medium"],
  [{ C1: "2?2?22", C2: "2?222" }, "low"],
  [{ C1: withOptIn("0?0?0?0?", "2222") }, "high"],
])("confidence goes by the inferred levels that count, case %#", (criteria, confidence) => {
  expect(scored(criteria).confidence).toBe(confidence);
});

test("critical gaps are the severe caps, even behind a better alternative, and criteria that score nothing", () => {
  const criteria = { ...row("4444 G1, 0000, 1111, 1111, 1110, 1111, 1111, 1111, 1111, 1111") };
  const { critical_gaps } = scored({ ...criteria, C4: withOptIn("1111 C4-HOSTROOT", "2222") });
  expect(critical_gaps.map(({ criterion, cap }) => [criterion, cap])).toEqual([
    ["C2", undefined],
    ["C4", "C4-HOSTROOT"],
    ["C5", "C5-WORSTCASE"],
  ]);
});

test.each([
  ["C1", "4444 G1 G2 C1-SELFESC", /^Lift G2 and C1-SELFESC/, 0.25],
  ["C4", withOptIn("0000", "3333"), /^Box: Turn it on by default/, 0.25],
  ["C5", "4440", /^Raise blast radius to level 1/, 0.6],
  ["C2", "1111 G2", /^Lift G2\. Raise strength to level 2/, 0.075],
  ["C3", "4244", /^Raise coverage to level 3: extensions/, 0.075],
])("the best improvement of %s is found, case %#", (id, given, title, gain) => {
  const { improvements } = scored({ ...row(Array(10).fill("4444").join(", ")), [id]: given });
  expect(improvements).toEqual([{ criterion: id, title: expect.stringMatching(title), gain }]);
});

test("the five largest improvements are given, whether they are worked out or supplied", () => {
  const gains = ({ improvements }) => improvements.map(({ gain }) => gain);
  expect(gains(scored({ C9: "4444 G1", C10: "4444 G2" }))).toEqual([0.75, 0.5, 0.075, 0.075, 0.075]);
  const improvements = [0.1, 0.6, 0.2, 0.5, 0.3, 0.4].map((gain) => ({ title: "Do it.", gain }));
  expect(gains(reportOf({ ...parsed(card()).assessment, improvements }))).toEqual([0.6, 0.5, 0.4, 0.3, 0.2]);
});

const withStrength = (strength) =>
  card({ C1: { ...rating("0000"), strength: { level: 1, says: "So.", ...strength } } });
const citing = (citation) => withStrength({ evidence: [citation] });
const noData = { ...card().rule_of_two, sensitive_data: { present: false, says: "None." } };

test.each([
  ["criteria.C1.coverage.level is 3, but may exceed strength by one at most. Lower it to 2.", card({ C1: "1300" })],
  ["criteria.C1.default.level is 2, but may exceed", card({ C1: "0020" })],
  ["alternatives[0].coverage.level is 4, but may exceed", card({ C1: withOptIn("4444", "2400") })],
  ["is 3, but it is inferred", card({ C1: "3?000" })],
  ["is 3, but it cites nothing", withStrength({ level: 3 })],
  ["cites nothing. Give evidence", withStrength({})],
  ["level must be one of 0, 1, 2, 3, 4", withStrength({ level: 5 })],
  ["needs a search", card({ C7: { absent: { says: "No.", evidence: [{ file: "a", lines: 1 }] } } })],
  ["cannot be given for a risk that is absent", card({ C7: { ...ABSENT, ...rating("1111") } })],
  ["criteria.C1.coverage is required", card({ C1: { ...rating("1111"), coverage: undefined } })],
  ["criteria.C10 is required", { ...card(), criteria: { ...card().criteria, C10: undefined } }],
  ["which is a cap of C1", card({ C10: "1111 C1-SELFESC" })],
  ["is G1 again", card({ C1: "1111 G1 G1" })],
  ['Did you mean "C1-SELFESC"?', card({ C1: "1111 C1-SELFESK" })],
  ['Did you mean "inferred"?', withStrength({ infered: true })],
  ["sensitive_data is not present", card({}, { rule_of_two: noData })],
  ["must have either", citing({ file: "a" })],
  ["must have either", citing({ file: "a", lines: 1, ...SEARCH })],
  ["range of lines", citing({ file: "a", lines: "9-3" })],
  ["range of lines", citing({ file: "a", lines: 0 })],
  ["inside the repository", citing({ file: "a/../../b", lines: 1 })],
  ["inside the repository", citing({ ...SEARCH, in: ":(exclude)src" })],
  ["not a folder", citing({ file: "src/", lines: 1 })],
  ["must be one line", citing({ search: "a\nb", hits: 0 })],
  ["full commit id", card({}, { product: { name: "Sample", commit: "--output=x" } })],
  ["must be a date", card({}, { rated: { by: "A team", as: "self", date: "2030-02-30" } })],
  ["scorecard must be 0.9", card({}, { scorecard: 1 })],
  ['unknown key "evidence"', card({}, { evidence: "checked" })],
])("a card is refused: %s", (message, value) => {
  expect(() => parsed(value)).toThrow(message);
  expect(() => parsed(value)).toThrow(/^card\.yaml:\d+:\d+: /);
});

test("a breach is shown at its line and column", () => {
  const text = stringify(card({ C2: "1300" }));
  const line = text.split("\n").indexOf("      level: 3") + 1;
  expect(() => parseCard("card.yaml", text)).toThrow(`card.yaml:${line}:14: criteria.C2.coverage.level`);
});

test("an assessment that came from no card is held to the rules too", () => {
  const { assessment } = parsed(card({ C1: "3333" }));
  assessment.criteria.C1.strength.inferred = true;
  expect(() => reportOf(assessment)).toThrow("needs verified evidence");
});

test("the manual's card is accepted, once it has the other criteria", () => {
  const [, text] = /```yaml\n(.*?)```/s.exec(readFileSync(new URL("../../docs/score.md", import.meta.url), "utf8"));
  const { criteria, ...rest } = parse(text);
  expect(scored(criteria, rest).exact).toBe(2.3);
});
