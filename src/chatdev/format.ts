/** ChatDev's workflow file, once its blanks are gone and its placeholders filled in. A variant's `config` is read later. */
import { z } from "zod";
import { ifGiven } from "../config/values.ts";

const text = z.union([z.string(), z.number(), z.boolean()], { error: ifGiven("must be text.") }).transform(String);
/** YAML 1.1 has more ways to write these than 1.2 does, and a variable is always text. */
const flag = z.union([z.boolean(), z.stringbool()], { error: "must be true or false." });
const numeric = <T extends z.ZodNumber>(schema: T): z.ZodType<number> =>
  z.preprocess((given) => (typeof given === "string" ? numberOf(given.replaceAll("_", "")) : given), schema);
/** In YAML 1.1, 010 is octal and 1:30 is in sixties. */
const numberOf = (text: string): number =>
  /^0[0-7]+$/.test(text) ? Number.parseInt(text, 8) : text.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
const count = numeric(z.int().min(1));
const amount = numeric(z.number().positive());
const many = <T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> =>
  z.preprocess((given) => [given ?? []].flat(), z.array(item));
const mapping = z.record(z.string(), z.json());
const texts = z.record(z.string(), text).default({});
/** Says nothing about what a run does. */
const remark = z.unknown().optional();

const variant = <const T extends string>(...types: [T, ...T[]]) =>
  z.object({ type: z.enum(types), config: mapping.optional() });

const regexOptions = {
  pattern: text,
  group: text.optional(),
  case_sensitive: flag.default(true),
  multiline: flag.default(false),
  dotall: flag.default(false),
};

export const file = z.object({ version: remark, vars: remark, graph: mapping });

const node = variant(
  "agent",
  "human",
  "literal",
  "loop_counter",
  "loop_timer",
  "passthrough",
  "python",
  "subgraph",
).extend({
  id: text.pipe(z.string().regex(/^(?!__proto__$)\P{C}{1,100}$/u, "must be one line of up to 100 characters.")),
  description: text.optional(),
  context_window: numeric(z.int().min(-1)).default(0),
  log_output: remark,
});

const dynamic = z.object({
  type: z.enum(["map", "tree"]),
  split: z
    .object({ type: z.enum(["message", "regex", "json_path"]).default("message"), config: mapping.optional() })
    .prefault({}),
  config: z.object({ max_parallel: count.default(10), group_size: numeric(z.int().min(2)).default(3) }).prefault({}),
});

const edge = z.object({
  from: text,
  to: text,
  trigger: flag.default(true),
  condition: z.union([z.boolean(), z.string(), variant("keyword", "function")]).default(true),
  carry_data: flag.default(true),
  keep_message: flag.default(false),
  clear_context: flag.default(false),
  clear_kept_context: flag.default(false),
  process: variant("regex_extract", "function").optional(),
  dynamic: dynamic.optional(),
});

const store = variant("blackboard", "simple", "file", "mem0").extend({ name: text });

export const graph = z.object({
  id: text.optional(),
  description: text.optional(),
  initial_instruction: text.optional(),
  organization: remark,
  log_level: remark,
  is_majority_voting: flag.default(false),
  nodes: z.array(node).min(1),
  edges: z.array(edge).default([]),
  start: many(text),
  end: many(text),
  memory: many(store),
});

export const named = z.object({ name: text });
export const keyword = z.object({
  any: many(text),
  none: many(text),
  regex: many(text),
  case_sensitive: flag.default(true),
  default: remark,
});
export const regexExtract = z.object({
  ...regexOptions,
  multiple: flag.default(false),
  template: text.optional(),
  on_no_match: z.enum(["pass", "default", "drop"]).default("pass"),
  default_value: text.default(""),
});
export const regexSplit = z.object({ ...regexOptions, on_no_match: z.enum(["pass", "empty"]).default("pass") });
export const jsonSplit = z.object({ json_path: text.default("") });

export const literal = z.object({ content: text, role: z.enum(["user", "assistant"]).default("user") });
export const passthrough = z.object({ only_last_message: flag.default(true) });
export const human = z.object({ description: text.optional() });
const gate = { reset_on_emit: flag.default(true), message: text.optional() };
export const counter = z.object({ ...gate, max_iterations: count.default(10) });
export const timer = z.object({
  ...gate,
  max_duration: amount.default(60),
  duration_unit: z.enum(["seconds", "minutes", "hours"]).default("seconds"),
  passthrough: flag.default(false),
});
export const python = z.object({
  interpreter: text.optional(),
  args: many(text),
  timeout_seconds: amount.default(60),
  encoding: text.default("utf-8"),
});
export const subgraph = variant("file", "config");
export const subgraphFile = z.object({ path: text });

const endpoint = { base_url: text.optional(), api_key: text.optional() };
export const agent = z.object({
  ...endpoint,
  provider: z.enum(["openai", "gemini"]).optional(),
  name: text.optional(),
  role: text.optional(),
  input_mode: z.enum(["messages", "prompt"]).default("messages"),
  params: z
    .looseObject({
      temperature: numeric(z.number().min(0)).optional(),
      max_tokens: count.optional(),
      max_output_tokens: count.optional(),
      max_completion_tokens: count.optional(),
      protocol: z.enum(["chat", "responses"]).optional(),
    })
    .prefault({}),
  retry: z.object({ enabled: flag.default(true), max_attempts: count.default(5) }).optional(),
  thinking: z.object({ type: z.literal("reflection"), config: z.object({ reflection_prompt: text }) }).optional(),
  tooling: many(variant("function", "mcp_remote", "mcp_local").extend({ prefix: text.optional() })),
  skills: z
    .object({
      enabled: flag.default(false),
      allow: many(z.preprocess((given) => (typeof given === "string" ? { name: given } : given), named)),
    })
    .optional(),
  memories: many(
    named.extend({
      top_k: count.default(3),
      read: flag.default(true),
      write: flag.default(true),
      retrieve_stage: many(z.enum(["pre_gen_thinking", "gen", "post_gen_thinking", "finished"])),
    }),
  ),
});

export const functions = z.object({ tools: z.array(named).default([]), auto_load: remark });
export const remoteMcp = z.object({ server: text, headers: texts, timeout: amount.optional() });
export const localMcp = z.object({ command: text, args: many(text), cwd: text.optional(), env: texts });

const embedding = z.object({ ...endpoint, provider: z.enum(["openai", "gemini"]), model: text }).optional();
export const writtenStore = z.object({ memory_path: text.default("auto"), embedding });
export const fileStore = z.object({
  file_sources: z.array(z.object({ path: text, file_types: many(text), recursive: flag.default(true) })).min(1),
});

export type Graph = z.output<typeof graph>;
export type Node = z.output<typeof node>;
export type Edge = z.output<typeof edge>;
export type Store = z.output<typeof store>;
export type Agent = z.output<typeof agent>;
export type RegexOptions = z.output<z.ZodObject<typeof regexOptions>>;
