/** The `memory` and `knowledge` sections of cordon.yaml, and an agent's own `memory`. */
import { existsSync } from "node:fs";
import { sep } from "node:path";
import { z } from "zod";
import { LABELS } from "../core/labels.ts";
import { MEMORY_PUT, MEMORY_SCOPES, MEMORY_SEARCH } from "../core/memory.ts";
import { didYouMean } from "../core/suggest.ts";
import { matchAny } from "../core/wildcard.ts";
import type { Problem } from "./document.ts";
import type { Config } from "./schema.ts";
import { listOf, name, patterns, retention } from "./values.ts";

const scope = z.enum(MEMORY_SCOPES);

export const memory = z.strictObject({
  scope: scope
    .default("agent")
    .describe("Who shares what is remembered, for workflows and for agents that name no scope."),
  namespace: name.optional().describe("Configurations with the same one share memory. By default each has its own."),
  embedding: name.optional().describe("An entry of `models`, to search by meaning as well as by words."),
  sensitive: z.boolean().default(true).describe("Whatever outlives its run is private, whatever it was made from."),
  expires_in: retention.prefault("forever").describe("The longest that an entry lives after it is written."),
  max_entries: z.int().min(0).max(1_000_000).default(10_000).describe("The most entries in one scope."),
  max_quarantined: z.int().min(0).max(1000).default(50).describe("Changes to one scope that a run may leave waiting."),
});

export const agentMemory = z.strictObject({
  scope: scope.optional().describe("With which later runs it shares what it remembers."),
  recall: z.int().min(0).max(50).default(0).describe("How many entries to look up for it before it starts."),
  extract: z.boolean().default(false).describe("When it has answered, ask it for facts to keep."),
});

const collection = z.lazy(() =>
  z.strictObject({
    path: z.string().min(1).describe("A folder of text files."),
    description: z.string().optional().describe("Tells the model what is in it."),
    hide: patterns.default([]).describe("Files to leave out, written as in .gitignore."),
    returns: listOf(z.enum(LABELS))
      .default([...LABELS])
      .describe("Labels on what is found; both by default."),
  }),
);

export const knowledge = z.record(name, collection);

export type AgentMemory = z.output<typeof agentMemory>;
export type CollectionConfig = z.output<typeof collection>;

/** Makes its paths absolute, grants the tools that recall and extraction use, and says what is wrong with it. */
export function settleMemory(config: Config, resolve: (path: string) => string): Problem[] {
  const problems = embeddingProblems(config);
  for (const [name, entry] of Object.entries(config.knowledge)) {
    entry.path = resolve(entry.path);
    if (existsSync(entry.path + sep)) continue;
    problems.push({ path: ["knowledge", name, "path"], message: `there is no directory ${entry.path}.` });
  }
  for (const [name, agent] of Object.entries(config.agents)) {
    const needed = toolsForMemory(agent.memory);
    agent.tools = [...agent.tools, ...needed.filter((tool) => !matchAny(agent.tools, tool))];
    if (needed.length === 0 || agent.mode !== "plan") continue;
    const message = `agent "${name}" plans, so it cannot recall or extract. List memory.* among its tools instead.`;
    problems.push({ path: ["agents", name, "memory"], part: "key", message });
  }
  return problems;
}

export function toolsForMemory(memory: AgentMemory | undefined): string[] {
  return [...(memory?.recall ? [MEMORY_SEARCH] : []), ...(memory?.extract ? [MEMORY_PUT] : [])];
}

/** A configuration's own is the path of its file, which no name can equal. */
export function isSharedNamespace({ memory }: Config): boolean {
  return name.safeParse(memory.namespace).success;
}

function embeddingProblems({ memory: { embedding }, models }: Config): Problem[] {
  if (embedding === undefined) return [];
  const provider = Object.hasOwn(models, embedding) ? models[embedding]?.provider : undefined;
  if (provider && provider !== "anthropic" && provider !== "scripted") return [];
  const why = provider
    ? `whose provider, ${provider}, has no embeddings. Name another.`
    : `which is not in models.${didYouMean(embedding, Object.keys(models))}`;
  return [{ path: ["memory", "embedding"], message: `memory uses the model "${embedding}", ${why}` }];
}
