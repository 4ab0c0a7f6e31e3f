/** The labels that a request brings into a run, as runtime/request.ts gives them. `untrusted` are the marked names. */
import { ATTACHMENTS, type Declares, requestLabels } from "../../config/inputs.ts";
import type { AgentConfig } from "../../config/schema.ts";
import type { WorkflowConfig } from "../../config/workflows.ts";
import { has, LABELS, type Labels, labelled } from "../../core/labels.ts";
import { doubted } from "./trace.ts";

export const CONVERSATION = "conversation";

/** What an agent that takes turns can be given, by the names that mark it. */
export const BESIDE_THE_PROMPT = { [ATTACHMENTS]: "an attachment", [CONVERSATION]: "the conversation so far" };

/** By name, for those that are marked. */
export function besideThePrompt(
  entry: AgentConfig | WorkflowConfig,
  untrusted: readonly string[],
): Map<string, Labels> {
  const names = "steps" in entry || entry.mode === "plan" ? [] : ([ATTACHMENTS, CONVERSATION] as const);
  return new Map(names.filter((name) => untrusted.includes(name)).map((name) => [name, perhaps(name)]));
}

export function isOwnInput(inputs: Declares["inputs"], input: string, untrusted: readonly string[]): boolean {
  return !has(requestLabels({ inputs, sensitive: false }, input, untrusted.includes(input)), "untrusted");
}

function perhaps(name: keyof typeof BESIDE_THE_PROMPT): Labels {
  return doubted(labelled(LABELS, { at: name, what: BESIDE_THE_PROMPT[name] }));
}
