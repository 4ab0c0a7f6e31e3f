/** Which policies can be the first to match a call whose arguments, inputs and principal are known only in part. */
import { attempt } from "../../core/errors.ts";
import type { Path } from "../../core/json.ts";
import { LABELS, NO_LABELS } from "../../core/labels.ts";
import { UNMARKED } from "../../core/marks.ts";
import { type LabelledCall, labelsOf } from "../../gate/call.ts";
import type { CommandLine } from "../../gate/command-line.ts";
import { conditionOf, hasExpired, type Rule } from "../../gate/rules.ts";
import { decide, type RunFacts, type Verdict } from "../../gate/verdict.ts";
import type { Templates } from "../templates.ts";
import { valueFrom } from "./origins.ts";
import { entriesOf, type PinEntries, ProvablePin } from "./pins.ts";
import type { Site } from "./site.ts";
import type { Tour } from "./stance.ts";
import type { GovernedWorld } from "./world.ts";

export interface Page {
  rule: Rule;
  isExpired: boolean;
  /** What its `when` reads, unless it is left undecided. */
  reads?: readonly Path[];
  entries?: PinEntries;
  pin?: ProvablePin;
}

export interface Candidate {
  /** Absent when no policy matches. */
  page?: Page;
  /** The gate's, had the policy no pin. */
  verdict: Verdict;
  /** Why the policy may not match. */
  unless?: string;
}

/** What can make a short `when` slow on small values. It would be evaluated for every call, so it is left undecided. */
const COSTLY = /\b(range|map|filter|all|exists|exists_one|replace|join|format)\b/;
const NO_FACTS = { principal: "", inputs: {}, trustedInputs: {}, isTrusted: () => false };

export function readRulebook({ policies, rules, now }: GovernedWorld, templates: Templates): Promise<Page[]> {
  return Promise.all(
    rules.map(async (rule, i) => {
      const { when, pin } = policies[i] ?? {};
      const entries = pin && entriesOf(pin);
      const source = conditionOf(when ?? "true");
      const reads = COSTLY.test(source) ? undefined : attempt(() => templates.reads(`\${{${source}\n}}`));
      const isExpired = hasExpired(rule, now);
      return { rule, isExpired, reads, entries, pin: entries && (await ProvablePin.of(entries, templates)) };
    }),
  );
}

/** What a shell will run, if that is known and a policy asks. */
export async function commandLineAt(
  site: Site,
  { args }: LabelledCall,
  pages: readonly Page[],
): Promise<CommandLine | undefined> {
  const isWanted = pages.some(({ rule }) => rule.command) && isKnownAt(site, ["args", "command"]);
  return isWanted ? site.tool.commandLine?.(args) : undefined;
}

export function candidatesFor(site: Site, call: LabelledCall, { pages, allowance, world }: Tour): Candidate[] {
  const facts: RunFacts = { ...NO_FACTS, now: world.now };
  const isKnown = (path: Path): boolean => isKnownAt(site, path);
  const isLineUnknown = site.tool.commandLine && !call.commandLine;
  const candidates: Candidate[] = [];
  for (const page of pages) {
    const { rule, reads } = page;
    allowance.spend(0.2);
    const bare = {
      ...rule,
      pin: undefined,
      principal: undefined,
      when: undefined,
      ...(isLineUnknown && { command: undefined }),
    };
    let verdict = decide(call, [bare], facts);
    if (!verdict.rule) continue;

    let isSure = !rule.when;
    if (rule.when && reads?.every(isKnown)) {
      allowance.spend(5 + reads.length);
      const judge = (one: LabelledCall): Verdict => decide(one, [{ ...bare, when: rule.when }], facts);
      const others = reads.some(([root]) => root === "labels") ? withFewerLabels(call).map(judge) : [];
      const own = judge(call);
      isSure = others.every(
        ({ rule, action }) => !rule === !own.rule && (action === "deny") === (own.action === "deny"),
      );
      if (isSure && !own.rule) continue;
      if (isSure) verdict = own;
    }
    const unless = [
      !isSure && "its `when` is false",
      rule.principal && !rule.principal.includes("*") && "the principal is another",
      rule.command && isLineUnknown && "the command is another",
    ].filter(Boolean);
    candidates.push({ page, verdict, unless: unless.join(" or ") || undefined });
    if (unless.length === 0) return candidates;
  }
  return [...candidates, { verdict: decide(call, [], facts) }];
}

function isKnownAt({ origins }: Site, [root, ...path]: Path): boolean {
  if (root !== "args") return root !== "inputs" && root !== "principal";
  let isWhole = true;
  valueFrom(origins, (unknown) => {
    isWhole &&= unknown.some((key, i) => i < path.length && String(key) !== String(path[i]));
    return undefined;
  });
  return isWhole;
}

function withFewerLabels(call: LabelledCall): LabelledCall[] {
  const most = labelsOf(call);
  const scopes = [NO_LABELS, ...LABELS.map((label) => ({ ...NO_LABELS, [label]: most[label] }))];
  return scopes.map((scope) => ({ ...call, scope, marks: UNMARKED }));
}
