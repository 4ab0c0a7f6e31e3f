/** What helps a person to judge a call, beyond the call itself. It is all read from the run's journal. */

import { stringify } from "yaml";
import { configSchema, type Policy } from "../../config/schema.ts";
import type { ToolRequested } from "../../core/events.ts";
import { asText, leavesOf } from "../../core/json.ts";
import { NO_LABELS } from "../../core/labels.ts";
import { UNMARKED } from "../../core/marks.ts";
import { shorten } from "../../core/printable.ts";
import type { Destination, Waiting } from "../../core/run.ts";
import type { LabelledCall } from "../../gate/call.ts";
import { History } from "../../gate/history.ts";
import { trustedInputs } from "../../gate/provenance.ts";
import { compileRules, policyName } from "../../gate/rules.ts";
import { decide } from "../../gate/verdict.ts";
import { frozenOf } from "../frozen.ts";
import type { Home } from "../home.ts";
import { offersOf } from "../recovery/forerunner.ts";
import { narrowestPolicy } from "./narrowest.ts";

export interface Briefing {
  /** What the run was asked to do, cut short. */
  prompt: string;
  is_prompt_untrusted: boolean;
  /** The agents and workflows from the run's own down to the one that made the call. */
  callers: readonly string[];
  /** By a destination's path: the untrusted text on each side of its value. */
  excerpts: Record<string, [before: string, value: string, after: string]>;
  /** As YAML: the policy that asked, and the narrowest that would have spared the question. */
  policy?: string;
  spared_by?: string;
}

const AROUND = 200;
const MAX_POLICY_LENGTH = 20_000;

export async function briefingOn({ store }: Home, run: string, at: string, wait: Waiting): Promise<Briefing> {
  const history = new History(await store.runs.verifiedEvents(run));
  const { started, positions } = history;
  const requested = positions.get(at)?.requested as ToolRequested;
  const { policies } = frozenOf(started);
  const asked = policies.find((policy, i) => policyName(policy, i) === wait.policy);
  return {
    prompt: shorten(started.prompt, 2000),
    is_prompt_untrusted: started.untrusted.prompt,
    callers: requested.path ?? [requested.caller],
    excerpts: Object.fromEntries((wait.destinations ?? []).flatMap((each) => excerptOf(each, history))),
    policy: asked && asYaml(asked),
    spared_by: await sparedBy(requested, wait, history).catch(() => undefined),
  };
}

function excerptOf({ path, value, seen_in }: Destination, history: History): [string, Briefing["excerpts"][string]][] {
  const source = seen_in && history.provenance.untrustedAt(seen_in.at);
  const wanted = folded(asText(value));
  for (const text of leavesOf(source ?? null).map((leaf) => asText(leaf.value))) {
    const start = source ? folded(text).indexOf(wanted) : -1;
    if (start < 0) continue;
    const [from, end] = [Math.max(0, start - AROUND), start + wanted.length];
    const before = from > 0 ? text.slice(from, start).replace(/^\S{0,20}\s?/, "…") : text.slice(0, start);
    // The box that shows it is low, and line breaks must not push the value out of it.
    const near = before.replace(/^.*\n(?=(?:[^\n]*\n){4}[^\n]*$)/s, "…");
    return [[path, [near, text.slice(start, end), shorten(text.slice(end), AROUND)]]];
  }
  return [];
}

/** In lower case, with every character where it was: that of U+0130 alone is longer than itself. */
function folded(text: string): string {
  return text.replaceAll("\u0130", "i").toLowerCase();
}

/** A policy is offered only if the gate's own verdict, with it put first, lets this call through. */
async function sparedBy(requested: ToolRequested, wait: Waiting, history: History): Promise<string | undefined> {
  const { tool, args, caller, path = [caller], steered } = requested;
  const { started, provenance } = history;
  const offer = offersOf(history).get(tool);
  // Where the runtime makes the call, no policy should be made of one run's files.
  if (!offer || wait.quorum) return undefined;
  const { sensitive } = wait.labels ?? NO_LABELS;
  const call: LabelledCall = {
    tool,
    args,
    caller,
    inputSchema: offer.inputSchema,
    delegators: path.slice(0, -1),
    marks: UNMARKED,
    declaration: {
      ...offer.declaration,
      effect: tool === "shell.run" && args.network ? "act" : offer.declaration.effect,
    },
    scope: { untrusted: [], sensitive },
    isAlwaysSteered: steered,
  };
  const isTrusted: typeof provenance.isTrusted = (value) => provenance.isTrusted(value);
  const facts = { ...started, trustedInputs: trustedInputs(started), isTrusted, now: Date.now() };
  const allows = async (...first: Policy[]): Promise<boolean> =>
    decide(call, await compileRules([...first, ...frozenOf(started).policies]), facts).action === "allow";
  // Then it was a quota or a retry that asked.
  if (await allows()) return undefined;
  for (const callers of [[caller], [...new Set(path)]]) {
    const policy = narrowestPolicy(call, callers, started.principal);
    const text = asYaml(policy);
    if (text.length <= MAX_POLICY_LENGTH && (await allows(...configSchema.shape.policies.parse([policy])))) return text;
  }
  return undefined;
}

function asYaml(policy: object): string {
  return stringify([policy], { lineWidth: 0, aliasDuplicateObjects: false });
}
