import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Recorded } from "../core/events.ts";
import type { Daemon } from "../runtime/daemon/daemon.ts";
import { DEFAULT_TAG, type Depth } from "../store/routing.ts";

const SECONDS = [0.005, 0.025, 0.1, 0.25, 1, 5, 30, 120];

/** No label holds anything that a model or a client chose, so their number is bounded and they give nothing away. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #requests: Histogram<"route" | "status">;
  readonly #counters: Record<keyof typeof COUNTERS, Counter>;

  constructor(daemon: Daemon) {
    const registers = [this.#registry];
    collectDefaultMetrics({ register: this.#registry });
    this.#requests = new Histogram({
      name: "cordon_http_request_duration_seconds",
      help: "Time until a reply began.",
      labelNames: ["route", "status"],
      buckets: SECONDS,
      registers,
    });
    const counters = Object.entries(COUNTERS).map(([name, [help, ...labelNames]]) => [
      name,
      new Counter({ name: `cordon_${name}_total`, help, labelNames, registers }),
    ]);
    this.#counters = Object.fromEntries(counters);
    const gauge = (name: string, help: string, collect: (gauge: Gauge) => unknown, ...labelNames: string[]): Gauge =>
      new Gauge({
        name: `cordon_${name}`,
        help,
        labelNames,
        registers,
        async collect() {
          this.reset();
          await collect(this);
        },
      });
    gauge("runs_running", "Runs that this server is driving.", (it) => it.set(daemon.load.running));
    gauge("runs_queued", "Runs that wait for their turn.", (it) => it.set(daemon.load.queued));
    const countWaits = async (it: Gauge): Promise<void> => {
      for (const { kind, count } of await daemon.home.store.waits.count()) it.set({ kind }, count);
    };
    gauge("waits_open", "What the home's runs wait for.", countWaits, "kind");
    const ofQueues = (measure: (depth: Depth) => number) => async (it: Gauge) => {
      // An autoscaler needs a figure for each tag, though it is 0.
      for (const tag of [DEFAULT_TAG, ...Object.keys(daemon.project.config.workers)]) it.set({ tag }, 0);
      for (const depth of await daemon.home.store.queues.depths()) it.set({ tag: depth.tag }, measure(depth));
    };
    gauge(
      "queue_depth",
      "The home's runs that are due and have no driver.",
      ofQueues(({ runs }) => runs),
      "tag",
    );
    gauge(
      "queue_age_seconds",
      "How long the first of them has waited.",
      ofQueues(({ oldest_ms }) => oldest_ms / 1000),
      "tag",
    );
    daemon.home.feed.observe((_run, event) => this.#count(event));
  }

  answered(route: string, status: number, ms: number): void {
    this.#requests.observe({ route, status }, ms / 1000);
  }

  async response(): Promise<Response> {
    return new Response(await this.#registry.metrics(), { headers: { "content-type": this.#registry.contentType } });
  }

  #count(event: Recorded): void {
    const counters = this.#counters;
    if (event.type === "run.started") counters.runs_started.inc({ name: event.name });
    else if (event.type === "run.ended")
      counters.runs_ended.inc({ status: event.status, code: event.error?.code ?? "" });
    else if (event.type === "tool.result") counters.tool_calls.inc({ status: event.outcome.status });
    else if (event.type === "wait.opened") counters.waits_opened.inc({ kind: event.wait.kind });
    else if (event.type === "wait.closed") counters.decisions.inc({ decision: event.decision.kind });
    else if (event.type === "model.result") {
      counters.model_calls.inc({ status: "failure" in event.outcome ? "failed" : "ok" });
      counters.tokens.inc(event.spent.tokens ?? 0);
      counters.cost_usd.inc(event.spent.cost_usd ?? 0);
    }
  }
}

/** The help of each, and then its labels. */
const COUNTERS = {
  runs_started: ["Runs started.", "name"],
  runs_ended: ["Runs ended.", "status", "code"],
  model_calls: ["Model calls.", "status"],
  tool_calls: ["Tool calls, by how they came out.", "status"],
  waits_opened: ["Approvals, questions and other waits.", "kind"],
  decisions: ["How waits ended.", "decision"],
  tokens: ["Tokens in and out."],
  cost_usd: ["US dollars spent on models."],
} as const;
