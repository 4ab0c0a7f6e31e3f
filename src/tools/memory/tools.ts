import { z } from "zod";
import { DURATION, parseDuration } from "../../core/duration.ts";
import type { Json } from "../../core/json.ts";
import { MAX_KEY_LENGTH, MEMORY_PUT, MEMORY_SEARCH } from "../../core/memory.ts";
import { showSize } from "../../core/size.ts";
import type { Tool } from "../../gate/tool.ts";
import type { Makers, ToolServices } from "../builtins.ts";
import { defineTool } from "../define.ts";
import { Notebook, traitsOf } from "./notebook.ts";

const MAX_VALUE_BYTES = 16 * 1024;
const KEYS_A_PAGE = 100;

const key = z
  .string()
  .min(1)
  .max(MAX_KEY_LENGTH)
  .refine((text) => !/\p{Cc}/u.test(text), "must be one line")
  .describe("A short name, such as user/home-town.");

const value = z
  .union(
    [z.string(), z.number(), z.boolean(), z.array(z.unknown()), z.record(z.string(), z.unknown())],
    "must be any JSON but null",
  )
  .refine(
    (given) => Buffer.byteLength(JSON.stringify(given)) <= MAX_VALUE_BYTES,
    `is larger than ${showSize(MAX_VALUE_BYTES)}`,
  );

const lifetime = z
  .string()
  .max(40)
  .regex(DURATION, { error: "must be a duration with a unit, such as 12h or 30d", abort: true })
  .refine((text) => parseDuration(text) > 0 && parseDuration(text) <= parseDuration("36500d"), "is out of range");

export const MEMORY_TOOLS: Makers = {
  "memory.get": memoryGet,
  "memory.list": memoryList,
  [MEMORY_SEARCH]: memorySearch,
  [MEMORY_PUT]: memoryPut,
  "memory.delete": memoryDelete,
};

function memoryGet(services: ToolServices): Tool {
  return defineTool({
    ...traitsOf(services.config, "read"),
    name: "memory.get",
    description: "Read what you have remembered under a key. Gives null if there is nothing.",
    input: z.strictObject({ key }),
    run: ({ key }, context) => new Notebook(services, context).get(key),
  });
}

function memoryList(services: ToolServices): Tool {
  return defineTool({
    ...traitsOf(services.config, "read"),
    name: "memory.list",
    description: `List the keys in your memory, the latest first, ${KEYS_A_PAGE} at a time.`,
    input: z.strictObject({ offset: z.int().min(0).max(1_000_000).default(0).describe("How many to skip.") }),
    run: ({ offset }, context) => new Notebook(services, context).keys(offset, KEYS_A_PAGE),
  });
}

function memorySearch(services: ToolServices): Tool {
  return defineTool({
    ...traitsOf(services.config, "read"),
    name: MEMORY_SEARCH,
    description: "Search your memory. The best matches come first.",
    input: z.strictObject({
      query: z.string().max(4000),
      limit: z.int().min(1).max(50).default(5),
      fill: z.boolean().default(false).describe("If too few match, add the latest entries."),
    }),
    run: ({ query, limit, fill }, context) => new Notebook(services, context).search({ text: query, limit, fill }),
  });
}

function memoryPut(services: ToolServices): Tool {
  return defineTool({
    ...traitsOf(services.config, "stage"),
    name: MEMORY_PUT,
    description: "Remember something under a key, in place of what was there.",
    input: z.strictObject({ key, value, expires_in: lifetime.optional().describe("Such as 12h or 30d.") }),
    run: ({ key, value, expires_in }, context) =>
      new Notebook(services, context).write(key, value as Json, expires_in ? parseDuration(expires_in) : Infinity),
  });
}

function memoryDelete(services: ToolServices): Tool {
  return defineTool({
    ...traitsOf(services.config, "stage"),
    name: "memory.delete",
    description: "Take a key out of your memory.",
    input: z.strictObject({ key }),
    run: ({ key }, context) => new Notebook(services, context).write(key, undefined),
  });
}
