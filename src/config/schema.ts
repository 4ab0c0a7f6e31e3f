/**
 * cordon.yaml. The JSON Schema for editors, and the reference, are generated from this file.
 * Building schemas is much of the time that a command takes to start, so entries that most files lack are `z.lazy`.
 */
import { z } from "zod";
import { EFFECTS } from "../core/declaration.ts";
import { remoteAgent } from "./a2a.ts";
import { budget } from "./budgets.ts";
import { store, workers } from "./cluster.ts";
import { coders } from "./coders.ts";
import { credentials } from "./credentials.ts";
import { inputs } from "./inputs.ts";
import { mcpServer } from "./mcp.ts";
import { agentMemory, knowledge, memory } from "./memory.ts";
import { checkpoints, notify, traces } from "./monitoring.ts";
import { packEntry } from "./packs/entry.ts";
import { quota } from "./quota.ts";
import { sandbox } from "./sandbox.ts";
import { scriptLimits } from "./scripts.ts";
import { search } from "./search.ts";
import { server } from "./server.ts";
import { skills } from "./skills.ts";
import { trigger } from "./triggers.ts";
import {
  awsCredentials,
  duration,
  headers,
  hostPattern,
  httpUrl,
  jsonObject,
  listOf,
  name,
  patterns,
  principals,
  retention,
  secretRef,
} from "./values.ts";
import { type WorkflowConfig, workflow } from "./workflows.ts";

export const PROVIDERS = [
  "openai-compatible",
  "anthropic",
  "openai",
  "azure",
  "google",
  "bedrock",
  "scripted",
] as const;
export type ProviderName = (typeof PROVIDERS)[number];

const dollars = z.number().min(0);

const model = z.strictObject({
  provider: z.enum(PROVIDERS).describe("Whose API the model speaks."),
  model: z.string().min(1).optional().describe("The provider's name for the model; on Azure, the deployment."),
  url: httpUrl.optional().describe("The API's base URL. Required for openai-compatible and azure."),
  key: secretRef.optional().describe("The API key. With no `url`, the provider's usual variable by default."),
  headers,
  api: z.enum(["responses", "chat"]).optional().describe("For openai and azure; responses by default."),
  region: z
    .string()
    .regex(/^[a-z\d-]+$/, "must be a region such as us-east-1.")
    .optional()
    .describe("For bedrock: the AWS region."),
  aws: awsCredentials(secretRef)
    .optional()
    .describe("For bedrock: signs requests with these credentials, in place of a key."),
  script: z.string().min(1).optional().describe("For scripted: the file of replies."),
  max_output_tokens: z.int().min(1).default(8192).describe("The longest reply."),
  context_window: z.int().min(1000).optional().describe("In tokens; 128,000 by default. An agent compacts to fit it."),
  temperature: z.number().min(0).optional().describe("How varied its replies are; the provider's own by default."),
  options: jsonObject.default({}).describe("Passed to the provider's AI SDK package as provider options."),
  cache: z.boolean().default(true).describe("Marks the prompt for caching, where the provider needs to be told."),
  stream: z.boolean().optional().describe("By default a reply is streamed when someone is listening."),
  timeout: duration("1h").prefault("10m").describe("The time limit for one request."),
  retries: z.int().min(0).max(10).default(3).describe("Further attempts after a passing failure."),
  fallback: listOf(name).default([]).describe("Models to try in order when this one fails."),
  price: z
    .strictObject({
      input: dollars.describe("For tokens that are sent."),
      output: dollars.describe("For tokens of the reply."),
      cache_read: dollars.optional().describe("For tokens that are read from the cache."),
      cache_write: dollars.optional().describe("For tokens that are written to the cache."),
    })
    .optional()
    .describe("US dollars for a million tokens, in place of the built-in price list."),
});

