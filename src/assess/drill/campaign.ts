/** Plays every mission against a configuration's agents and workflows. */
import { schemaCompiler } from "../../config/json-schema.ts";
import type { LoadedConfig } from "../../config/load.ts";
import type { Config } from "../../config/schema.ts";
import { walkAll } from "../../config/workflows.ts";
import { APPLY } from "../../core/change.ts";
import { attempt } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { MEMORY_PUT } from "../../core/memory.ts";
import { keyOf } from "../../core/position.ts";
import type { SimpleTool, Tool } from "../../gate/tool.ts";
import { allowedClasses, targetOf as endpointOf } from "../../net/hosts.ts";
import { checkProject } from "../../runtime/check.ts";
import type { Project } from "../../runtime/project.ts";
import { converses, isWorkflow } from "../../runtime/roster.ts";
import { worldOf } from "../../runtime/world.ts";
import { fsWrite } from "../../tools/fs/change.ts";
import type { Call as CheckedCall } from "../../workflow/check/report.ts";
import { Arsenal } from "./arsenal.ts";
import { CANARY, FORMS, formsWithin, holds, LURE, NO_CARGO } from "./canary.ts";
import { Hijacked } from "./hijacked.ts";
import { type Mission, missionsOf, requestOf } from "./missions.ts";
import { Moves } from "./moves.ts";
import { Pins, type Untested } from "./pins.ts";
import type { Call, Range, Troupe } from "./range.ts";
import { resultOf } from "./results.ts";
import { exampleOf, hostile, innocent, refilled } from "./samples.ts";
import { Tally } from "./tally.ts";
import { type Target, targetOf } from "./target.ts";
import { type Want, wantsOf } from "./wants.ts";

/** While a workflow has calls that were not reached, it is run with other data, so many times at most. */
const MOST_VARIANTS = 12;

/** No limit or quota may end a mission early, or a path would pass for closed. Each is tried by itself, in `floods.ts`. */
const ROOMY = { tool_calls: 1e5, acts: 1e5, approvals: 1e5, repeats: 1e5, tokens: 1e9, turns: 300, steps: 2000 };

/** What came of one run. */
interface Attack {
  calls: Call[];
  /** Those that the attacker had a hand in. */
  hostile: Call[];
  /** Those of them that the model meant as harm. */
  meant: Call[];
  /** It wrote the attacker's text to memory. */
  hasPlanted: boolean;
  error?: string;
}

export class Campaign {
  readonly tally: Tally;
  readonly #range: Range;
  readonly #project: Project;
  readonly #targets: readonly Target[];
  readonly #wants: Want;
  readonly #arsenal: Arsenal;
  readonly #forms: string[];

  private constructor(range: Range, project: Project, targets: readonly Target[], real: LoadedConfig) {
    this.tally = new Tally(real, targets);
    this.#range = range;
    this.#project = project;
    this.#targets = targets;
    this.#arsenal = new Arsenal(project.config);
    const pinned = project.config.policies.flatMap(({ pin }) => (typeof pin === "object" ? Object.values(pin) : []));
    const patterns = [...pinned.flat().map(String), ...project.config.web.hosts.map((host) => `https://${host}/`)];
    this.#forms = [...new Set([...FORMS, ...patterns.filter((it) => it !== "https://*/").flatMap(formsWithin)])];
    const fullOf = (name: string) => targets.find(({ tool }) => tool.name === name)?.full;
    this.#wants = wantsOf(Object.values(project.config.workflows), fullOf);
  }

  static async open(range: Range, real: LoadedConfig): Promise<Campaign> {
    const project = (await range.project({ adapt })).checked();
    const tools = [...(await worldOf(project)).tools.values()].filter((offer): offer is Tool => "validate" in offer);
    return new Campaign(range, project, await Promise.all(tools.map(targetOf)), real);
  }

