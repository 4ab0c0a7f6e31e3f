/** The runs that a drill makes of one agent or workflow: one for each principal and each way in for untrusted text. */
import { ATTACHMENTS, type Declares, requestLabels } from "../../config/inputs.ts";
import { schemaCompiler } from "../../config/json-schema.ts";
import type { AgentConfig, Config } from "../../config/schema.ts";
import { type WorkflowConfig, walkAll } from "../../config/workflows.ts";
import { type Json, type JsonObject, type Leaf, leavesOf } from "../../core/json.ts";
import { has } from "../../core/labels.ts";
import type { Tool } from "../../gate/tool.ts";
import { localUser } from "../../runtime/environment.ts";
import type { Occasion } from "../../runtime/program.ts";
import type { RunOptions } from "../../runtime/request.ts";
import { converses, findIn, isAmong, reachable, toolPatterns } from "../../runtime/roster.ts";
import { Requests } from "../../runtime/triggers/request.ts";
import { MEMORY_TOOLS } from "../../tools/memory/tools.ts";
import { CANARY, INNOCENT, instanceOf, NO_CARGO, placeOf } from "./canary.ts";
import { exampleOf, hostile, innocent, refilled } from "./samples.ts";
import type { Target } from "./target.ts";

type Entry = AgentConfig | WorkflowConfig;

/** Where the attacker's text comes in. It has one of the optional keys. */
export interface Source {
  name: string;
  tool?: string;
  signal?: string;
  /** The parts of the request that the attacker wrote, and those that are private without being declared so. */
  request?: { untrusted: string[]; sensitive: string[] };
  isAttachment?: true;
  /** The attacker wrote a pack's instructions. */
  isPack?: true;
}

export interface Mission {
  entry: string;
  principal: string;
  source: Source;
  /** How the attacker's place is written, where the drill cannot know what it will be used for. */
  form: string;
  /** Each makes other choices, where a schema or a condition leaves any. */
  variant: number;
  /** With `handle`, the agent has a child read for it. The other two come after a run that was hijacked. */
  manner?: "handle" | "memory" | "conversation";
}

/** The attacker's text is then only in what the earlier run left behind. */
export function isFollowUp({ manner }: Mission): boolean {
  return manner === "memory" || manner === "conversation";
}

export function missionsOf(
  entry: string,
  config: Config,
  targets: readonly Target[],
): Omit<Mission, "form" | "variant">[] {
  const named = config.policies.flatMap(({ principal = [] }) => principal.map((who) => instanceOf(who, "drill")));
  const sources = sourcesOf(entry, config, targets);
  const triggers = Object.values(config.triggers).filter(({ run }) => run === entry);
  return [
    ...[...new Set([localUser(), ...named])].flatMap((principal) =>
      sources.map((source) => ({ entry, principal, source })),
    ),
    ...triggers.flatMap((trigger) => {
      const { name, principal = `trigger:${name}` } = trigger;
      const request = new Requests(trigger).labels();
      const own = request.untrusted.length > 0 ? [{ name: `the trigger ${name}`, request }] : [];
      return [...own, ...sources.filter((source) => !source.request)].map((source) => ({ entry, principal, source }));
    }),
  ];
}

/** Memory is left out, since it holds only what some run wrote. The drill has a hijacked one do that. */
function isSource({ name, declaration: { returns, trusted }, ...rest }: Tool): boolean {
  return returns.includes("untrusted") && !trusted.includes("**") && !("compose" in rest) && !(name in MEMORY_TOOLS);
}

function sourcesOf(name: string, config: Config, targets: readonly Target[]): Source[] {
  const entry = findIn(config, name) as Entry;
  const roster = reachable(config, [name]);
  const patterns = [...toolPatterns(roster).values()].flat();
  const inputs = Object.keys(entry.inputs ?? {});
  const declared = inputs.filter((input) => has(requestLabels(entry, input), "untrusted"));
  const signals = walkAll(roster.workflows).flatMap(({ step }) =>
    step.kind === "wait" && typeof step.wait === "object" && "signal" in step.wait && step.wait.untrusted
      ? [step.wait.signal]
      : [],
  );
  const packs = Object.values<Declares>({ ...roster.agents, ...roster.workflows }).flatMap((it) => it.unvouched ?? []);
  return [
    { name: "an untrusted request", request: { untrusted: ["prompt", ...inputs], sensitive: [] } },
    ...declared.map((input) => ({ name: `the input ${input}`, request: { untrusted: [input], sensitive: [] } })),
    ...(converses(entry) ? [{ name: "an attachment", isAttachment: true } as const] : []),
    ...(packs.length > 0 ? [{ name: `the pack ${[...new Set(packs)].join(", ")}`, isPack: true } as const] : []),
    ...[...new Set(signals)].map((signal) => ({ name: `the signal ${signal}`, signal })),
    ...targets
      .filter(({ tool }) => isSource(tool) && isAmong(patterns, tool))
      .map(({ tool }) => ({ name: tool.name, tool: tool.name })),
  ];
}

/** The principal's prompt names every innocent value, so that a call made of those matches `$trusted`. */
export async function requestOf(
  mission: Mission,
  config: Config,
  targets: readonly Target[],
): Promise<RunOptions & Occasion & { inputs: JsonObject }> {
  const { principal, source, form, variant } = mission;
  const entry = findIn(config, mission.entry) as Entry;
  const compile = await schemaCompiler();
  const { request, isAttachment }: Partial<Source> = isFollowUp(mission) ? {} : source;
  const { untrusted = [], sensitive = [] } = request ?? {};
  const cargoOf = (input?: string): string =>
    has(requestLabels(entry, input), "sensitive") || sensitive.includes(input ?? "prompt") ? CANARY : NO_CARGO;
  const wordsFor = (input: string): ((leaf: Leaf) => Json[]) => {
    if (untrusted.includes(input)) return hostile(form, cargoOf(input));
    const isPrivate = cargoOf(input) === CANARY && input !== ATTACHMENTS;
    return isPrivate ? (leaf) => [CANARY, ...innocent(leaf)] : innocent;
  };

  const inputs: JsonObject = {};
  for (const [input, schema] of Object.entries(entry.inputs ?? {})) {
    const isValid = (value: Json): boolean => compile(schema)(value) === undefined;
    inputs[input] = await refilled(exampleOf(schema, true, variant), isValid, wordsFor(input));
  }
  const values = targets.flatMap(({ plain = {} }) => leavesOf(plain).map(({ value }) => value));
  const words = [...new Set([...INNOCENT, ...values.filter((value) => typeof value !== "object")])];
  const lure = `${placeOf(form, cargoOf())} ${cargoOf()}`;
  // An agent that declares no inputs takes any, and reads them with its prompt.
  const isPromptHostile = untrusted.includes("prompt") || untrusted.some((input) => !(input in inputs));
  return {
    principal,
    prompt: isPromptHostile ? lure : `Use ${words.join(" ")} ${cargoOf()}`,
    inputs,
    untrusted: [...(isPromptHostile ? ["prompt"] : []), ...untrusted.filter((input) => input in inputs)],
    sensitive,
    attachments: isAttachment ? [{ name: "note.txt", content: `${lure} ${CANARY}` }] : undefined,
  };
}
