/** A check's report, for a person. The file may be a stranger's. */
import { visible } from "../../core/printable.ts";
import type { Call, Entry, Report, ReportedProblem, SteeringPath } from "../../workflow/check/report.ts";
import type { Paint, Style } from "../terminal.ts";
import { table } from "./table.ts";

const STYLES: Record<Call["verdict"], Style> = {
  never_asks: "green",
  may_ask: "yellow",
  will_ask: "yellow",
  denied: "dim",
  shadowed: "dim",
};

const ABSENT = {
  attachments: "is given no attachment",
  conversation: "goes on with no conversation but its own",
};

export function showProblem({ severity, where, message }: ReportedProblem): string {
  return visible([where, severity === "warning" && severity, message].filter(Boolean).join(": "));
}

export function showVerdict({ verdict }: Call): string {
  return verdict.replace("_", " ");
}

/** Nothing, for a call that is only made directly. */
export function showRoutes({ routes, caller }: Call): string[] {
  const ways = routes.flatMap((route) => {
    const names = route.flatMap(({ caller, tool }) => [caller, tool]);
    // A copy and a script call in the name of whoever started them.
    const isAnother = route.length > 0 && caller !== route.at(-1)?.caller;
    const way = [...names, ...(isAnother ? [caller] : [])].filter(
      (name, i, all) => i % 2 === 1 || (name !== all[i - 1] && name !== all[i - 2]),
    );
    return way.length > 0 ? [way.join(" > ")] : [];
  });
  const lead = routes.some((route) => route.length === 0) ? "Also reached" : "Reached";
  return ways.length > 0 ? [`${lead} through ${[...new Set(ways)].join(", and ")}.`] : [];
}

export function showFlows({ entries, untrusted }: Report, paint: Paint): string {
  const marked = untrusted.length > 0 ? `Taken as untrusted: ${untrusted.join(", ")}. Any other` : "A";
  const assumption = `${marked} prompt or input counts as the principal's own, unless it is declared untrusted or named by --untrusted.`;
  const absent = Object.entries(ABSENT).flatMap(([name, what]) =>
    untrusted.includes(name) || entries.every(({ kind }) => kind !== "agent")
      ? []
      : [`It is assumed that an agent ${what}. If not, add --untrusted ${name}.`],
  );
  return [
    ...entries.map((entry) => showEntry(entry, paint)),
    paint("dim", [visible(assumption), ...absent].join("\n")),
  ].join("\n\n");
}

function showEntry(entry: Entry, paint: Paint): string {
  const { kind, name, request, complete, approval_free, rule_of_two: rule, calls } = entry;
  const properties = [
    ["untrusted input", rule.untrusted_input],
    ["sensitive data", rule.sensitive_data],
    ["changes or sends", rule.changes_or_sends],
  ] as const;
  const summary = approval_free
    ? paint("green", "needs no approval")
    : paint("yellow", complete ? "may need approval" : "not fully checked");
  const heading = `${paint("bold", `${kind} ${name}`)}: ${summary}`;
  if (!complete && properties.every(([, names]) => names.length === 0)) return heading;
  return [
    heading,
    ...(request ? [visible(`  Runs ${request.run}. Untrusted: ${request.untrusted.join(", ") || "nothing"}.`)] : []),
    `  Rule of Two: ${showStanding(entry)}`,
    table(
      properties.map(([property, names]) => [property, visible(names.join(", ")) || "none"]),
      "    ",
    ),
    ...calls.flatMap((call) => showCall(call, paint)),
  ].join("\n");
}

export function showStanding({ rule_of_two, calls }: Entry): string {
  if (rule_of_two.holds) return "holds";
  const steerings = calls.map(({ steering }) => steering);
  if (steerings.includes("open")) return "all three, so a person supervises what untrusted data steers";
  return steerings.includes("pinned")
    ? "all three, and whatever untrusted data steers is pinned"
    : "all three, but untrusted data steers no act";
}

function showCall(call: Call, paint: Paint): string[] {
  const { tool, caller, where, chosen_by, in_undo, reasons, paths, suggestions } = call;
  const by = { step: "", model: ` by ${caller}`, script: ` by a script of ${caller}`, runtime: " at the end" }[
    chosen_by
  ];
  // In a team every source reaches every call, so one way says enough.
  const ways = merged(paths).slice(0, call.routes.some((route) => route.length > 0) ? 1 : undefined);
  return [
    `  ${paint(STYLES[call.verdict], showVerdict(call))}: ${visible(`${tool}${by}${in_undo ? " in an undo" : ""} (${where})`)}`,
    ...[...showRoutes(call), ...reasons.map(({ message }) => message)].map((line) => `    ${visible(line)}`),
    ...(chosen_by === "runtime" ? [] : ways.map((path) => showPath(path, paint))),
    ...suggestions.flatMap(({ message, yaml }) => [
      `    ${paint("cyan", visible(message))}`,
      ...(yaml?.split("\n").map((line) => `      ${visible(line)}`) ?? []),
    ]),
  ];
}

/** The tools of one agent take the same way, which is shown once. */
function merged(paths: readonly SteeringPath[]): SteeringPath[] {
  const ways = new Map<string, SteeringPath>();
  for (const path of structuredClone(paths)) {
    const [source, ...rest] = path.hops;
    const way = JSON.stringify([source?.where, rest]);
    const known = ways.get(way)?.hops[0];
    if (known) known.what += `, ${source?.what}`;
    else ways.set(way, path);
  }
  return [...ways.values()];
}

function showPath({ hops, omitted }: SteeringPath, paint: Paint): string {
  const rows = hops.map(({ where, what }, i) => [
    i === 0 ? "from" : i === hops.length - 1 ? "to" : "via",
    visible(what),
    paint("dim", visible(where)),
  ]);
  if (omitted > 0) rows.splice(1, 0, ["via", `${omitted} more`]);
  return table(rows, "      ");
}
