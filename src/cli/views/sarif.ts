/** A check's report as SARIF 2.1.0, for code scanning. */
import type { Call, Entry, Report, ReportedProblem } from "../../workflow/check/report.ts";
import { showRoutes, showStanding, showVerdict } from "./flows.ts";
import { type Level, locationOf, messageOf, sarifLog, sarifResult } from "./sarif-log.ts";

const RULES = {
  config: "The configuration does not load.",
  syntax: "An expression is not valid.",
  reference: "A name leads nowhere.",
  type: "A value has the wrong type.",
  recursion: "A workflow runs itself.",
  delegation: "A child runs without tools that an agent above it cannot give.",
  incomplete: "Not every call could be checked.",
  "steered-act": "Untrusted data can steer an act, and no pin is sure to cover it.",
  "covered-act": "Untrusted data can steer an act that is pinned, denied or shadowed.",
  approval: "A call can ask for an approval, though nothing untrusted steers it.",
  "rule-of-two": "One run has untrusted input and sensitive data, and changes or sends something.",
} satisfies Record<ReportedProblem["kind"], string> & Record<string, string>;

/** With `isStrict`, what fails the check is an error. */
export function toSarif({ problems, entries }: Report, isStrict: boolean): object {
  const failing = isStrict ? "error" : "warning";
  const results = [
    ...problems.map(({ kind, severity, message, where }) =>
      sarifResult(kind, kind === "incomplete" ? failing : severity, message, where),
    ),
    ...entries.flatMap((entry) => [
      ...entry.calls.flatMap((call) => resultsOf(entry, call, failing)),
      ...(entry.rule_of_two.holds || !entry.complete
        ? []
        : [sarifResult("rule-of-two", "note", `${entry.kind} ${entry.name} has ${showStanding(entry)}.`, entry.where)]),
    ]),
  ];
  return sarifLog(RULES, results);
}

function resultsOf({ kind, name }: Entry, call: Call, failing: Level): object[] {
  const { tool, verdict, reasons, suggestions, steering, paths, where } = call;
  if (!steering && verdict !== "may_ask" && verdict !== "will_ask") return [];
  const lines = [
    `In ${kind} ${name}, ${tool}: ${showVerdict(call)}.`,
    ...showRoutes(call),
    ...reasons.map(({ message }) => message),
    ...suggestions.flatMap(({ message, yaml }) => (yaml ? [message, yaml] : [message])),
  ];
  const codeFlows = paths.map(({ hops }) => ({
    threadFlows: [
      { locations: hops.map((hop) => ({ location: { ...locationOf(hop.where), message: messageOf(hop.what) } })) },
    ],
  }));
  const rule = steering === "open" ? "steered-act" : steering ? "covered-act" : "approval";
  return [
    {
      ...sarifResult(rule, steering === "open" ? failing : "note", lines.join("\n"), where),
      ...(paths.length > 0 && { codeFlows }),
    },
  ];
}
