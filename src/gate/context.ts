import { setMaxListeners } from "node:events";
import type { Limits } from "../config/schema.ts";
import { onAbort } from "../core/abort.ts";
import type { Delegation } from "../core/events.ts";
import type { Labels } from "../core/labels.ts";
import type { DriverId } from "../core/run.ts";
import type { Slots } from "../core/slots.ts";
import type { Redactor } from "../secrets/redactor.ts";
import type { Journal } from "./journal.ts";
import type { SharedBudget } from "./purse.ts";
import type { Quotas } from "./quota.ts";
import type { Rule } from "./rules.ts";
import type { Offer, Tool } from "./tool.ts";

/** What the operator allows a run, given what was configured when it started and what is configured now. */
export interface Grants {
  /** The policies of then and, where they differ, of now. A call must get past each. */
  rules: { atStart: readonly Rule[]; now: readonly Rule[] };
  limits: Limits;
  budgets: readonly SharedBudget[];
  approvalTtlMs: number;
  onAsk: "wait" | "deny";
  /** Every act is recorded and not made. */
  isDryRun: boolean;
}

/** What every call in one run's tree shares. */
export interface GateContext {
  journal: Journal;
  grants: Grants;
  quotas: Quotas;
  slots: Slots;
  /** Has one place, for calls that work on the view or on memory. */
  lane: Slots;
  redactor: Redactor;
  driver: DriverId;
  /** Where a model's text goes as it is written, when anyone is listening. */
  textListener(at: string): ((text: string) => void) | undefined;
}

/** Offers by name, each with the tool that now has that name, if the caller is still granted it. */
export type Tools = ReadonlyMap<string, { offer: Offer; tool?: Tool }>;

/** Who is making a call, and with what behind them. */
export interface Scope {
  caller: string;
  /** Absent for the run's own agent or workflow. */
  path?: Delegation;
  /** How many parents it has. */
  depth: number;
  /** Its control label. */
  labels: Labels;
  /** What it may call. */
  tools: Tools;
  /** Below an agent that has delegated: the callers above it, and the most that it or anyone below it may be given. */
  delegation?: { callers: readonly string[]; ceiling: Tools };
  /** Is told the labels of every result that this scope, or one made from it, is given. */
  hears?(labels: Labels): void;
  /** Aborts, with a `CutOff`, when the run's own code gives up on this scope. Its calls still end with a result. */
  signal?: AbortSignal;
  /** Aborts too if that is because time is up. An act in flight is given up only then, since it becomes uncertain. */
  urgent?: AbortSignal;
}

/** The path of one who is called from this scope. */
export function pathBelow({ caller, path = [caller] }: Scope, callee: string): Delegation {
  return [...path, callee];
}

export class CutOff extends Error {
  override readonly name = "CutOff";
}

export type Cut = (why: string, isUrgent?: boolean) => void;

/** Runs `work` in a scope that it can give up on, and that is given up on with its parent. */
export async function cuttableScope<T>(scope: Scope, work: (inner: Scope, cut: Cut) => Promise<T>): Promise<T> {
  const [all, urgent] = [new AbortController(), new AbortController()];
  setMaxListeners(0, all.signal, urgent.signal);
  const stops = [
    onAbort(scope.signal, () => all.abort(scope.signal?.reason)),
    onAbort(scope.urgent, () => urgent.abort(scope.urgent?.reason)),
  ];
  try {
    return await work({ ...scope, signal: all.signal, urgent: urgent.signal }, (why, isUrgent) => {
      all.abort(new CutOff(why));
      if (isUrgent) urgent.abort(new CutOff(why));
    });
  } finally {
    for (const stop of stops) stop();
  }
}
