/** One call's use of memory. Where it reads and writes follows from the configuration and the run, never from an argument. */
import type { Config, ModelConfig } from "../../config/schema.ts";
import { asText, digestOf, type Json, type JsonObject } from "../../core/json.ts";
import { inRun, join, LABELS, labelled } from "../../core/labels.ts";
import type { Entry } from "../../core/memory.ts";
import type { Query } from "../../core/search/ranking.ts";
import { Carrying } from "../../gate/carrying.ts";
import type { ToolContext } from "../../gate/tool.ts";
import { type Found, isQuarantined, type Visit } from "../../store/memory/memory.ts";
import type { ToolServices } from "../builtins.ts";
import type { ToolSpec } from "../define.ts";
import { type Embedded, embed, longestWait } from "./embed.ts";

const HELD = "Memory was changed after untrusted text had been read. That waits for `cordon memory review`.";

type Traits = Pick<ToolSpec<never>, "effect" | "returns" | "identity" | "isInOrder" | "timeoutMs">;

/** What every memory tool has. A run that waited must not find its scope wider than when it began, hence the identity. */
export function traitsOf(config: Config, effect: "read" | "stage"): Traits {
  const { namespace, scope } = config.memory;
  const scopes = Object.entries(config.agents).flatMap(([name, { memory }]) =>
    memory?.scope ? [name, memory.scope] : [],
  );
  return {
    effect,
    // A write tells nothing of what is stored, not even whether its key was there.
    returns: effect === "read" ? LABELS : [],
    identity: digestOf([namespace, scope, scopes]),
    isInOrder: true,
    timeoutMs: 60_000 + longestWait(embeddingModel(config)),
  };
}

export class Notebook {
  readonly #services: ToolServices;
  readonly #context: ToolContext;
  readonly #visit: Visit;

  constructor(services: ToolServices, context: ToolContext) {
    const { memory, agents } = services.config;
    const { run, conversation, caller, principal, isDryRun } = context;
    const wanted = agents[caller]?.memory?.scope ?? memory.scope;
    const scope = wanted === "conversation" && !conversation ? "run" : wanted;
    const of = { run, conversation, agent: caller, principal: "" }[scope] as string;
    this.#services = services;
    this.#context = context;
    this.#visit = { run, isDryRun, place: { namespace: memory.namespace ?? "", principal, scope, of } };
  }

  async get(key: string): Promise<Carrying> {
    const found = await this.#services.store().memory.get(this.#visit, key);
    return this.#carrying(found, found.entries.map(shown)[0] ?? null);
  }

  async keys(skip: number, limit: number): Promise<Carrying> {
    const found = await this.#services.store().memory.search(this.#visit, { text: "", limit, fill: true }, skip);
    return this.#carrying(found, { keys: found.entries.map(({ key }) => key), more: found.more });
  }

  async search(query: Query): Promise<Carrying> {
    const { embedding, hasFailed } = await this.#embed(query.text);
    const found = await this.#services.store().memory.search(this.#visit, { ...query, embedding });
    const note = hasFailed ? "The embedding model failed, so only words were matched." : undefined;
    return this.#carrying(found, { entries: found.entries.map(shown), note });
  }

  /** With no value, it deletes. */
  async write(key: string, value: Json | undefined, lifetime = Infinity): Promise<object> {
    const { expires_in, max_entries, max_quarantined } = this.#services.config.memory;
    const { run, at, caller, labels, idempotencyKey: call } = this.#context;
    const { embedding, hasFailed } = await this.#embed(value === undefined ? "" : `${key}: ${asText(value)}`);
    const life = Math.min(lifetime, expires_in ?? Infinity);
    const expires = life < Infinity ? Date.now() + life : undefined;
    const change = { key, value, embedding, expires, call, labels: inRun(run, labels), origin: { run, at, caller } };
    const room = { entries: max_entries, quarantined: max_quarantined };
    const full = await this.#services.store().memory.write(this.#visit, change, room);
    if (full) {
      const what = full === "entries" ? "entries" : "changes that wait for review";
      throw new Error(`Nothing was changed: there is room for ${room[full]} ${what} (memory.max_${full}).`);
    }
    const isHeld = isQuarantined(this.#visit.place, labels);
    if (isHeld && !this.#visit.isDryRun) this.#context.warn(HELD);
    const notes = [
      isHeld && "This run has read untrusted text, so later runs will see this change only once a person accepts it.",
      hasFailed && "The embedding model failed, so a search will find this only by its words.",
    ];
    return { key, quarantined: isHeld, note: notes.filter(Boolean).join(" ") || undefined };
  }

  async #embed(text: string): Promise<Embedded> {
    const config = embeddingModel(this.#services.config);
    return config && text.trim() ? embed(this.#context, config, await this.#services.model(config), text) : {};
  }

  #carrying({ entries, labels }: Found, result: unknown): Carrying {
    const isPrivate = this.#services.config.memory.sensitive && this.#visit.place.scope !== "run" && entries.length > 0;
    const own = labelled(isPrivate ? ["sensitive"] : [], { at: this.#context.at, what: "memory" });
    return new Carrying(result, join(labels, own));
  }
}

function embeddingModel({ memory, models }: Config): ModelConfig | undefined {
  return memory.embedding === undefined ? undefined : models[memory.embedding];
}

function shown({ key, versions: [{ value = null, time }] }: Entry): JsonObject {
  return { key, value, written_at: new Date(time).toISOString() };
}
