import type { Cast } from "../agent/cast.ts";
import { CordonError } from "../core/errors.ts";
import { toJson } from "../core/json.ts";
import type { Tools } from "../gate/context.ts";
import { failure, inspect } from "../workflow/check/inspect.ts";
import type { Entry, Report, ReportedProblem } from "../workflow/check/report.ts";
import { BESIDE_THE_PROMPT } from "../workflow/check/request.ts";
import type { World } from "../workflow/check/world.ts";
import type { Project } from "./project.ts";
import type { RunOptions } from "./request.ts";
import { converses, isAmong } from "./roster.ts";
import { requireKnownMarks } from "./usage.ts";
import { worldOf } from "./world.ts";

/** Without a name, every agent and workflow is checked. Each is checked again as each of its triggers starts it. */
export async function checkProject(
  project: Project,
  name?: string,
  untrusted: RunOptions["untrusted"] = false,
): Promise<Report> {
  const names = name === undefined ? [...project.toolPatterns.keys()] : [name];
  const entries = names.map((one) => project.entry(one));
  const beside = entries.some(converses) ? Object.keys(BESIDE_THE_PROMPT) : [];
  const known = [...new Set(["prompt", ...beside, ...entries.flatMap(({ inputs = {} }) => Object.keys(inputs))])];
  const marked = untrusted === true ? known : untrusted || [];
  // One agent that declares no inputs takes any.
  if (name === undefined || entries[0]?.inputs) requireKnownMarks(marked, known);
  const world = await worldOf(project);
  const triggers = await triggersOf(project, names);
  const report = await inspect(names, { ...world, cast: castOf(project, world) }, marked, triggers);
  return toJson(report) as unknown as Report;
}

/** The report on a configuration that did not load. Any other error is thrown again. */
export function reportOfRefusal(error: unknown, untrusted: readonly string[] = []): Report {
  if (!(error instanceof CordonError) || error.code !== "config") throw error;
  const problems = error.message.split("\n").map((line): ReportedProblem => {
    const [, where, message = line] = /^(.+?:\d+:\d+): (.*)$/.exec(line) ?? [];
    return { severity: "error", kind: "config", where, message };
  });
  return failure(problems, untrusted);
}

async function triggersOf({ config }: Project, names: string[]): Promise<Pick<Entry, "name" | "request">[]> {
  const { Requests } = await import("./triggers/request.ts");
  return Object.values(config.triggers)
    .filter(({ run }) => names.includes(run))
    .map((trigger) => ({ name: trigger.name, request: { run: trigger.run, ...new Requests(trigger).labels() } }));
}

/** The cast that a run would have if every tool were on offer. */
function castOf({ toolPatterns }: Project, { agents, workflows, tools }: World): Cast {
  const byCaller = (patternsOf: (caller: string) => readonly string[] | undefined): ((caller: string) => Tools) => {
    const found = new Map<string, Tools>();
    return (caller) => {
      if (!found.has(caller)) {
        const offers = [...tools.values()].filter((offer) => isAmong(patternsOf(caller) ?? [], offer));
        found.set(caller, new Map(offers.map((offer) => [offer.name, { offer }])));
      }
      return found.get(caller) as Tools;
    };
  };
  const toolsOf = byCaller((caller) => agents[caller]?.tools ?? toolPatterns.get(caller));
  return { agents, workflows, models: new Map(), toolsOf, poolOf: byCaller((caller) => toolPatterns.get(caller)) };
}
