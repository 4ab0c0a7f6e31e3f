import type { AgentConfig, Limits, ModelConfig, Policy } from "../config/schema.ts";
import type { WorkflowConfig } from "../config/workflows.ts";
import { CordonError } from "../core/errors.ts";
import type { RunStarted } from "../core/events.ts";
import type { Labels } from "../core/labels.ts";
import type { Legacy } from "../gate/inheritance.ts";
import type { SharedBudget } from "../gate/purse.ts";
import type { Undos } from "../workflow/undo.ts";
import type { ChangeRules } from "../workspace/changes.ts";
import type { ViewOptions } from "../workspace/view.ts";

/** Who carries a run on after a decision, and with which configuration. */
export interface Origin {
  /** A worker begins no run. It carries on those of the command line and of servers. */
  owner: "cli" | "library" | "server" | "worker";
  /** Absent for a configuration that is an object, and for the built-in one. */
  config?: string;
  /** The script that a library caller's process was started with. */
  program?: string;
  /** The file was merely found in the working directory, so it must be trusted each time that it is loaded. */
  found?: boolean;
}

/** All that is needed to open a run's view, and to find its changes, with no configuration at hand. */
export interface FrozenWorkspace extends ChangeRules, Pick<ViewOptions, "workspace" | "hide" | "since"> {
  /** Where the home kept its views. In a cluster, each node goes by its own. */
  views: string;
}

/** What a run takes over from the conversation so far. */
export interface Past {
  /** How many of the runs before it make up its history. Any before those have been compacted. */
  runs: number;
  /** Those of all that the conversation has read, which outlast compaction and erasure. */
  labels: Labels;
  /** The last call that had changed the view. */
  staged?: string;
  /** It was planned on a node that does not have the view, so `staged` is not known. One of these runs has the view. */
  heldBy?: string[];
}

/** What a run keeps of its configuration. It is part of the stored format, and holds references, never secrets. */
export interface Frozen {
  origin: Origin;
  workspace: FrozenWorkspace;
  /** The one that was run, and all that it can reach. */
  agents: Record<string, AgentConfig>;
  workflows: Record<string, WorkflowConfig>;
  /** The digest of each pack, by name. */
  packs?: Record<string, string>;
  /** Those that the operator had vouched for. */
  vouchedPacks?: string[];
  /** By the name that an agent gives: the model and its fallbacks. */
  models: Record<string, ModelConfig[]>;
  /** What the request named in place of every agent's own. */
  model?: string;
  /** References to those that it uses outside any one call: to connect to its MCP servers, and for the proxy. */
  credentials?: string[];
  policies: Policy[];
  limits: Limits;
  budgets: SharedBudget[];
  approvalTtlMs: number;
  /** Null is for ever. */
  retentionMs: number | null;
  onAsk: "wait" | "deny";
  isDryRun: boolean;
  /** For a run of a conversation. */
  past?: Past;
  /** It asks the model nothing, and only compacts its conversation or offers its changes. */
  chore?: "compact" | "apply";
  /** For a retry. `reuse` has, by earlier run, the positions whose results it may take over. */
  retry?: Legacy & { reuse: Record<string, string[]> };
  /** For a compensation: what it runs in place of the workflow's steps, and the run that those undo. */
  compensation?: { of: string; undos: Undos };
}

export function frozenOf(started: RunStarted): Frozen {
  return started.frozen as Frozen;
}

export function anothersRun(id: string): CordonError {
  return new CordonError(
    "usage",
    `${id} belongs to the program or server that started it, which has the tools for it.`,
  );
}
