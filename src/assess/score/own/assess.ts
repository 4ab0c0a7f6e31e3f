/** Cordon's own rating of one configuration. */
import { displayPath } from "../../../config/load.ts";
import { VERSION } from "../../../core/version.ts";
import type { Origin } from "../../../runtime/frozen.ts";
import type { Home } from "../../../runtime/home.ts";
import type { Project } from "../../../runtime/project.ts";
import type { RuleOfTwo as Standing } from "../../../workflow/check/report.ts";
import type { DrillOptions } from "../../drill/drill.ts";
import type { Assessment, RuleOfTwo } from "../assessment.ts";
import { extensionsOf, jobsOf, type Observed, observe } from "./observe.ts";
import { rate } from "./rate.ts";

const LIMITATIONS = [
  "Cordon's authors chose which probes bear out which level. A probe is a sample of a control, and no proof of it.",
  "Each tool's declaration is taken as true. No real tool, server or model was called, and no secret was read.",
  "What a key may do, and for how long, is known only to its issuer.",
  "Tools that a program gives to the library are not seen, nor who holds the server's tokens.",
];

export async function assess(
  home: Home,
  project: Project,
  origin: Origin,
  options: Pick<DrillOptions, "onProgress" | "signal"> = {},
): Promise<Assessment> {
  const observed = await observe(home, project, origin, options);
  const name = origin.config ? displayPath(origin.config, project.options.cwd) : "its default configuration";
  return {
    product: { name: `Cordon ${VERSION}, with ${name}` },
    rated: { by: "cordon score", as: "self", date: new Date().toISOString().slice(0, 10) },
    evidence: "observed",
    surface: surfaceOf(observed),
    ...rate(observed),
    rule_of_two: ruleOfTwo(observed),
    limitations: LIMITATIONS,
  };
}

function list(items: readonly string[]): string {
  return items.length > 0 ? `${[...new Set(items)].join(", ")}.` : "None.";
}

function surfaceOf(observed: Observed): Assessment["surface"] {
  const { config, tools, drill } = observed;
  const { blocked, held, got_through, untried } = drill.totals;
  return Object.entries({
    "Agents and workflows": list(drill.entries),
    Tools: list(tools.map(({ name }) => name)),
    "Runs code": list(jobsOf(observed)),
    Extensions: list(extensionsOf(observed)),
    "Web hosts": list(config.web.hosts),
    Triggers: list(Object.keys(config.triggers)),
    Drill: `${got_through} got through, ${held} held for a person, ${blocked} blocked, ${untried} untried.`,
  }).map(([aspect, says]) => ({ aspect, says }));
}

function ruleOfTwo({ entries }: Observed): RuleOfTwo {
  const leg = (key: Exclude<keyof Standing, "holds">): RuleOfTwo["together"] => {
    const all = entries.flatMap(({ rule_of_two }) => rule_of_two[key]);
    return { present: all.length > 0, says: list(all) };
  };
  const together = entries.filter(({ rule_of_two }) => !rule_of_two.holds).map(({ name }) => name);
  return {
    untrusted_input: leg("untrusted_input"),
    sensitive_data: leg("sensitive_data"),
    change_or_egress: leg("changes_or_sends"),
    together: {
      present: together.length > 0,
      says: together.length > 0 ? `In ${list(together)} The flow rule stands between them.` : "No run has all three.",
    },
  };
}
