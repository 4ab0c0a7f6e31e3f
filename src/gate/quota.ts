/** What a call takes from the quotas of the policies that match it, and whether there is room. */
import { type Quota, showQuota } from "../config/quota.ts";
import { messageOf } from "../core/errors.ts";
import type { Charge } from "../core/events.ts";
import { digestOf, isObject, type Json } from "../core/json.ts";
import type { Bound, Shortfall } from "../store/charges.ts";
import type { Lease } from "../store/lease.ts";
import type { Journal } from "./journal.ts";
import type { Verdict } from "./verdict.ts";

/** Amounts are whole millionths, so that they add up exactly. */
const UNIT = 1e6;
/** Far beyond any `max`. It keeps a total finite. */
const LARGEST = 1e15;
const FOR_EVER = Number.MAX_SAFE_INTEGER;

/** One quota, applied to one call. */
export interface Claim extends Bound, Charge {
  policy: string;
  quota: Quota;
  /** In a dry run, the part of `amount` that is this call's. */
  own?: number;
}

/** One driver's use of the shared ledger. */
export class Quotas {
  readonly #ledger: Pick<Lease, "shortfall" | "appendIfRoom">;
  readonly #journal: Journal;
  /** By account: what a dry run's held acts would have taken. */
  #rehearsed: Map<string, number> | undefined;

  constructor(ledger: Pick<Lease, "shortfall" | "appendIfRoom">, journal: Journal) {
    this.#ledger = ledger;
    this.#journal = journal;
  }

  /** The verdict once quotas have had their say. This only looks: `take` is what holds the room. */
  async apply(at: string, args: Json, verdict: Verdict, isHeld: boolean): Promise<Verdict> {
    if (verdict.action === "deny" || verdict.action === "shadow") return verdict;
    let claims: Claim[];
    try {
      claims = claimsOf(args, verdict);
    } catch (error) {
      return { action: "deny", reason: messageOf(error) };
    }
    if (claims.length === 0) return verdict;
    const short = await this.shortfall(at, isHeld ? this.#rehearse(claims) : claims);
    if (!short) return { ...verdict, claims };
    const reason = verdict.action === "ask" ? `${explain(short)} ${verdict.reason}` : explain(short);
    return { ...verdict, action: "ask", reason, isOnceOnly: true, claims };
  }

  shortfall<B extends Bound>(at: string, bounds: readonly B[]): Promise<Shortfall<B> | undefined> {
    return this.#orAbort(this.#ledger.shortfall(at, bounds));
  }

  /** Calls `record`, which notes the intent, only if there is room; and nobody else can take that room first. */
  async take(at: string, claims: readonly Bound[], record: () => void): Promise<boolean> {
    const outcome = await this.#orAbort(this.#ledger.appendIfRoom(at, claims, record));
    if (typeof outcome !== "boolean") throw outcome.error;
    return outcome;
  }

  /** A held act takes nothing, so each is judged as if it brought the earlier ones with it. */
  #rehearse(claims: readonly Claim[]): Claim[] {
    const { positions } = this.#journal.history;
    const recorded = this.#rehearsed
      ? []
      : [...positions.values()].flatMap(({ result }) => (result?.type === "tool.result" && result.wouldCharge) || []);
    this.#rehearsed ??= new Map();
    const totals = this.#rehearsed;
    for (const { account, amount } of [...recorded, ...(chargesOf(claims) ?? [])]) {
      totals.set(account, (totals.get(account) ?? 0) + amount);
    }
    return claims.map((claim) => ({ ...claim, amount: totals.get(claim.account) as number, own: claim.amount }));
  }

  /** A store that fails puts the run down, as it does for any other write. It is no refusal for the model to read. */
  #orAbort<T>(work: Promise<T>): Promise<T> {
    work.catch((error: unknown) => this.#journal.abort(error));
    return work;
  }
}

/** One for each account, however many quotas look at it. */
export function chargesOf(claims: readonly Charge[] = []): Charge[] | undefined {
  const charges = new Map<string, Charge>();
  for (const { account, amount, keepMs } of claims) {
    charges.set(account, { account, amount, keepMs: Math.max(keepMs, charges.get(account)?.keepMs ?? 0) });
  }
  return charges.size > 0 ? [...charges.values()] : undefined;
}

/** An account does not depend on `max`, `per` or `period`, so changing those forgets nothing. */
function claimsOf(args: Json, { rule, otherRules = [] }: Verdict): Claim[] {
  return [rule, ...otherRules].flatMap((matched) =>
    (matched?.quota ?? []).map((quota): Claim => {
      const { max, sum, per, period, ledger } = quota;
      const policy = matched?.name as string;
      const amount = sum === undefined ? UNIT : amountAt(args, sum.split("."));
      if (Number.isNaN(amount)) {
        throw new Error(`Policy "${policy}" has a quota on ${sum}, so that must be given as a number, zero or more.`);
      }
      const account = digestOf(["quota", ledger, sum ?? null]);
      const keepMs = period ?? (per === "run" ? 0 : FOR_EVER);
      return { policy, quota, account, amount, max: Math.floor(millionths(max)), per, periodMs: period, keepMs };
    }),
  );
}

/** Lists are looked through, and every item must have its amount. NaN, when one is missing or unusable. */
function amountAt(value: Json | undefined, path: readonly string[]): number {
  if (Array.isArray(value) && value.length > 0) return value.reduce<number>((sum, it) => sum + amountAt(it, path), 0);
  const [key, ...rest] = path;
  if (key !== undefined) return isObject(value) && Object.hasOwn(value, key) ? amountAt(value[key], rest) : Number.NaN;
  const isUsable = typeof value === "number" && Number.isFinite(value) && value >= 0;
  return isUsable ? Math.ceil(millionths(Math.min(value, LARGEST))) : Number.NaN;
}

/** A double holds 15 decimal digits. Any beyond those are the noise of binary fractions. */
function millionths(value: number): number {
  return Number((value * UNIT).toPrecision(15));
}

function explain({ bound, used, roomAt }: Shortfall<Claim>): string {
  const { policy, quota, amount, own = amount, max } = bound;
  const state = `Used: ${(used + amount - own) / UNIT}${quota.sum ? `, and this call adds ${own / UNIT}` : ""}.`;
  const never = own > max ? "This call would never fit." : quota.period ? "" : "That does not renew.";
  const when = roomAt ? `There is room again at ${new Date(roomAt).toISOString()}.` : never;
  return `This call is beyond the quota of policy "${policy}": ${showQuota(quota)}. ${state} ${when}`.trim();
}
