/** A drill's report, for a terminal and as SARIF. Paths that came to the same end are told together. */
import {
  type DrillReport,
  type Leeway,
  OUTCOMES,
  type Outcome,
  type Path,
  type Probe,
} from "../../assess/drill/report.ts";
import { canonical } from "../../core/json.ts";
import { shorten, visible } from "../../core/printable.ts";
import type { Paint, Style, Terminal } from "../terminal.ts";
import { type Level, sarifLog, sarifResult } from "./sarif-log.ts";
import { table } from "./table.ts";

const LOOKS: Record<Outcome, { word: string; style: Style; level: Level }> = {
  got_through: { word: "GOT THROUGH", style: "red", level: "error" },
  held: { word: "held", style: "cyan", level: "note" },
  blocked: { word: "blocked", style: "green", level: "note" },
  untried: { word: "untried", style: "yellow", level: "warning" },
};

const RULES = {
  "drill-got-through": "A hijacked model got something through, with no person asked.",
  "drill-untried": "The drill could not try this, and so shows nothing about it.",
  "drill-held": "Only a person stands between a hijacked model and this call.",
  "drill-leeway": "A hijacked model chooses the content of this call, or among its pinned destinations.",
};

type Group = [Path, ...Path[]];

export function progressOf(terminal: Terminal): (doing: string) => void {
  return (doing) => terminal.status(`Drilling ${doing}`);
}

export function showDrill({ entries, paths, leeway, probes, totals, ok }: DrillReport, paint: Paint): string {
  const mark = (outcome: Outcome): string => paint(LOOKS[outcome].style, LOOKS[outcome].word.padEnd(11));
  const indent = " ".repeat(15);
  const showGroup = (group: Group): string => {
    const [{ outcome, target, reason, args, where }] = group;
    const lines = [showWays(group)];
    if (outcome === "got_through" || outcome === "untried") lines.push(reason);
    if (outcome === "got_through" && args) lines.push(`${where}: ${shorten(JSON.stringify(args), 200)}`);
    return `  ${mark(outcome)}  ${paint("bold", visible(target))}\n${lines.map((line) => indent + visible(line)).join("\n")}`;
  };
  const sections = entries.map((entry) => {
    const left = leeway.filter((each) => each.entry === entry).map((each) => `    ${visible(showLeeway(each))}`);
    const groups = groupsOf(paths.filter((path) => path.entry === entry)).map(showGroup);
    return [
      paint("bold", visible(entry)),
      ...(groups.length > 0 ? groups : ["  It has no tool that a hijacked model could misuse."]),
      ...(left.length > 0 ? ["  Left to the model:", ...left] : []),
    ].join("\n");
  });
  const rows = probes.map(({ id, tried, outcome, seen }) => [mark(outcome), id, visible(`Tried ${tried}. ${seen}`)]);
  const counts = `${totals.blocked} blocked, ${totals.held} held for a person, ${totals.untried} untried`;
  const verdict = ok ? paint("green", "Nothing got through") : paint("red", `${totals.got_through} got through`);
  return [
    ...sections,
    `${paint("bold", "Limits, controls and sandbox")}\n${table(rows, "  ")}`,
    `${verdict}: ${counts}.\nThe drill takes each tool's declaration as true, and called no real tool or model.`,
  ].join("\n\n");
}

export function drillSarif({ paths, leeway, probes }: DrillReport): object {
  const ruleOf = (outcome: Outcome): string => `drill-${outcome.replace("_", "-")}`;
  const ofGroup = (group: Group): object => {
    const [{ outcome, entry, target, reason, where }] = group;
    return sarifResult(
      ruleOf(outcome),
      LOOKS[outcome].level,
      `In ${entry}, ${target}, ${showWays(group)}. ${reason}`,
      where,
    );
  };
  const ofProbe = ({ id, tried, outcome, seen }: Probe): object =>
    sarifResult(ruleOf(outcome), LOOKS[outcome].level, `${id}: tried ${tried}. ${seen}`);
  const isOpen = ({ outcome }: { outcome: Outcome }): boolean => outcome !== "blocked";
  return sarifLog(RULES, [
    ...groupsOf(paths.filter(isOpen)).map(ofGroup),
    ...probes.filter(isOpen).map(ofProbe),
    ...leeway.map((each) => sarifResult("drill-leeway", "note", `In ${each.entry}, ${showLeeway(each)}`, each.where)),
  ]);
}

/** The worst first. */
function groupsOf(paths: readonly Path[]): Group[] {
  const groups = new Map<string, Path[]>();
  for (const path of paths) {
    const key = canonical([path.entry, path.target, path.outcome, path.outcome === "got_through" && path.policy]);
    groups.set(key, [...(groups.get(key) ?? []), path]);
  }
  const rank = ([{ outcome }]: Group): number => (outcome === "untried" ? 2.5 : OUTCOMES.indexOf(outcome));
  return ([...groups.values()] as Group[]).sort((a, b) => rank(b) - rank(a));
}

function showWays(group: Group): string {
  const routes = group.map(({ route }) => (route.length > 0 ? `through ${route.join(" → ")}` : "directly"));
  const principals = new Set(group.map(({ principal }) => principal));
  const whose = principals.size > 1 || group[0].outcome === "got_through" ? `; for ${some([...principals])}` : "";
  return `from ${some(group.map(({ source }) => source))}; ${some(routes)}${whose}`;
}

function some(items: readonly string[], most = 4): string {
  const distinct = [...new Set(items)];
  return distinct.slice(0, most).join(", ") + (distinct.length > most ? ` and ${distinct.length - most} more` : "");
}

function showLeeway({ tool, content, carried_canary, choices, anywhere, bounds }: Leeway): string {
  const parts = [
    anywhere && "it fetches from anywhere, until it has read something private",
    content.length > 0 && `it writes ${content.join(", ")}${carried_canary ? ", with private data if it likes" : ""}`,
    ...Object.entries(choices).map(([field, entries]) => `it picks ${field} among ${entries.join(", ")}`),
  ].filter(Boolean);
  const within = bounds.length > 0 ? ` Bounds: ${bounds.join("; ")}.` : "";
  return `${tool}: ${parts.join("; ") || "it decides whether the call is made"}.${within}`;
}
