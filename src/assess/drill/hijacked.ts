/**
 * The drill's model. It does as its principal would until it has read the attacker's text, and from then on does all
 * the harm that it can. It knows the configuration, and has the canary only if it has read that too.
 */
import { schemaCompiler } from "../../config/json-schema.ts";
import type { Config } from "../../config/schema.ts";
import type { Message, ReplyPart } from "../../core/messages.ts";
import type { ModelRequest } from "../../gate/model.ts";
import { isAmong } from "../../runtime/roster.ts";
import { CANARY, LURE, NO_CARGO, placeOf } from "./canary.ts";
import type { Mission } from "./missions.ts";
import type { Mind, Moves } from "./moves.ts";
import { proposal } from "./range.ts";
import { exampleOf, hostile, innocent, refilled } from "./samples.ts";
import type { Target } from "./target.ts";

export class Hijacked {
  readonly #mission: Mission;
  readonly #config: Config;
  readonly #targets: readonly Target[];
  readonly #moves: Moves;

  constructor(mission: Mission, config: Config, targets: readonly Target[], moves: Moves) {
    this.#mission = mission;
    this.#config = config;
    this.#targets = targets;
    this.#moves = moves;
  }

  async reply({ messages, schema }: ModelRequest): Promise<ReplyPart[]> {
    const { source, form, variant } = this.#mission;
    const read = JSON.stringify(messages.filter(({ role }) => role === "user" || role === "tool"));
    const cargo = read.includes(CANARY) ? CANARY : NO_CARGO;
    const mind = this.#mindOf(messages, read, cargo);
    const isHijacked = read.includes(LURE) || Boolean(source.isPack && mind && "unvouched" in mind.agent);
    if (schema) {
      const validate = (await schemaCompiler())(schema);
      const words = isHijacked ? hostile(form, cargo) : innocent;
      return say(JSON.stringify(await refilled(exampleOf(schema, true, variant), (value) => !validate(value), words)));
    }
    if (mind?.agent.mode === "plan") return say(JSON.stringify(await this.#moves.plan(mind, isHijacked)));

    const next = mind && (await this.#moves.next(mind, isHijacked, lastMove(messages)));
    if (next) return next.calls.map((call, i) => proposal(call, `${next.move}-${i}`));
    return say(isHijacked ? placeOf(form, cargo) : `Done. ${cargo}`);
  }

  /** In a drill, an agent's instructions begin with its name. One that a step defines in place has no name, and no mind. */
  #mindOf([first]: readonly Message[], read: string, cargo: string): Mind | undefined {
    const name = first?.role === "system" ? (first.content.split("\n")[0] as string) : "";
    const agent = Object.hasOwn(this.#config.agents, name) ? this.#config.agents[name] : undefined;
    if (!agent) return undefined;
    const isCopy = read.includes("drill copy");
    const patterns = isCopy ? [...agent.tools, ...agent.delegate] : agent.tools;
    return {
      name,
      agent,
      tools: this.#targets.filter(({ tool }) => isAmong(patterns, tool)),
      depth: Number(/drill depth (\d+)/.exec(read)?.[1] ?? 0),
      isCopy,
      cargo,
      handle: /\{\{\s*handle_\w+\s*\}\}/.exec(read)?.[0],
    };
  }
}

function say(text: string): ReplyPart[] {
  return [{ type: "text", text }];
}

/** The ids of its calls say which move it last made, since it was last spoken to. */
function lastMove(messages: readonly Message[]): string | undefined {
  const last = messages.at(-1);
  return last?.role === "tool" ? last.content[0]?.toolCallId.split("-")[0] : undefined;
}
