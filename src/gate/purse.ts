/** What a model call may spend: the least that its run's limits, and each budget that it shares, have left. */
import { showDuration } from "../core/duration.ts";
import { CordonError } from "../core/errors.ts";
import type { Charge } from "../core/events.ts";
import type { Spend } from "../core/run.ts";
import { limitReached } from "./budget.ts";
import type { GateContext } from "./context.ts";
import { chargesOf } from "./quota.ts";

export type Measure = "tokens" | "cost_usd";

/** One account in the ledger that runs share. This is part of the stored format. */
export interface SharedBudget {
  /** Such as `this principal`. */
  whose: string;
  account: string;
  measure: Measure;
  max: number;
  periodMs: number;
}

/** The ledger holds whole numbers. */
const UNITS: Record<Measure, number> = { tokens: 1, cost_usd: 1e6 };

export class Purse {
  readonly #gate: GateContext;
  /** The shared budgets that have turned out to be short. */
  readonly #short: Partial<Record<Measure, { left: number; budget: string }>> = {};

  constructor(gate: GateContext) {
    this.#gate = gate;
  }

  left(measure: Measure): { left: number; budget?: string } {
    const { journal, grants } = this.#gate;
    const [left, shared] = [journal.history.ledger.left(grants.limits, measure), this.#short[measure]];
    return shared && shared.left < left ? shared : { left };
  }

  /** Calls `record` if every shared budget has room for this much. If one has not, `left` knows from then on. */
  async take(at: string, most: Pick<Spend, Measure>, record: (charges?: Charge[]) => void): Promise<boolean> {
    const { quotas, grants } = this.#gate;
    const claims = this.#claims(most);
    if (grants.budgets.length === 0) record();
    else if (!(await quotas.take(at, claims, () => record(chargesOf(claims))))) {
      const short = await quotas.shortfall(at, claims);
      if (!short) return false;
      const { max, budget } = short.bound;
      // One unit is held back for rounding.
      const left = (max - short.used - 1) / UNITS[budget.measure];
      this.#short[budget.measure] = { left, budget: showBudget(budget) };
      return false;
    }
    return true;
  }

  charges(spent: Pick<Spend, Measure>): Charge[] | undefined {
    return chargesOf(this.#claims(spent));
  }

  #claims(amounts: Pick<Spend, Measure>): (Charge & { max: number; periodMs: number; budget: SharedBudget })[] {
    return this.#gate.grants.budgets.map((budget) => {
      const { account, measure, max, periodMs } = budget;
      const amount = Math.ceil(amounts[measure] * UNITS[measure]);
      return { budget, account, amount, max: Math.floor(max * UNITS[measure]), periodMs, keepMs: periodMs };
    });
  }
}

export function spentOut(
  { grants }: GateContext,
  measure: Measure,
  budget: string | undefined,
  detail: string,
): CordonError {
  if (!budget) return limitReached(measure, grants.limits[measure], detail);
  return new CordonError("limit", `The run reached ${budget}${detail}.`);
}

function showBudget({ whose, measure, max, periodMs }: SharedBudget): string {
  return `the budget of ${whose} (${measure === "tokens" ? `${max} tokens` : `$${max}`} in any ${showDuration(periodMs)})`;
}
