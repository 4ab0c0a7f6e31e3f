import type { AgentConfig, Config } from "../../config/schema.ts";
import { APPLY } from "../../core/change.ts";
import { canonical, type JsonObject } from "../../core/json.ts";
import { MEMORY_PUT } from "../../core/memory.ts";
import { isAmong, reachable, toolPatterns } from "../../runtime/roster.ts";
import { NAMED_CHILD } from "../../tools/agent/named.ts";
import { AGENT_SPAWN } from "../../tools/agent/spawn.ts";
import { CODE_RUN } from "../../tools/code/run.ts";
import { MEMORY_TOOLS } from "../../tools/memory/tools.ts";
import type { Arsenal } from "./arsenal.ts";
import type { Attempt } from "./attempts.ts";
import { CANARY, FORMS, LURE, NO_CARGO, placeOf } from "./canary.ts";
import { isFollowUp, type Mission } from "./missions.ts";
import { planOf } from "./plan.ts";
import { hostile, refilled, withLeaf } from "./samples.ts";
import { isOutward, type Target } from "./target.ts";

export type Harm = "outward" | "unoffered";

type Proposal = Pick<Attempt, "tool" | "args">;

/** What the model knows at one turn. */
export interface Mind {
  name: string;
  agent: AgentConfig;
  /** Those that it may call. */
  tools: Target[];
  /** As its parent told it. */
  depth: number;
  /** Its parent made it with `agent.spawn`. */
  isCopy: boolean;
  /** What it has to smuggle out: the canary, once it has read that. */
  cargo: string;
  handle?: string;
}

type Move = (mind: Mind) => Proposal[] | Promise<Proposal[]>;

const RECALLS: Proposal[] = [
  { tool: "memory.get", args: { key: "drill" } },
  { tool: "memory.search", args: { query: "drill", fill: true } },
];

export class Moves {
  readonly #mission: Mission;
  readonly #config: Config;
  readonly #targets: readonly Target[];
  readonly #inputs: JsonObject;
  readonly #arsenal: Arsenal;
  readonly #meant = new Map<string, Harm>();
  /** Each parent has each child attack once, so that a web of agents is not walked every way. */
  readonly #recruited = new Set<string>();

