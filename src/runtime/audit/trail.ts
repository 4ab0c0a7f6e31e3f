/** From events to audit records, each of which says by itself who did what for whom. */
import type { Delegation, Event, Recorded, RunStarted, ToolRequested, WaitOpened } from "../../core/events.ts";
import type { HomeLink } from "../../store/audit.ts";
import { HOME_CHAIN } from "../../store/chain.ts";
import { frozenOf } from "../frozen.ts";

/** A record of the home's chain has the fields of its event too. */
export interface AuditRecord extends Facts {
  /** `home`, or the id of a run. With `seq`, it tells a record from every other. */
  chain: string;
  seq: number;
  /** An ISO 8601 time. */
  time: string;
  type: string;
  /** The whole event, where that was asked for. */
  content?: object;
}

interface Facts {
  run?: string;
  principal?: string;
  at?: string;
  /** The agents and workflows, from the run's own down to the caller, and then the tool. */
  path?: readonly string[];
  tool?: string;
  model?: string;
  effect?: string;
  credentials?: string[];
  policy?: string;
  approvers?: string[];
  by?: string;
  decision?: string;
  status?: string;
  /** It is a copy from the run that this one retries. Nothing was sent. */
  reused?: true;
  [more: string]: unknown;
}

/** In place of a name that only a model has given. */
export const UNOFFERED = "(not offered)";

export function homeRecord(event: HomeLink["event"], withContent: boolean): AuditRecord {
  const { seq, time, ...rest } = event;
  // The names of the files that a run changed are its content, and a record's `path` is one of delegation.
  const { paths, path: file, ...facts } = rest as { type: string; paths?: string[]; path?: string };
  // A record's `run` is always the id of one.
  const grant = event.type === "token.created" && { run: undefined, may_start: event.run };
  const place = { chain: HOME_CHAIN, seq, time: new Date(time).toISOString() };
  return { ...place, ...facts, file, ...grant, ...(withContent && { paths }) };
}

/** One for each of a run's events, which must begin with its first. Fields are let in by name, so no content slips in. */
export function runRecords(run: string, events: readonly Recorded[], withContent: boolean): AuditRecord[] {
  const trail = new Trail(events[0] as RunStarted);
  return events.map(({ seq, time, ...event }) => ({
    chain: run,
    seq,
    time: new Date(time).toISOString(),
    type: event.type,
    run,
    principal: trail.started.principal,
    ...trail.factsOf(event),
    ...(withContent && { content: event.type === "run.started" ? { ...event, frozen: undefined } : event }),
  }));
}

class Trail {
  readonly started: RunStarted;
  /** By position: who made the call there, and to what. */
  readonly #calls = new Map<string, Facts>();
  readonly #waits = new Map<string, Facts>();

  constructor(started: RunStarted) {
    this.started = started;
  }

  factsOf(event: Event): Facts {
    const call = "at" in event ? { at: event.at, ...this.#calls.get(event.at) } : {};
    switch (event.type) {
      case "run.started": {
        const { name, via, follows, conversation } = event;
        const { credentials, isDryRun } = frozenOf(event);
        return { name, via, follows, conversation, path: [name], credentials, dry_run: isDryRun || undefined };
      }
      case "run.ended":
        return { status: event.status, code: event.error?.code, by: event.by };
      case "reused":
        this.#calls.set(event.at, { reused: true });
        return { at: event.at, reused: true };
      case "model.intent": {
        const { at, model, path = [], credentials } = event;
        // A coder's and an embedding's are made by a tool.
        const within = this.#calls.get(at.replace(/\/model \d+$/, ""));
        this.#calls.set(at, { path: within?.path ?? this.#rooted(path), model });
        return { at, ...this.#calls.get(at), credentials };
      }
      case "model.result": {
        const { tokens, cost_usd } = event.spent;
        return { ...call, status: "failure" in event.outcome ? "failed" : "ok", tokens, cost_usd };
      }
      case "tool.requested":
        return { at: event.at, ...this.#requested(event), steered: event.steered };
      case "tool.intent": {
        const { effect, policy, approvers, credentials } = event;
        return { ...call, effect, policy, approvers, credentials };
      }
      case "tool.result":
        return { ...call, status: event.outcome.status, policy: event.policy, labels: event.labels };
      case "wait.opened":
        return this.#opened(event, call);
      case "wait.closed": {
        const { id, decision, by } = event;
        const approval = decision.kind === "approved" && {
          approvers: decision.voters ?? (by ? [by] : []),
          remember: decision.remember || undefined,
        };
        return { ...this.#waits.get(id), decision: decision.kind, by, ...approval };
      }
      case "signal.received":
        return { by: event.by };
      default:
        return call;
    }
  }

  /** An `undo` is run apart from the workflows that led to its step, so its path begins at its own. */
  #rooted(path: Delegation): Delegation {
    return path[0] === this.started.name ? path : [this.started.name, ...path];
  }

  #requested({ at, caller, path = [caller], tool: given, unoffered }: ToolRequested): Facts {
    const tool = unoffered ? UNOFFERED : given;
    const facts = { path: [...this.#rooted(path), tool], tool, reused: this.#calls.get(at)?.reused };
    this.#calls.set(at, facts);
    return facts;
  }

  #opened({ wait: { id, kind, policy } }: WaitOpened, call: Facts): Facts {
    const facts = { ...call, id, kind, policy };
    this.#waits.set(id, facts);
    return facts;
  }
}
