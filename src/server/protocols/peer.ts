import { setTimeout as sleep } from "node:timers/promises";
import type { AgentConfig } from "../../config/schema.ts";
import type { WorkflowConfig } from "../../config/workflows.ts";
import { attempt, CordonError } from "../../core/errors.ts";
import { canonical, isObject, type JsonObject, toJson } from "../../core/json.ts";
import { hasEnded, type Run, type Waiting } from "../../core/run.ts";
import { requireSmall } from "../../runtime/answers.ts";
import { mayDecide, mayStart, shownRun } from "../../runtime/daemon/access.ts";
import type { RunOptions } from "../../runtime/request.ts";
import type { RunFilter } from "../../store/runs.ts";
import { inSight, runFor } from "../admit.ts";
import { HttpError } from "../problem.ts";
import type { Served } from "../route.ts";
import { watched } from "../routes/runs.ts";

export type Entry = AgentConfig | WorkflowConfig;
type Request = Pick<RunOptions, "prompt" | "inputs" | "attachments" | "conversation" | "idempotencyKey">;
type Filter = Omit<RunFilter, "principal" | "names">;

const BEAT_MS = 1000;
const POLL_AT_REST_MS = 250;

/**
 * Whoever speaks MCP or A2A, and all that they can do. A model is likely to be at the other end, so whatever the role
 * of its credential, it has the role `agent`: all that it sends is untrusted, it sees only its principal's runs of
 * what it may start, and it approves nothing.
 */
export class Peer {
  readonly context: Served;

  constructor(context: Served) {
    this.context = { ...context, caller: { ...context.caller, role: "agent" } };
  }

  /** One JSON-RPC message. A batch would get round the limit on requests. */
  message(): JsonObject {
    const value = attempt(() => JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(this.context.body)));
    if (isObject(value)) return value;
    throw new CordonError("usage", "The body must be one JSON-RPC message, in UTF-8.");
  }

  /** The agents and workflows that it may start. */
  catalog(): Map<string, Entry> {
    const { caller, daemon } = this.context;
    const names = [...daemon.project.toolPatterns.keys()].filter((name) => mayStart(caller, name));
    return new Map(names.map((name) => [name, daemon.project.entry(name)]));
  }

  entry(name: string): Entry {
    const { caller, daemon } = this.context;
    daemon.requireStartable(caller, name);
    return daemon.project.entry(name);
  }

  start(name: string, request: Request): Promise<string> {
    return this.context.daemon.start(this.context.caller, name, request);
  }

  async get(id: string): Promise<Run> {
    return watched(this.context, await runFor(this.context, id, true), 0);
  }

  async list(filter: Filter): Promise<Run[]> {
    const { caller, home } = this.context;
    const before = filter.before && (await this.get(filter.before)).id;
    const runs = await home.store.runs.list({ ...filter, before, ...(await inSight(this.context)) });
    return runs.map((run) => shownRun(caller, run));
  }

  async count(filter: Filter): Promise<number> {
    return this.context.home.store.runs.count({ ...filter, ...(await inSight(this.context)) });
  }

  async cancel(id: string): Promise<Run> {
    const { caller, home } = this.context;
    return shownRun(caller, await home.cancel(await runFor(this.context, id, false), caller.principal));
  }

  /** Those that it may answer. */
  questions(run: Run): Waiting[] {
    return run.waiting.filter((wait) => mayDecide(this.context.caller, wait, run));
  }

  /** Answers the question with this id, or else the run's first. */
  async answer(run: Run, question: string | undefined, answer: unknown): Promise<void> {
    const asked = this.questions(run).find(({ id }) => id === (question ?? id));
    if (!asked) throw new CordonError("conflict", `${run.id} has no such question open. ${this.describe(run)}`);
    requireSmall("An answer", answer);
    await this.context.daemon.decide(this.context.caller, asked.id, { kind: "answered", value: toJson(answer) });
  }

  /** The run as it is now, as soon as it rests, and every second besides, until it ends or the time is up. */
  async *follow(id: string, seconds = Infinity): AsyncGenerator<Run> {
    const { signal } = this.context;
    const deadline = Date.now() + seconds * 1000;
    const left = (): number => Math.max(0, deadline - Date.now());
    let run = await this.get(id);
    yield run;
    for (let [looked, told] = [0, Date.now()]; !hasEnded(run.status) && left() > 0 && !signal.aborted; ) {
      // A run that is at rest is given back at once.
      const pause = Math.min(left(), looked + POLL_AT_REST_MS - Date.now());
      if (pause > 0) await sleep(pause);
      looked = Date.now();
      const before = run;
      run = await watched(this.context, run.id, Math.min(left(), BEAT_MS) / 1000);
      if (run.status === "waiting" && canonical(run) === canonical(before) && Date.now() - told < BEAT_MS) continue;
      told = Date.now();
      yield run;
    }
  }

  /** How a run stands, in words. */
  describe({ status, error, waiting, usage, erased_at }: Run): string {
    if (erased_at) return "The run has ended and been erased.";
    if (status === "failed") return `The run failed: ${error?.message}`;
    if (hasEnded(status)) return status === "succeeded" ? "The run succeeded." : "The run was cancelled.";
    if (status === "running") return `Working. Model calls: ${usage.turns}. Tool calls: ${usage.tool_calls}.`;
    return waiting.map(({ reason, id }) => `${reason} (${id})`).join("\n");
  }

  /** It closed the connection itself. The server's closing, and a revoked credential, abort the signal too. */
  hasLeft(): boolean {
    const { reason } = this.context.signal;
    return reason instanceof HttpError && reason.status === 499;
  }
}
