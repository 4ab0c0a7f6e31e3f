import type * as events from "../core/events.ts";
import type { Recorded } from "../core/events.ts";
import { digestOf } from "../core/json.ts";
import { withoutAttempts } from "../core/position.ts";
import type { HeldCall, Waiting } from "../core/run.ts";
import { Breaker } from "./breaker.ts";
import { Ledger } from "./budget.ts";
import { Handles } from "./handles.ts";
import type { Act } from "./inheritance.ts";
import { Provenance } from "./provenance.ts";

export type Result = events.Fact | events.ModelResult | events.ToolResult;

export interface WaitRecord {
  opened: events.WaitOpened;
  closed?: Recorded<events.WaitClosed>;
}

/** What the journal says about one position. */
export interface Position {
  /** A wait has none until it has its result. */
  digest?: string;
  reused?: events.Reused;
  requested?: events.ToolRequested;
  /** The latest attempt, while it may have been sent and has no result. */
  intent?: events.ToolIntent | events.ModelIntent;
  /** The latest wait of each kind. */
  waits: Partial<Record<Waiting["kind"], WaitRecord>>;
  result?: Recorded<Result>;
}

/** A run's state. It is a fold over the run's events and nothing else, so it is the same live and on resume. */
export class History {
  readonly started: events.RunStarted;
  readonly ledger = new Ledger();
  readonly breaker = new Breaker();
  readonly handles = new Handles();
  readonly provenance: Provenance;
  readonly positions = new Map<string, Position>();
  readonly openWaits = new Map<string, WaitRecord>();
  readonly waits: WaitRecord[] = [];
  /** Every signal received, by id; and, in order, those that no wait has taken. */
  readonly signals = new Map<string, events.Signal>();
  readonly pendingSignals = new Map<string, events.Signal>();
  /** By position: each act that was applied, or may have been. */
  readonly acts = new Map<string, Act>();
  readonly held: HeldCall[] = [];
  /** By position, without attempts: the digest of each call whose result came from a run that this one retries. */
  readonly reused = new Map<string, string>();
  readonly warnings = new Set<string>();
  readonly #remembered = new Map<string, string[]>();
  ended: events.RunEnded | undefined;
  seq = 0;
  /** Time with a driver, up to the last event. */
  workedMs = 0;
  #lastTime = 0;

  constructor(journal: readonly Recorded[]) {
    this.started = journal[0] as events.RunStarted;
    this.provenance = new Provenance(this.started);
    for (const event of journal) this.apply(event);
  }

  /** In a conversation, handles and what `$trusted` means carry on from the run before. Approvals do not. */
  follow(earlier: History): void {
    this.handles.earlier = earlier.handles;
    this.provenance.earlier = earlier.provenance;
  }

  /** Who, if anyone, has allowed this tool, with exactly these destinations, for the rest of the run. */
  whoAllowed(wait: Pick<Waiting, "tool" | "destinations">): string[] | undefined {
    return this.#remembered.get(grantKey(wait));
  }

  apply(event: Recorded): void {
    const isNewStint = event.type === "run.started" || event.type === "run.resumed";
    if (!isNewStint) this.workedMs += Math.max(0, event.time - this.#lastTime);
    this.#lastTime = event.time;
    this.seq = event.seq;

    if (event.type === "run.ended") this.ended = event;
    else if (event.type === "warning") this.warnings.add(event.message);
    else if (event.type === "wait.closed") this.#close(event);
    else if (event.type === "signal.received") this.#receive(event);
    else if ("at" in event) this.#advance(this.#position(event), event);
  }

  #position(event: { at: string; digest?: string }): Position {
    const position = this.positions.get(event.at) ?? { waits: {} };
    position.digest ??= event.digest;
    this.positions.set(event.at, position);
    return position;
  }

  #advance(position: Position, event: Extract<Recorded, { at: string }>): void {
    switch (event.type) {
      case "reused":
        position.reused = event;
        this.reused.set(withoutAttempts(event.at), event.digest);
        break;
      case "tool.requested":
        position.requested = event;
        this.breaker.begin(event.at, event.digest);
        if (!position.reused) this.ledger.add({ tool_calls: 1 });
        if (position.reused?.isAct) this.acts.set(event.at, actOf(position));
        break;
      case "model.intent":
      case "tool.intent":
        position.intent = event;
        position.waits.uncertain = undefined;
        this.ledger.add(event.reserved);
        if (event.type === "tool.intent" && event.effect === "act") this.acts.set(event.at, actOf(position));
        break;
      case "tool.unsent":
        this.#refund(position);
        break;
      case "wait.opened": {
        const record = { opened: event };
        position.waits[event.wait.kind] = record;
        this.waits.push(record);
        this.openWaits.set(event.wait.id, record);
        if (event.wait.kind === "approval") this.ledger.add({ approvals: 1 });
        break;
      }
      case "model.result":
        this.#refund(position);
        this.ledger.add(event.spent);
        position.result = event;
        break;
      case "tool.result":
        this.breaker.end(event.at, position.digest ?? "", event.outcome);
        this.handles.observe(event, position.requested?.tool ?? "");
        if (event.outcome.status === "failed") this.acts.delete(event.at);
        if (event.dry) this.held.push({ ...actOf(position), ...event.dry });
        position.intent = undefined;
        position.result = event;
        break;
      case "fact":
        position.result = event;
        break;
    }
    this.provenance.observe(event, position.requested?.tool ?? "");
  }

  #receive(signal: events.Signal): void {
    this.signals.set(signal.id, signal);
    this.pendingSignals.set(signal.id, signal);
  }

  #close(event: Recorded<events.WaitClosed>): void {
    const record = this.openWaits.get(event.id) as WaitRecord;
    const { decision } = event;
    record.closed = event;
    this.openWaits.delete(event.id);
    if (decision.kind === "signalled") this.pendingSignals.delete(decision.signal);
    if (decision.kind === "not-applied") this.#refund(this.#position(record.opened));
    if (decision.kind === "approved" && decision.remember)
      this.#remembered.set(grantKey(record.opened.wait), event.by ? [event.by] : []);
  }

  #refund(position: Position): void {
    this.ledger.add(position.intent?.reserved ?? {}, -1);
    position.intent = undefined;
    if (position.requested) this.acts.delete(position.requested.at);
  }
}

function actOf({ requested }: Position): Act {
  const { at, tool, args } = requested as events.ToolRequested;
  return { at, tool, args };
}

function grantKey({ tool, destinations = [] }: Pick<Waiting, "tool" | "destinations">): string {
  return digestOf([tool, destinations.map(({ path, value }) => JSON.stringify([path, value])).sort()]);
}
