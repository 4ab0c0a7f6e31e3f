import { z } from "zod";
import type { CollectionConfig } from "../../config/memory.ts";
import type { Config } from "../../config/schema.ts";
import type { Tool } from "../../gate/tool.ts";
import type { Makers, ToolServices } from "../builtins.ts";
import { defineTool } from "../define.ts";
import { Collection } from "./collection.ts";

export function knowledgeTools({ knowledge }: Config): Makers {
  const makers = Object.entries(knowledge).map(([name, entry]) => [
    `knowledge.${name}`,
    (services: ToolServices) => knowledgeTool(name, entry, services),
  ]);
  return Object.fromEntries(makers);
}

function knowledgeTool(name: string, entry: CollectionConfig, services: ToolServices): Tool {
  let collection: Collection | undefined;
  return defineTool({
    name: `knowledge.${name}`,
    description:
      `Search the documents of "${name}" by their words, or read on in one. ${entry.description ?? ""}`.trim(),
    input: z
      .strictObject({
        query: z.string().min(1).max(4000).optional().describe("What to search for."),
        path: z.string().max(4096).optional().describe("In place of a query: a document to read."),
        line: z.int().min(1).default(1).describe("With path: where to start."),
        offset: z.int().min(0).default(0).describe("With path: how many passages to skip from there."),
        limit: z.int().min(1).max(20).default(5).describe("How many passages."),
      })
      .refine(({ query, path }) => (query === undefined) !== (path === undefined), "Give either a query or a path."),
    effect: "read",
    returns: entry.returns,
    identity: entry.path,
    isInOrder: true,
    timeoutMs: 120_000,
    async run({ query, path, line, offset, limit }, { signal }) {
      collection ??= await Collection.read(entry, services, signal);
      if (query === undefined) return { passages: collection.from(path as string, line).slice(offset, offset + limit) };
      return { passages: collection.search(query, limit), left_out: collection.leftOut() };
    },
  });
}
