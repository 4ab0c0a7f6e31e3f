/** What a check finds: plain data, which `cordon check --json` prints as it is. A `where` is `file:line:column`. */
import type { Effect } from "../../core/declaration.ts";
import type { JsonObject } from "../../core/json.ts";
import type { FaultKind } from "./findings.ts";

export interface Report {
  /** There is no error. Where there is one, flows are not looked at. */
  ok: boolean;
  /** What `--strict` asks: there is no error, every entry is complete, and no steering is open. */
  strict: boolean;
  problems: ReportedProblem[];
  /** The names that were taken as untrusted, beside the inputs that are declared so. */
  untrusted: string[];
  entries: Entry[];
  /** The agents, workflows and steps that were looked at, and the nodes and edges of graphs. */
  nodes: Node[];
}

export interface ReportedProblem {
  severity: "error" | "warning";
  kind: FaultKind | "config" | "incomplete";
  where?: string;
  message: string;
}

/** An agent or a workflow, as the root of a run; or a trigger, for the run that it starts. */
export interface Entry {
  name: string;
  kind: "agent" | "workflow" | "trigger";
  /** For a trigger: what it runs, and which of the prompt and the inputs have each label. */
  request?: { run: string; untrusted: string[]; sensitive: string[] };
  where: string;
  /** False if some of its calls could not be looked at. */
  complete: boolean;
  /** No call of an undisturbed run asks for an approval. Its undos do not count. */
  approval_free: boolean;
  rule_of_two: RuleOfTwo;
  /** Those that act, could carry private data out, or are not simply allowed. */
  calls: Call[];
}

/** What gives it each of the three properties. */
export interface RuleOfTwo {
  untrusted_input: string[];
  sensitive_data: string[];
  changes_or_sends: string[];
  /** It has two of them at most. */
  holds: boolean;
}

export interface Call {
  tool: string;
  effect: Effect;
  caller: string;
  /** The step that makes it, or whose agent or script does; or else the agent. */
  node: string;
  where: string;
  /** The first positions that it has in a run, without items, passes, attempts, turns and calls. */
  at: string[];
  chosen_by: "step" | "model" | "script" | "runtime";
  /** The first ways to it, each as the calls that it is made inside of. The empty way is for a call made directly. */
  routes: Handoff[][];
  /** Only `cordon compensate` makes it. */
  in_undo: boolean;
  /** Each time that it is made. */
  verdict: "never_asks" | "may_ask" | "will_ask" | "denied" | "shadowed";
  reasons: Reason[];
  /** Present if untrusted data can steer it to do harm. It is `open` when only a person stands in the way. */
  steering?: "open" | "pinned" | "blocked";
  paths: SteeringPath[];
  suggestions: Suggestion[];
}

/** A call to a child, to `agent.spawn` or to `code.run`. */
export interface Handoff {
  caller: string;
  tool: string;
  node: string;
  where: string;
}

export interface Reason {
  code:
    | "allowed"
    | "pinned"
    | "no_policy"
    | "policy"
    | "no_pin"
    | "pin"
    | "retry"
    | "quota"
    | "until"
    | "expired"
    | "always_steered"
    | "withheld";
  message: string;
  policy?: string;
}

export interface SteeringPath {
  /** From the source to the call. */
  hops: { node: string; where: string; what: string }[];
  /** How many were left out after the first. */
  omitted: number;
}

export interface Suggestion {
  kind: "policy" | "pin" | "split" | "content" | "trusted";
  message: string;
  /** Keys of a policy or of a tool's declaration, and the same as text to paste. */
  keys?: JsonObject;
  yaml?: string;
}

export interface Node {
  /** Its path in the configuration. */
  id: string;
  /** The agent or workflow that it is, or is a step of. */
  owner: string;
  label: string;
  /** The step before it, or the one that holds it, and under which key. */
  after?: string;
  under?: string;
  /** For a graph's node: the steps and edges that lead to it. */
  senders?: string[];
  /** The agent or workflow that it runs. */
  runs?: string;
  /** The agents and workflows that it lists as tools, or has to delegate. */
  children?: string[];
}
