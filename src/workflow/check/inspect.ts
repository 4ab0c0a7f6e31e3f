/**
 * The whole check, in the order of its passes:
 * 1. check.ts surveys the workflows for errors of reference and type. A `Shape` stands for each value.
 * 2. tour.ts goes through all that a run may do, with labels in place of values, and notes a `Site` for each call.
 * 3. judge.ts has the gate's own `decide` say what may become of the call at each site.
 * 4. calls.ts gathers those judgements into the report, with advice.ts for what would let a call go ahead.
 */
import { isSteered } from "../../gate/call.ts";
import { callsOf } from "./calls.ts";
import { surveyOf } from "./check.ts";
import { runs } from "./delegators.ts";
import { type Bench, type Judgement, judge } from "./judge.ts";
import { outline } from "./outline.ts";
import type { Entry, Report, ReportedProblem, RuleOfTwo } from "./report.ts";
import { isOwnInput } from "./request.ts";
import { type Page, readRulebook } from "./rulebook.ts";
import { ANY, mapShape, TEXT } from "./shape.ts";
import { atWorst } from "./site.ts";
import { Allowance, TooMuch, type Tour } from "./stance.ts";
import { type SharedByTours, takeTour } from "./tour.ts";
import type { CastWorld } from "./world.ts";

/** `untrusted` names the prompt and the inputs that a caller would mark, beside those that are declared so. */
export async function inspect(
  names: readonly string[],
  world: CastWorld,
  untrusted: readonly string[],
  triggers: readonly Pick<Entry, "name" | "request">[] = [],
): Promise<Report> {
  const nodes = outline(names, world);
  const owners = new Set(nodes.map(({ owner }) => owner));
  const survey = surveyOf(
    [...owners].filter((name) => Object.hasOwn(world.workflows, name)),
    world,
  );
  const findings = (): ReportedProblem[] =>
    survey.findings.all.map(({ severity, kind, path, part, message }) => ({
      severity,
      kind,
      where: world.where(path, part),
      message,
    }));
  if (survey.findings.all.some(({ severity }) => severity === "error")) return failure(findings(), untrusted);

  const pages = await readRulebook(world, survey.templates);
  const shared = { world, survey, pages, allowance: new Allowance(), warned: new Set<string>() };
  const gaps: ReportedProblem[] = [];
  const entries: Entry[] = [];
  for (const root of [...names.map((name) => ({ name })), ...triggers]) {
    const { entry, gap } = await entryFor(root, shared, untrusted);
    const { kind, name, where } = entry;
    if (gap) gaps.push({ severity: "warning", kind: "incomplete", where, message: `${kind} "${name}" ${gap}` });
    entries.push(entry);
  }
  const strict = entries.every(({ complete, calls }) => complete && calls.every(({ steering }) => steering !== "open"));
  const problems = [...findings(), ...expiries(pages, world), ...gaps];
  return { ok: true, strict, problems, untrusted: [...untrusted], entries, nodes };
}

/** `gap` says why not all of its calls could be looked at. */
async function entryFor(
  { name, request }: Pick<Entry, "name" | "request">,
  shared: SharedByTours,
  untrusted: readonly string[],
): Promise<{ entry: Entry; gap?: string }> {
  const { world } = shared;
  const kind = request ? "trigger" : Object.hasOwn(world.agents, name) ? "agent" : "workflow";
  const { run, untrusted: marked, sensitive } = request ?? { run: name, untrusted, sensitive: [] };
  let found: Pick<Entry, "calls" | "rule_of_two"> = { calls: [], rule_of_two: standingOf() };
  let gap: string | undefined;
  try {
    const tour = takeTour(shared, run, marked, sensitive);
    found = await tryCalls(tour, run, marked);
    const unlocked = [...tour.granted].find((tool) => world.isUnlocked?.(tool));
    if (unlocked) {
      gap = `lists ${unlocked}, whose MCP server is not locked, so not all is known of its tools. Run \`cordon lock\`.`;
    }
  } catch (error) {
    if (!(error instanceof TooMuch)) throw error;
    gap = "has too many ways through it to follow. Check it by name, split it, or lower limits.depth.";
  }
  const mayAsk = found.calls.some(({ verdict, in_undo }) => !in_undo && ["may_ask", "will_ask"].includes(verdict));
  const where = world.where([`${kind}s`, name], "key");
  return { entry: { name, kind, request, where, complete: !gap, approval_free: !gap && !mayAsk, ...found }, gap };
}

function expiries(pages: readonly Page[], { where }: CastWorld): ReportedProblem[] {
  return pages.flatMap(({ rule, isExpired }, i) => {
    const message = `policy "${rule.name}" expired at ${rule.until}, so its calls ask. Remove it, or set a later time.`;
    return isExpired ? { severity: "warning", kind: "config", where: where(["policies", i, "until"]), message } : [];
  });
}

export function failure(problems: ReportedProblem[], untrusted: readonly string[]): Report {
  return { ok: false, strict: false, problems, untrusted: [...untrusted], entries: [], nodes: [] };
}

async function tryCalls(
  tour: Tour,
  name: string,
  untrusted: readonly string[],
): Promise<Pick<Entry, "calls" | "rule_of_two">> {
  const { world, survey, sites } = tour;
  const declared = Object.hasOwn(world.workflows, name) ? world.workflows[name]?.inputs : undefined;
  const firstSteered = sites.findIndex((site) => !site.isUndo && isSteered(atWorst(site)));
  const bench: Bench = {
    tour,
    request: mapShape(
      Object.entries({ inputs: declared ? survey.schemas.shapeOfInputs(declared) : ANY, principal: TEXT }),
    ),
    trust: {
      isOwnInput: (input) => isOwnInput(declared, input, untrusted),
      isEarly: ({ site }) => site?.isUndo === false && (firstSteered === -1 || firstSteered >= site.horizon),
    },
  };
  const judgements: Judgement[] = [];
  for (const site of sites) judgements.push(await judge(site, bench));
  return { rule_of_two: standingOf(tour, judgements), calls: await callsOf(judgements, bench) };
}

/** A fetch counts as sending, since an outsider sees its arguments. A call that never runs does not count. */
function standingOf(tour?: Tour, judgements: readonly Judgement[] = []): RuleOfTwo {
  const outward = judgements.filter(
    ({ effect, outcomes }) => (effect === "act" || effect === "fetch") && outcomes.some(runs),
  );
  const properties = {
    untrusted_input: [...(tour?.sources.untrusted ?? [])],
    sensitive_data: [...(tour?.sources.sensitive ?? [])],
    changes_or_sends: [...new Set(outward.map(({ site }) => site.tool.name))],
  };
  return { ...properties, holds: tour !== undefined && Object.values(properties).some((names) => names.length === 0) };
}
