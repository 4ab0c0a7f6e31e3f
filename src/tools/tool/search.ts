import { z } from "zod";
import { shorten } from "../../core/printable.ts";
import type { Offer, Tool } from "../../gate/tool.ts";
import { defineComposite } from "../define.ts";

export const TOOL_SEARCH = "tool.search";

const MAX_FOUND = 8;

/** Finds among `offers`, which the caller has been granted. Its result is the names, whose definitions the agent loads. */
export function toolSearch(offers: readonly Offer[], maxIndexLength: number): Tool {
  const index = shorten(offers.map(({ name }) => name).join(", "), maxIndexLength);
  return defineComposite({
    name: TOOL_SEARCH,
    description: `Load more tools, by their names or by words for what they do. There are ${offers.length}: ${index}`,
    input: z.strictObject({ query: z.string().min(1).max(1000) }),
    returns: [],
    isVerbatim: true,
    compose: async ({ query }) => ({ loaded: found(offers, query).map(({ name }) => name) }),
  });
}

function found(offers: readonly Offer[], query: string): Offer[] {
  const names = query.replaceAll("__", ".").split(/[\s,]+/);
  const named = offers.filter(({ name }) => names.includes(name));
  if (named.length === names.filter(Boolean).length) return named;

  const scored = offers.map((offer) => ({ offer, score: named.includes(offer) ? 100 : 0 }));
  for (const word of new Set(query.toLowerCase().match(/[\p{L}\p{N}]+/gu))) {
    const has = (text: string): number => Number(text.toLowerCase().includes(word));
    const hits = scored.filter(({ offer }) => has(offer.name) || has(offer.description));
    // A word that few tools have says more.
    for (const hit of hits) hit.score += (1 + has(hit.offer.name)) / hits.length;
  }
  const best = scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
  return best.slice(0, MAX_FOUND).map(({ offer }) => offer);
}
