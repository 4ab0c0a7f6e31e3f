/** Which shared budgets a run draws on. */
import type { Budget } from "../config/budgets.ts";
import type { Trigger } from "../config/triggers.ts";
import type { RunStarted } from "../core/events.ts";
import { digestOf } from "../core/json.ts";
import { matchAny } from "../core/wildcard.ts";
import type { SharedBudget } from "../gate/purse.ts";

export function budgetsOf(
  budgets: readonly Budget[],
  { principal, conversation }: Pick<RunStarted, "principal" | "conversation">,
): SharedBudget[] {
  const holders = { home: [], principal: [principal], conversation: conversation && [principal, conversation] };
  return budgets.flatMap((budget) => {
    const { per, principal: patterns = ["*"] } = budget;
    const holder = holders[per];
    return holder && matchAny(patterns, principal) ? accountsOf(`this ${per}`, [per, ...holder], budget) : [];
  });
}

export function triggerBudgets(trigger: Trigger | undefined): SharedBudget[] {
  if (!trigger?.budget) return [];
  return accountsOf(`the trigger ${trigger.name}`, ["trigger", trigger.file, trigger.name], trigger.budget);
}

/** An account does not depend on the amount or the period, so changing those forgets nothing. */
export function accountsOf(
  whose: string,
  holder: readonly string[],
  budget: Pick<Budget, "period" | "tokens" | "cost_usd">,
): SharedBudget[] {
  return (["tokens", "cost_usd"] as const).flatMap((measure) => {
    const [max, account] = [budget[measure], digestOf(["budget", measure, ...holder])];
    return max === undefined ? [] : [{ whose, account, measure, max, periodMs: budget.period }];
  });
}
