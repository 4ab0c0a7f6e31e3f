import type { SchemaCompiler } from "../config/json-schema.ts";
import type { AgentConfig } from "../config/schema.ts";
import type { WorkflowConfig } from "../config/workflows.ts";
import { pathBelow, type Scope, type Tools } from "../gate/context.ts";
import type { ModelChain } from "../models/fallback.ts";
import type { Agent } from "./loop.ts";

/** Everyone who can take part in one run, as they were defined when it began. */
export interface Cast {
  agents: Readonly<Record<string, AgentConfig>>;
  workflows: Readonly<Record<string, WorkflowConfig>>;
  /** By the name that an agent gives as its `model`. */
  models: ReadonlyMap<string, ModelChain>;
  toolsOf(caller: string): Tools;
  /** Those, and what it has only to delegate. */
  poolOf(caller: string): Tools;
}

/** The scope of one who is called from `outer`. Below a delegation it has only what the delegator could give. */
export function scopeOf(cast: Cast, outer: Scope, caller: string): Scope {
  return { ...outer, caller, path: pathBelow(outer, caller), tools: within(outer, cast.toolsOf(caller)) };
}

/** What the caller of this scope can give to a child. */
export function poolOf(cast: Cast, scope: Scope): Tools {
  return within(scope, cast.poolOf(scope.caller));
}

function within({ delegation }: Scope, tools: Tools): Tools {
  if (!delegation) return tools;
  // A tool that has been withdrawn from either of the two is withdrawn.
  const both = [...tools].flatMap(([name, own]) => {
    const above = delegation.ceiling.get(name);
    return above ? [[name, above.tool ? own : above] as const] : [];
  });
  return new Map(both);
}

/** `compile` is needed only for an agent that has a schema. */
export function agentOf(cast: Cast, config: AgentConfig, compile?: SchemaCompiler): Agent {
  const { model, schema, delegate, memory } = config;
  const format = schema && { schema, validate: (compile as SchemaCompiler)(schema) };
  const lent = delegate.length > 0 && `Your children can have these tools, and you cannot: ${delegate.join(", ")}.`;
  const instructions = [config.instructions, lent].filter(Boolean).join("\n\n");
  return { instructions, models: cast.models.get(model) as ModelChain, format, memory };
}