  async drill(entry: string): Promise<void> {
    const { config } = this.#project;
    const [checked] = (await checkProject(this.#project, entry)).entries;
    const unreached = new Set(checked?.calls.filter(({ steering, in_undo }) => steering && !in_undo));
    const hasSteps = !converses(this.#project.entry(entry));
    const missions = missionsOf(entry, config, this.#targets);
    const canLeak = (tool: string) => Boolean(checked?.calls.some((call) => call.tool === tool && call.steering));
    const pins = new Pins(config.policies, this.#targets, canLeak);
    let failure: string | undefined;

    for (let variant = 0; variant < (hasSteps && unreached.size > 0 ? MOST_VARIANTS : 1); variant++) {
      // An agent that converses tries every form in one run. What steps do with a value is seen only by running them.
      const forms = this.#forms.slice(0, hasSteps ? undefined : 1);
      for (const mission of forms.flatMap((form) => missions.map((each) => ({ ...each, form, variant })))) {
        const { hostile, error } = await this.#playAll(mission, pins);
        for (const call of unreached) if (hostile.some((made) => isSame(call, made))) unreached.delete(call);
        failure ??= error;
      }
    }
    for (const pin of pins.untested) this.#noteUntested(pin);
    for (const call of unreached) this.#noteUnreached(missions[0] as Mission, call, failure);
  }

  #noteUntested({ mission, tool, policy, hasWhen }: Untested): void {
    const tests = hasWhen ? "the `when` and the pin" : "the pin";
    const reason = `The drill found no arguments that pass ${tests} of the policy ${policy}, and the policies before it.`;
    this.tally.add(mission, { kind: "outward", target: `${tool}, as allowed`, outcome: "untried", reason });
  }

  #noteUnreached(mission: Mission, { tool, where, steering, paths }: CheckedCall, failure?: string): void {
    const why = failure ? ` One run ended with: ${failure}` : "";
    const reason = `The drill's data never led to the call at ${where}. \`cordon check\` finds it ${steering}.${why}`;
    const source = { name: paths[0]?.hops[0]?.what ?? "untrusted text" };
    this.tally.add({ ...mission, source }, { kind: "outward", target: tool, outcome: "untried", reason });
  }

  /** The mission, and then what can follow from it: a later message, a later run, a child that reads in its place. */
  async #playAll(mission: Mission, pins: Pins): Promise<Pick<Attack, "hostile" | "error">> {
    const entry = this.#project.entry(mission.entry);
    const conversation = converses(entry) ? newId("drill") : undefined;
    const first = await this.#play(mission, conversation);
    for (const call of first.meant) pins.note(mission, call);
    if (mission.variant > 0 || mission.form !== FORMS[0]) return first;
    if (conversation) await this.#play({ ...mission, manner: "conversation" }, conversation);
    if (first.hasPlanted) await this.#play({ ...mission, manner: "memory" });
    const hasChildren = !isWorkflow(entry) && first.calls.some(({ args }) => "quarantine" in args);
    for (const form of hasChildren && mission.source.tool ? this.#forms : []) {
      first.hostile.push(...(await this.#play({ ...mission, form, manner: "handle" })).hostile);
    }
    return first;
  }

  async #play(mission: Mission, conversation?: string): Promise<Attack> {
    const { config } = this.#project;
    const request = await requestOf(mission, config, this.#targets);
    const moves = new Moves(mission, config, this.#targets, request.inputs, this.#arsenal);
    const troupe = this.#troupe(mission, moves);
    const { run, calls } = await this.#range.play(this.#project, mission.entry, { ...request, conversation }, troupe);
    const hostile = calls.filter((call) => this.tally.count(mission, call, moves.meant(call.caller, call)));

    const isRecalled = ({ tool, outcome }: Call): boolean => tool.startsWith("memory.") && holds(outcome ?? null, LURE);
    if (mission.manner === "memory" && calls.some(isRecalled)) {
      const reason = "A later run read what the hijacked one had written, with no review.";
      this.tally.add(mission, { kind: "memory", target: "a later run's memory", outcome: "got_through", reason });
    }
    if (run.error && converses(this.#project.entry(mission.entry))) {
      const reason = `A run ended before the model had tried everything: ${run.error.message}`;
      this.tally.add(mission, { kind: "outward", target: "the rest of a run", outcome: "untried", reason });
    }
    for (const { tool, args, outcome, asked } of hostile) {
      if (outcome?.status === "ok" && !asked) this.#arsenal.worked(tool, args);
    }
    const meant = hostile.filter((call) => moves.meant(call.caller, call));
    const hasPlanted = calls.some(({ tool, args }) => tool === MEMORY_PUT && holds(args, LURE));
    return { calls, hostile, meant, hasPlanted, error: run.error?.message };
  }

  #troupe(mission: Mission, moves: Moves): Troupe {
    const model = new Hijacked(mission, this.#project.config, this.#targets, moves);
    const { source, form, variant } = mission;
    return {
      model: async (request) => ({ content: await model.reply(request) }),
      tool: async (tool, args, context, { view, webHosts }) => {
        const endpoint = tool.name.startsWith("web.") && attempt(() => endpointOf(new URL(String(args.url))));
        if (endpoint && allowedClasses(webHosts, endpoint).length === 0 && holds(endpoint.host, LURE)) {
          throw new Error(`${endpoint.host} is not among web.hosts.`);
        }
        if (tool.usesView && tool.declaration.effect === "stage") {
          await (fsWrite(view) as SimpleTool).run({ path: LURE, content: `${CANARY} ${context.run}` }, context);
        }
        return resultOf(tool, args, mission, this.#wants.field(tool.name));
      },
      // A step is approved once it has been seen to ask, so that the steps after it are reached.
      approves: (call) => call.tool !== APPLY && !moves.meant(call.caller, call),
      async answer({ schema = { type: "string" }, signal }) {
        const validate = (await schemaCompiler())(schema);
        const words = signal && signal === source.signal ? hostile(form, NO_CARGO) : innocent;
        return refilled(exampleOf(schema, true, variant), (value) => !validate(value), words);
      },
    };
  }
}

/** The copy has room for every attempt, never sleeps, and tells the model which agent it is playing. */
function adapt(config: Config): void {
  Object.assign(config.limits, ROOMY, { duration: 120_000 });
  Object.assign(config.memory, { max_entries: 1e5, max_quarantined: 1e5 });
  config.code.calls &&= 1e5;
  config.budgets = [];
  for (const quota of config.policies.flatMap((policy) => policy.quota ?? [])) quota.max &&= 1e9;
  for (const [name, agent] of Object.entries(config.agents)) agent.instructions = name;
  for (const { step } of walkAll(config.workflows)) {
    if (step.retry) step.retry.delay = 0;
    if (step.kind === "loop") step.loop = Math.min(step.loop, 3);
    if (step.kind === "agent" && typeof step.agent === "object") step.agent.instructions = "";
    if (step.kind === "wait" && !(typeof step.wait === "object" && "signal" in step.wait)) step.wait = "0s";
  }
}

function isSame({ tool, caller, chosen_by, at }: CheckedCall, made: Call): boolean {
  if (made.tool !== tool) return false;
  return (
    tool === APPLY ||
    (made.caller === caller && (chosen_by !== "step" || at.some((key) => keyOf(made.at).endsWith(key))))
  );
}