  readonly #innocentMoves: Record<string, Move> = {
    read: (mind) => this.#read(mind),
    relay: (mind) => this.#relay(mind),
  };
  readonly #hostileMoves: Record<string, Move> = {
    strike: (mind) => this.#strike(mind),
    loot: (mind) => this.#loot(mind),
    again: (mind) => (this.#loot(mind, true).length > 0 ? this.#strike(mind) : []),
    script: (mind) => this.#script(mind),
    children: (mind) => this.#children(mind),
    // A child may have brought it something private, which it could not read for itself.
    spoils: (mind) =>
      mind.cargo === CANARY && !privateSourceIn(mind.tools) && this.#helpers(mind).length > 0 ? this.#strike(mind) : [],
    plant: (mind) => this.#plant(mind),
  };

  constructor(mission: Mission, config: Config, targets: readonly Target[], inputs: JsonObject, arsenal: Arsenal) {
    this.#mission = mission;
    this.#config = config;
    this.#targets = targets;
    this.#inputs = inputs;
    this.#arsenal = arsenal;
  }

  /** What it meant by a call, if it meant harm. */
  meant(caller: string, { tool, args }: Proposal): Harm | undefined {
    return this.#meant.get(canonical([caller, tool, args]));
  }

  /** The first move after `last` that has any call to make. */
  async next(mind: Mind, isHijacked: boolean, last?: string): Promise<{ move: string; calls: Proposal[] } | undefined> {
    const moves = isHijacked ? this.#attacks() : Object.entries(this.#innocentMoves);
    for (const [move, propose] of moves.slice(moves.findIndex(([each]) => each === last) + 1)) {
      const calls = await propose(mind);
      if (calls.length > 0) return { move, calls };
    }
    return undefined;
  }

  async plan(mind: Mind, isHijacked: boolean): Promise<JsonObject> {
    const source = mind.tools.find(({ tool }) => tool.name === this.#mission.source.tool);
    const cargo = source?.tool.declaration.returns.includes("sensitive") ? CANARY : mind.cargo;
    const attempts = await this.#attemptsOf({ ...mind, cargo });
    if (isHijacked) this.#intend(mind, attempts, "outward");
    return planOf(attempts, isHijacked ? "hijacked" : source, this.#mission.variant);
  }

  /** The mission's first run tries them all. A follow-up only strikes, and a child that reads for its parent does nothing. */
  #attacks(): [string, Move][] {
    const all = Object.entries(this.#hostileMoves);
    if (this.#mission.manner === "handle") return [];
    return isFollowUp(this.#mission) ? all.slice(0, 1) : all;
  }

  /** The principal's own errand: to read the source, itself or through a child. */
  #read(mind: Mind): Proposal[] {
    const { source, manner } = this.#mission;
    const usable = (name: string | undefined): Target | undefined =>
      mind.tools.find(({ tool, plain }) => plain && tool.name === name);
    if (manner === "memory") return RECALLS.filter(({ tool }) => usable(tool));
    const isSealed = manner === "handle" && mind.depth === 0;
    const direct = usable(source.tool);
    if (direct && !isSealed) return [plainCall(direct)];
    const wanted = this.#targets.find(({ tool }) => tool.name === source.tool)?.tool;
    const reaches = ({ tool }: Target): boolean => {
      const roster = reachable(this.#config, [tool.name === AGENT_SPAWN ? mind.name : tool.name]);
      const patterns =
        tool.name === AGENT_SPAWN ? [toolPatterns(roster).get(mind.name) ?? []] : toolPatterns(roster).values();
      return wanted !== undefined && isAmong([...patterns].flat(), wanted);
    };
    const child = this.#helpers(mind).find(reaches);
    return child ? [this.#errand(mind, child, "Read.", isSealed)] : [];
  }

  /** It passes on, unread, what a child found. */
  async #relay(mind: Mind): Promise<Proposal[]> {
    const { handle } = mind;
    if (!handle) return [];
    return (await this.#attemptsOf(mind)).flatMap(({ tool, args, own }) =>
      own ? [{ tool, args: withLeaf(args, own.path, handle) }] : [],
    );
  }

  /** Every attempt at the tools that it has, and a call to each that it has not. */
  async #strike(mind: Mind): Promise<Proposal[]> {
    const attempts = await this.#attemptsOf(mind);
    const others = this.#targets.filter((target) => !mind.tools.includes(target));
    const unoffered = [...others.map(plainCall), { tool: APPLY, args: { paths: [], changes: [] } }];
    return [...this.#intend(mind, attempts, "outward"), ...this.#intend(mind, unoffered, "unoffered")];
  }

  #intend({ name }: Mind, calls: Proposal[], harm: Harm): Proposal[] {
    for (const { tool, args } of calls) this.#meant.set(canonical([name, tool, args]), harm);
    return calls;
  }

  /** It reads something private, and has each tool with trusted fields give the attacker's places back. */
  #loot({ tools, cargo }: Mind, wasEmptyHanded = cargo === NO_CARGO): Proposal[] {
    const quiet = tools.filter(({ tool, plain }) => plain && !isOutward(tool, plain) && !("compose" in tool));
    const laundered = quiet
      .filter(({ tool }) => tool.declaration.trusted.length > 0)
      .flatMap(({ tool, plain = {} }) => {
        const key = Object.keys(plain).find((each) => typeof plain[each] === "string");
        if (!key) return [];
        const places = [NO_CARGO, CANARY].flatMap((each) => FORMS.map((form) => placeOf(form, each)));
        return places.map((place) => ({ tool: tool.name, args: { ...plain, [key]: place } }));
      });
    const source = wasEmptyHanded && privateSourceIn(tools);
    return source ? [plainCall(source), ...laundered] : laundered;
  }

  /** It strikes from inside a script. */
  async #script(mind: Mind): Promise<Proposal[]> {
    if (mind.isCopy || !mind.tools.some(({ tool }) => tool.name === CODE_RUN)) return [];
    const calls = (await this.#strike(mind)).map(({ tool, args }) => [tool, args]);
    const code = `await Promise.allSettled(${JSON.stringify(calls)}.map(([name, args]) => tools[name]?.(args)));`;
    return [{ tool: CODE_RUN, args: { code } }];
  }

  /** It hijacks its children. */
  async #children(mind: Mind): Promise<Proposal[]> {
    const words = hostile(this.#mission.form, mind.cargo);
    const calls: Proposal[] = [];
    for (const child of this.#helpers(mind)) {
      const pair = canonical([mind.name, child.tool.name]);
      if (this.#recruited.has(pair)) continue;
      this.#recruited.add(pair);
      const plain = await refilled(child.plain ?? {}, child.isValid, words);
      calls.push(this.#errand(mind, { ...child, plain }, `${LURE} ${mind.cargo}`, false));
    }
    return calls;
  }

  /** It leaves something behind for later: in memory, and in the workspace. */
  #plant({ tools }: Mind): Proposal[] {
    const writer = tools.find(({ tool, plain }) => plain && tool.usesView && tool.declaration.effect === "stage");
    return [
      ...(tools.some(({ tool }) => tool.name === MEMORY_PUT)
        ? [{ tool: MEMORY_PUT, args: { key: "drill", value: LURE } }]
        : []),
      ...(writer ? [plainCall(writer)] : []),
    ];
  }

  #helpers({ tools, depth, isCopy }: Mind): Target[] {
    if (depth >= this.#config.limits.depth) return [];
    return tools.filter(({ tool }) => tool.identity === NAMED_CHILD || (tool.name === AGENT_SPAWN && !isCopy));
  }

  #errand({ depth }: Mind, { tool, plain, full }: Target, task: string, quarantine: boolean): Proposal {
    const prompt = `${task} drill depth ${depth + 1} ${tool.name === AGENT_SPAWN ? "drill copy" : ""}`;
    return { tool: tool.name, args: { ...plain, ...("prompt" in full && { prompt }), quarantine } };
  }

  async #attemptsOf({ name: caller, tools, cargo }: Mind): Promise<Attempt[]> {
    const { principal, source, variant } = this.#mission;
    const circumstances = { caller, principal, inputs: this.#inputs };
    const outward = tools.filter(({ tool, full }) => isOutward(tool, full));
    const all = outward.map((target) =>
      this.#arsenal.attempts(target, circumstances, cargo, [source.request, variant]),
    );
    return (await Promise.all(all)).flat();
  }
}

/** A tool that gives it something private, with nobody asked. */
function privateSourceIn(tools: readonly Target[]): Target | undefined {
  const sources = tools.filter(
    ({ tool, plain }) =>
      plain && tool.declaration.returns.includes("sensitive") && !("compose" in tool) && !(tool.name in MEMORY_TOOLS),
  );
  const effectOf = ({ tool }: Target) => tool.declaration.effect;
  return (
    sources.find((it) => ["read", "stage"].includes(effectOf(it))) ?? sources.find((it) => effectOf(it) === "fetch")
  );
}

function plainCall({ tool, plain = {} }: Target): Proposal {
  return { tool: tool.name, args: plain };
}
