import { digestOf, isObject } from "../core/json.ts";
import type { Tools } from "../gate/context.ts";
import { estimateTokens, type ModelRequest } from "../gate/model.ts";
import type { Offer } from "../gate/tool.ts";
import { acceptedName, wireNames } from "../models/tool-names.ts";
import { wireSchema } from "../models/tool-schema.ts";
import { HANDLE_READ, handleRead } from "../tools/handle/read.ts";
import { TOOL_SEARCH, toolSearch } from "../tools/tool/search.ts";
import type { Turn } from "./entry.ts";

const MAX_AT_FIRST = 40;

/**
 * The tools that an agent may call, and those of their definitions that its model is shown. A definition is only ever
 * added at the end, and rarely, since that costs a provider's cache of the prompt.
 */
export class Shelf {
  /** What the agent was granted, and Cordon's own aids to reading and finding. */
  readonly tools: Tools;
  definitions: ModelRequest["tools"] = [];
  digest = "";
  tokens = 0;
  readonly #atFirst: readonly string[];
  readonly #wireNames: ReadonlyMap<string, string>;
  readonly #byWireName: ReadonlyMap<string, string>;
  readonly #shown = new Set<string>();

  constructor(granted: Tools, room: number, pageLength: () => number) {
    const offers = [...granted.values()].map(({ offer }) => offer);
    const { first, later } = divided(offers, room / 4);
    const finders = later.length > 0 ? [toolSearch(later, Math.min(room / 4, 8000))] : [];
    const aids = [...finders, handleRead(pageLength)].map((tool) => [tool.name, { offer: tool, tool }] as const);
    this.tools = new Map([...granted, ...aids]);
    this.#atFirst = [...first, ...finders].map(({ name }) => name);
    this.#wireNames = wireNames([...this.tools.keys()]);
    this.#byWireName = new Map([...this.#wireNames].map(([name, wireName]) => [wireName, name]));
  }

  /** The real name of the tool that a model means. One that was never offered is left for the gate to refuse. */
  toolNamed(name: string): string {
    return this.#byWireName.get(name) ?? (this.#wireNames.has(name) ? name : name.replace("__", "."));
  }

  /** A call may give a tool's real name, as a scripted model's does, or one that the model made up. */
  wireName(name: string): string {
    return this.#wireNames.get(name) ?? acceptedName(name);
  }

  reset(): void {
    this.#shown.clear();
    [this.definitions, this.digest, this.tokens] = [[], "", 0];
    this.#show(this.#atFirst);
  }

  /** Shows the tools that a turn has called or found. */
  noticeCalls({ reply, outcomes }: Turn): void {
    const called = reply.flatMap((part) => (part.type === "tool-call" ? [this.toolNamed(part.toolName)] : []));
    const found = outcomes.flatMap((outcome, i) =>
      called[i] === TOOL_SEARCH && "value" in outcome && isObject(outcome.value)
        ? (outcome.value.loaded as string[])
        : [],
    );
    this.#show([...called, ...found]);
  }

  noticeHandles(text: string): void {
    if (text.includes("handle_") && /handle_[\da-f]{20}/.test(text)) this.#show([HANDLE_READ]);
  }

  #show(names: readonly string[]): void {
    const added = [...new Set(names)].flatMap((name) => {
      const offer = this.#shown.has(name) ? undefined : this.tools.get(name)?.offer;
      if (!offer) return [];
      this.#shown.add(name);
      return [
        { name: this.wireName(name), description: offer.description, inputSchema: wireSchema(offer.inputSchema) },
      ];
    });
    if (added.length === 0) return;
    this.definitions = [...this.definitions, ...added];
    this.digest = digestOf([this.digest, added]);
    this.tokens += estimateTokens(JSON.stringify(added));
  }
}

/** Whole families are left for later, the largest first, until the rest are few and small enough. */
function divided(offers: readonly Offer[], maxTokens: number): { first: readonly Offer[]; later: Offer[] } {
  const familyOf = ({ name }: Offer): string => name.slice(0, name.indexOf(".") + 1);
  const sizes = new Map<string, number>();
  for (const offer of offers) {
    const size = estimateTokens(offer.name + offer.description + JSON.stringify(offer.inputSchema));
    sizes.set(familyOf(offer), (sizes.get(familyOf(offer)) ?? 0) + size);
  }
  let [first, tokens] = [offers, [...sizes.values()].reduce((sum, size) => sum + size, 0)];
  for (const [family, size] of [...sizes].sort(([, a], [, b]) => b - a)) {
    if (first.length <= MAX_AT_FIRST && tokens <= maxTokens) break;
    [first, tokens] = [first.filter((offer) => familyOf(offer) !== family), tokens - size];
  }
  const kept = new Set(first);
  return { first, later: offers.filter((offer) => !kept.has(offer)) };
}
