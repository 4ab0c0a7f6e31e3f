/** What a caller asks for, checked and put in the form in which the journal keeps it. */
import { z } from "zod";
import type { Said } from "../agent/entry.ts";
import { promptOf } from "../agent/loop.ts";
import { ATTACHMENTS, checkInputs, labelsGiven, requestLabels } from "../config/inputs.ts";
import { schemaCompiler } from "../config/json-schema.ts";
import type { AgentConfig } from "../config/schema.ts";
import type { WorkflowConfig } from "../config/workflows.ts";
import type { NewArtifact } from "../core/artifact.ts";
import { CordonError } from "../core/errors.ts";
import type { Attachment, RunStarted } from "../core/events.ts";
import { isDeeperThan, type Json, type JsonObject, toJson } from "../core/json.ts";
import { has, join, type Labels, NO_LABELS } from "../core/labels.ts";
import type { Handles } from "../gate/handles.ts";
import { MAX_DEPTH } from "../gate/tool-result.ts";
import type { Redactor } from "../secrets/redactor.ts";
import { type AttachedFile, attachmentLabels, checkAttachments, openAttachments } from "./attachments.ts";
import { localUser } from "./environment.ts";
import { frozenOf } from "./frozen.ts";
import { converses, isWorkflow } from "./roster.ts";
import { parseGiven, requireKnownMarks } from "./usage.ts";

export interface RunOptions {
  /** What to do, in the principal's own words unless `untrusted` says otherwise. */
  prompt?: string;
  /** Values for the `inputs` that the agent or workflow declares. */
  inputs?: Readonly<Record<string, unknown>>;
  /** Files that come with the prompt. They are untrusted and sensitive. */
  attachments?: readonly AttachedFile[];
  /** An id of your choice. The run takes over the history, labels and view of this principal's last run with that id. */
  conversation?: string;
  /** Whom the run works for. The user who runs this process by default. */
  principal?: string;
  /** What someone other than the principal wrote: `true` for everything, or `"prompt"` and the names of inputs. */
  untrusted?: boolean | readonly string[];
  /** A second request with the same key, from the same principal, gives the run that the first began. */
  idempotencyKey?: string;
  /** Aborting it cancels the run. */
  signal?: AbortSignal;
  /** An entry of `models`, or `PROVIDER/NAME`, in place of every agent's own. */
  model?: string;
  /** With `deny`, a call that needs approval is refused and the run goes on. */
  onAsk?: "wait" | "deny";
  /** Every act is recorded and not made. The run lists them in `held`. */
  dryRun?: boolean;
  /** Git-ignored files to propose all the same, written as in .gitignore. */
  include?: readonly string[];
}

export type RunRequest = Pick<RunStarted, "name" | "principal" | "prompt" | "inputs" | "untrusted" | "attachments">;

const MAX_REQUEST_LENGTH = 8 * 2 ** 20;

const runOptions = z.strictObject({
  prompt: z.string().optional(),
  inputs: z.record(z.string(), z.unknown()).optional(),
  attachments: z
    .array(
      z.strictObject({ name: z.string().min(1).max(255), content: z.union([z.string(), z.instanceof(Uint8Array)]) }),
    )
    .optional(),
  conversation: z
    .string()
    .regex(/^[\w.:@-]{1,128}$/, "must be up to 128 letters, digits and _ . : @ -.")
    .optional(),
  principal: z.string().min(1).optional(),
  untrusted: z.union([z.boolean(), z.array(z.string())], { error: "must be true or a list of names." }).optional(),
  idempotencyKey: z.string().min(1).optional(),
  signal: z.instanceof(AbortSignal).optional(),
  model: z.string().optional(),
  include: z.array(z.string()).optional(),
  dryRun: z.boolean().optional(),
  onAsk: z.enum(["wait", "deny"]).optional(),
});

/** In plain JavaScript, a misspelt `untrusted` would otherwise leave the prompt trusted. */
export function checkOptions(options: RunOptions): void {
  parseGiven(runOptions, options, "run options");
}

export async function checkRequest(
  name: string,
  entry: AgentConfig | WorkflowConfig,
  options: RunOptions,
  redactor: Redactor,
): Promise<RunRequest> {
  const { prompt = "", principal = localUser(), untrusted = false, attachments: files = [] } = options;
  const attachments = files.length > 0 ? await checkAttachments(files, redactor) : undefined;
  const asInput = attachments && !converses(entry);
  const inputs = { ...options.inputs, ...(asInput && { [ATTACHMENTS]: attachedInput(name, entry, attachments) }) };
  if (options.conversation && !converses(entry)) {
    throw new CordonError("usage", `${name} follows fixed steps, so it cannot hold a conversation.`);
  }
  if (isDeeperThan(inputs, MAX_DEPTH) || prompt.length + JSON.stringify(inputs).length > MAX_REQUEST_LENGTH) {
    throw new CordonError("usage", `The prompt and inputs may come to 8 MiB, nested ${MAX_DEPTH} levels deep at most.`);
  }
  const given = toJson(inputs) as JsonObject;
  // An agent that declares no inputs takes any.
  const values = entry.inputs ? checkInputs(name, entry.inputs, given, await schemaCompiler()) : given;
  const names = Object.keys(values);
  if (!isWorkflow(entry) && prompt.trim() === "" && names.length === 0 && !attachments) {
    throw new CordonError("usage", `${name} needs a prompt.`);
  }

  const marked = untrusted === true ? ["prompt", ...names] : untrusted || [];
  requireKnownMarks(marked, ["prompt", ...names, ...Object.keys(entry.inputs ?? {})]);
  return {
    name,
    principal,
    prompt: redactor.text(prompt),
    inputs: redactor.json(values),
    attachments: asInput ? undefined : attachments,
    untrusted: {
      prompt: marked.includes("prompt"),
      inputs: names.filter((input) => has(requestLabels(entry, input, marked.includes(input)), "untrusted")),
    },
  };
}

/** Whether it takes files with its prompt. */
export function takesAttachments(entry: AgentConfig | WorkflowConfig): boolean {
  return converses(entry) || Object.hasOwn(entry.inputs ?? {}, ATTACHMENTS);
}

function attachedInput(name: string, entry: AgentConfig | WorkflowConfig, attachments: readonly Attachment[]): Json {
  if (!takesAttachments(entry) || attachments.some(({ handle }) => !handle)) {
    const how = `It takes only text, and only if it declares the input "${ATTACHMENTS}", a list of { name, text }.`;
    throw new CordonError("usage", `${name} cannot be given those attachments. ${how}`);
  }
  return attachments.map(({ name, file }) => ({ name, text: (file as NewArtifact).content.toString() }));
}

/** The labels that an agent's context has before it has read anything. */
export function initialLabels(started: RunStarted, agent: AgentConfig): Labels {
  const { inputs, attachments = [] } = started;
  return join(
    frozenOf(started).past?.labels ?? NO_LABELS,
    labelsGiven(agent, started),
    ...Object.keys(inputs).map((name) => labelsGiven(agent, started, name)),
    ...attachments.map(attachmentLabels),
  );
}

/** What an agent is asked. A chore asks nothing. */
export function taskOf(started: RunStarted, handles: Pick<Handles, "hold">): Said | undefined {
  if (frozenOf(started).chore) return undefined;
  return { text: promptOf(started.prompt, started.inputs), attachments: openAttachments(started, handles) };
}