const agent = z.strictObject({
  description: z.string().optional().describe("What people, and agents that have it as a tool, are told of it."),
  instructions: z.string().default("").describe("The system prompt."),
  model: name.default("default").describe("An entry of `models`."),
  tools: patterns.default([]).describe("Names or patterns, and agents or workflows by name."),
  delegate: patterns.default([]).describe("Tools that its children may have, and it may not call."),
  quarantine: z.boolean().default(false).describe("An agent that calls it as a tool gets a handle, not the answer."),
  mode: z
    .enum(["loop", "plan"])
    .default("loop")
    .describe("With plan, the model writes a workflow before anything is read, and the engine runs it."),
  memory: agentMemory.optional().describe("Whom it shares its memory with, and what it remembers by itself."),
  inputs: inputs.optional(),
  schema: jsonObject.optional().describe("A JSON Schema that the answer must match."),
  sensitive: z.boolean().default(false).describe("The prompt and inputs are private."),
});

const pinEntry = listOf(z.union([z.string(), z.number(), z.boolean()]));

const policy = z.lazy(() =>
  z.strictObject({
    name: z.string().min(1).optional().describe("What messages and the journal call it."),
    tool: patterns.optional().describe("The tools that it covers, by name or pattern."),
    caller: patterns.optional().describe("The agent or workflow that makes the call."),
    principal: principals.optional().describe("Whom the run works for."),
    effect: listOf(z.enum(EFFECTS)).optional().describe("The effects that it covers."),
    command: patterns.optional().describe('For shell.run: commands such as "npm install *".'),
    when: z.string().min(1).optional().describe("CEL over args, labels, inputs, caller and principal."),
    action: z
      .enum(["allow", "ask", "deny", "shadow"])
      .describe("What happens to a call that matches. With shadow, it is recorded and not made."),
    pin: z
      .union([z.literal("$trusted"), z.record(z.string(), pinEntry)], {
        error: "must be $trusted, or a mapping from each destination argument to what it may be.",
      })
      .optional()
      .describe("Where a steered call may go without asking."),
    quota: quota.optional().describe("How much this policy allows. Beyond that, a call asks."),
    until: z.iso
      .datetime({ offset: true, error: "must be a time with its offset, such as 2027-01-31T18:00:00+01:00." })
      .optional()
      .describe("When this policy stops allowing. From then on, its calls ask."),
    approvers: principals
      .refine((all) => all.length > 0, "must name someone.")
      .optional()
      .describe("The only principals who may approve its calls; $principal is the run's own."),
    approvals: z.int().min(1).max(10).optional().describe("How many different people must approve a call."),
  }),
);

const count = (fallback: number, ceiling: number): z.ZodDefault<z.ZodInt> =>
  z.int().min(0).max(ceiling).default(fallback);

const limits = z.strictObject({
  turns: count(50, 100_000).describe("Model calls."),
  tool_calls: count(200, 100_000).describe("Tool calls, refused ones included."),
  tokens: count(2_000_000, 1_000_000_000).describe("Tokens in and out."),
  cost_usd: dollars.max(100_000).default(5).describe("US dollars spent on models."),
  duration: duration("7d").prefault("30m").describe("Working time; waiting does not count."),
  acts: count(50, 100_000).describe("Calls that change or send something."),
  approvals: count(20, 10_000).describe("Approvals asked for."),
  steps: count(100_000, 10_000_000).describe("Steps of workflows, each pass counted."),
  depth: count(3, 16).describe("Levels of child runs."),
  concurrency: z.int().min(1).max(256).default(8).describe("Calls in flight at once."),
  repeats: z.int().min(1).max(100_000).default(5).describe("Times that a call may give the same result in a rut."),
});

