import type { Cast } from "../../agent/cast.ts";
import type { SchemaCompiler } from "../../config/json-schema.ts";
import type { AgentConfig, Policy } from "../../config/schema.ts";
import type { WorkflowConfig } from "../../config/workflows.ts";
import { type Declaration, declare } from "../../core/declaration.ts";
import type { Path } from "../../core/json.ts";
import type { Rule } from "../../gate/rules.ts";
import type { Offer, Tool } from "../../gate/tool.ts";

export type KnownTool = Offer & Pick<Tool, "classify" | "commandLine" | "usesView">;

/** All that a check looks at. Nothing in it is started or called. */
export interface World {
  agents: Readonly<Record<string, AgentConfig>>;
  workflows: Readonly<Record<string, WorkflowConfig>>;
  tools: ReadonlyMap<string, KnownTool>;
  compile: SchemaCompiler;
  /** Whether a name or pattern may stand for more than `tools` has, since a server has not been locked. */
  isUnlocked?(tool: string): boolean;
}

/** What it takes to say which calls will ask. */
export interface GovernedWorld extends World {
  policies: readonly Policy[];
  /** The same, compiled. */
  rules: readonly Rule[];
  /** The time at which the policies are taken. */
  now: number;
  /** `limits.depth`. */
  depth: number;
  /** The call that ends a run which has staged changes. */
  apply: KnownTool;
  where(path: Path, part?: "key"): string;
}

/** What it takes to follow delegation. */
export interface CastWorld extends GovernedWorld {
  /** Who is granted what. Its offers are those in `tools`. */
  cast: Cast;
}

export function entryOf({ agents, workflows }: World, name: string): AgentConfig | WorkflowConfig {
  return (Object.hasOwn(agents, name) ? agents[name] : workflows[name]) as AgentConfig | WorkflowConfig;
}

export function nodeOf({ agents }: World, name: string): Path {
  return [Object.hasOwn(agents, name) ? "agents" : "workflows", name];
}

/** For a tool of a server that is not locked: all that is known of it is what the configuration declares. */
export function standIn(name: string, declared?: Partial<Declaration>): KnownTool {
  return { name, description: "", inputSchema: {}, declaration: declare(declared), identity: "" };
}
