import type { Limits } from "../config/schema.ts";
import { CordonError } from "../core/errors.ts";
import type { Spend } from "../core/run.ts";

export function limitReached(name: keyof Limits, value: number | string, detail = ""): CordonError {
  return new CordonError("limit", `The run reached limits.${name} (${value})${detail}.`);
}

export function stricterLimits(a: Limits, b: Limits): Limits {
  const names = Object.keys(b) as (keyof Limits)[];
  return Object.fromEntries(names.map((name) => [name, Math.min(a[name] ?? b[name], b[name])])) as Limits;
}

/** What a run's whole tree has spent. A reservation counts as spent until a result settles it. */
export class Ledger {
  readonly #spent: Spend = { turns: 0, tool_calls: 0, tokens: 0, cost_usd: 0, acts: 0, approvals: 0 };

  add(amounts: Partial<Spend>, sign: 1 | -1 = 1): void {
    for (const [name, amount] of Object.entries(amounts)) this.#spent[name as keyof Spend] += sign * amount;
  }

  left(limits: Limits, name: keyof Spend): number {
    return limits[name] - this.#spent[name];
  }

  require(limits: Limits, amounts: Partial<Spend>): void {
    for (const [name, amount] of Object.entries(amounts) as [keyof Spend, number][]) {
      if (amount > 0 && amount > this.left(limits, name)) throw limitReached(name, limits[name]);
    }
  }

  spent(): Spend {
    return { ...this.#spent, cost_usd: Math.max(0, Number(this.#spent.cost_usd.toFixed(9))) };
  }
}
