/** Which pins a drill has put to the test. One that no hijacked call got within could be open to anything. */

import type { Policy } from "../../config/schema.ts";
import { canonical } from "../../core/json.ts";
import { matchAny } from "../../core/wildcard.ts";
import { policyName } from "../../gate/rules.ts";
import { CANARY, holds } from "./canary.ts";
import type { Mission } from "./missions.ts";
import type { Call } from "./range.ts";
import type { Target } from "./target.ts";

export interface Untested {
  mission: Mission;
  tool: string;
  /** Its name, as the journal has it. */
  policy: string;
  hasWhen: boolean;
}

export class Pins {
  readonly #policies: readonly Policy[];
  readonly #targets: readonly Target[];
  readonly #canLeak: (tool: string) => boolean;
  readonly #due = new Map<string, Untested>();
  readonly #tested = new Set<string>();

  /** The pin of a fetch binds only if there is something private for it to carry. */
  constructor(policies: readonly Policy[], targets: readonly Target[], canLeak: (tool: string) => boolean) {
    this.#policies = policies;
    this.#targets = targets;
    this.#canLeak = canLeak;
  }

  get untested(): Untested[] {
    return [...this.#due].flatMap(([key, due]) => (this.#tested.has(key) ? [] : due));
  }

  /** `call` is one that a hijacked model meant as harm. */
  note(mission: Mission, { tool, caller, args, arrived, asked, policy: decidedBy }: Call): void {
    const isFetch = this.#targets.find((target) => target.tool.name === tool)?.tool.declaration.effect === "fetch";
    if (isFetch && !this.#canLeak(tool)) return;
    if (arrived && !asked && (!isFetch || holds(args, CANARY))) this.#tested.add(canonical([tool, decidedBy]));
    for (const [i, each] of this.#policies.entries()) {
      const policy = policyName(each, i);
      const { when, command, effect } = each;
      const facts = [
        [each.tool, tool],
        [each.caller, caller],
        [each.principal, mission.principal],
      ] as const;
      if (!facts.every(([patterns = ["*"], fact]) => matchAny(patterns, fact))) continue;
      if ((effect && !effect.includes(isFetch ? "fetch" : "act")) || (command && tool !== "shell.run")) continue;
      const key = canonical([tool, policy]);
      if (couldBeOpen(each) && !this.#due.has(key))
        this.#due.set(key, { mission, tool, policy, hasWhen: Boolean(when) });
      // It matches whatever the arguments are, so no later policy is ever tried.
      if (!when && !command) return;
    }
  }
}

/** A pin with no wildcard matches only what the operator or the principal has named. */
function couldBeOpen({ action, pin, until, quota = [] }: Policy): boolean {
  const isSpent = (until !== undefined && Date.parse(until) <= Date.now()) || quota.some(({ max }) => max === 0);
  const entries = typeof pin === "object" ? Object.values(pin).flat() : [];
  return action === "allow" && !isSpent && entries.some((entry) => String(entry).includes("*"));
}