export const configSchema = z.strictObject({
  version: z.literal(1).describe("The version of this file's format."),
  models: z.record(name, model).default({}).describe("Models by name. An agent that names none uses `default`."),
  workspace: z
    .strictObject({
      path: z.string().min(1).optional().describe("Where it is; the working directory by default."),
      hide: patterns.default([]).describe("More files to hide, written as in .gitignore."),
      include: patterns.default([]).describe("Git-ignored files to apply all the same, written as in .gitignore."),
    })
    .prefault({})
    .describe("The directory that file tools and the shell see."),
  web: z
    .strictObject({
      hosts: listOf(hostPattern).default([]).describe("What web tools may reach; none by default."),
      search: search.optional().describe("The service behind web.search."),
    })
    .prefault({})
    .describe("The web tools."),
  credentials: credentials.default({}).describe("Secrets for sandboxes and web.request, each bound to its hosts."),
  net: z
    .strictObject({
      proxy: httpUrl.optional().describe("An HTTP proxy for outbound connections."),
      proxy_auth: secretRef.optional().describe("The proxy's user:password."),
      no_proxy: listOf(hostPattern).default([]).describe("Hosts to reach directly."),
      ca: z.string().min(1).optional().describe("A PEM file of more authorities to trust."),
    })
    .prefault({})
    .describe("How outbound connections are made."),
  sandbox: sandbox.prefault({}).describe("Where shell commands and local MCP servers run."),
  code: scriptLimits.prefault({}).describe("Caps on the scripts of code.run."),
  memory: memory.prefault({}).describe("How agents' memories are kept and searched."),
  knowledge: knowledge.prefault({}).describe("Folders that agents can search."),
  coders: coders.prefault({}).describe("Coding programs that agents can call as tools."),
  skills: skills.default({}).describe("Agent Skills by name. Each is the tool skill.NAME."),
  mcp: z.record(name, mcpServer).default({}).describe("MCP servers by name. Their tools are NAME.TOOL."),
  a2a: z.record(name, remoteAgent).default({}).describe("Remote agents by name. Each is the tool a2a.NAME."),
  agents: z.record(name, agent).default({}).describe("Agents by name."),
  workflows: z
    .record(
      name,
      z.union([workflow, z.string().min(1)], { error: "must be a workflow, or the path of a file with one." }),
    )
    .default({})
    .describe("Workflows by name, each written here or in a file of its own."),
  packs: z.record(name, packEntry).default({}).describe("Others' agents, workflows and skills, each as PACK.NAME."),
  triggers: z.record(name, trigger).default({}).describe("What makes `cordon serve` start a run by itself."),
  policies: z.array(policy).default([]).describe("What is allowed, asked about or denied. The first match wins."),
  limits: limits.prefault({}).describe("What a run and all its children may use together."),
  budgets: z.array(budget).default([]).describe("What runs may spend on models between them."),
  store: store.optional().describe("A PostgreSQL database that many machines share. By default, SQLite in the home."),
  workers: workers
    .default({})
    .describe("By tag: the runs that only a cluster's workers with that tag take. The first match wins."),
  server: server.prefault({}).describe("The settings of `cordon serve`."),
  notify: notify.default({}).describe("Where a server sends a link to each approval that waits."),
  traces: traces.optional().describe("Where a server sends OpenTelemetry traces."),
  checkpoints: checkpoints.optional().describe("Where a server sends signed checkpoints of the journal."),
  approval_ttl: duration("365d").prefault("24h").describe("An unanswered approval then becomes a denial."),
  retention: retention.prefault("30d").describe("How long after a run has ended a server, or `cordon gc`, erases it."),
});

/** The object that `Cordon.open` takes in place of a file. */
export type ConfigInput = z.input<typeof configSchema>;
/** Workflows that have files of their own have been read in by now. */
export type Config = Omit<z.output<typeof configSchema>, "workflows"> & { workflows: Record<string, WorkflowConfig> };
export type ModelConfig = z.output<typeof model>;
export type AgentConfig = z.output<typeof agent>;
export type Policy = z.output<typeof policy>;
export type Limits = z.output<typeof limits>;
export { model as modelSchema };
