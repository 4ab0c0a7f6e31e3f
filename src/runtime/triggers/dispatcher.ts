/** Turns one trigger's deliveries into runs: in the order in which they came, and one run for each at most. */
import type { Trigger } from "../../config/triggers.ts";
import { unlessAborted } from "../../core/abort.ts";
import type { Caller } from "../../core/caller.ts";
import { codeOf, messageOf } from "../../core/errors.ts";
import { shorten } from "../../core/printable.ts";
import type { Deliveries, Waiting } from "../../store/triggers/deliveries.ts";
import { triggerBudgets } from "../budgets.ts";
import type { Daemon } from "../daemon/daemon.ts";
import { Alarm, persevere } from "./pacing.ts";
import { type Request, Requests } from "./request.ts";

/** What other processes deliver, and the ends of the runs that they drive, are found within this time. */
const LOOK_EVERY_MS = 500;

export class Dispatcher {
  readonly #daemon: Daemon;
  readonly #trigger: Trigger;
  readonly #deliveries: Deliveries;
  readonly #requests: Requests;
  /** The number of the last delivery that was put to the filter ahead of its turn. */
  #sifted = 0;

  constructor(daemon: Daemon, trigger: Trigger) {
    this.#daemon = daemon;
    this.#trigger = trigger;
    this.#deliveries = daemon.home.store.deliveries;
    this.#requests = new Requests(trigger);
  }

  async work(signal: AbortSignal): Promise<void> {
    const { home, log } = this.#daemon;
    const trigger = this.#trigger;
    const alarm = new Alarm();
    const stops = [
      this.#deliveries.intake.listen(() => alarm.ring()),
      home.feed.observe((_run, { type }) => type === "run.ended" && trigger.overlap !== "allow" && alarm.ring()),
    ];
    await persevere(log, trigger, signal, async () => {
      const first = await this.#deliveries.next(trigger);
      if (first && (await this.#dispatch(first, signal))) return;
      if (first && trigger.filter) await this.#sift(signal);
      await alarm.sleep(LOOK_EVERY_MS, signal);
    });
    for (const stop of stops) stop();
  }

  /** Resolves to false if it has to wait. */
  async #dispatch(delivery: Waiting, signal: AbortSignal): Promise<boolean> {
    const daemon = this.#daemon;
    const trigger = this.#trigger;
    const { id } = delivery;
    const request = await this.#requestOf(delivery);
    if (!request) return true;
    // Half of the queue is left for people.
    if (daemon.load.queued >= Math.max(1, daemon.project.config.server.queue / 2)) return false;
    if (await daemon.home.store.isStopped()) return false;

    const admission = await this.#deliveries.admit(trigger, id, request.principal);
    if (admission.verdict === "settled") return true;
    if (admission.verdict === "wait") {
      const replaced = trigger.overlap === "replace" ? admission.runs : [];
      await unlessAborted(signal, Promise.all(replaced.map((run) => daemon.home.cancel(run, request.principal))));
      return replaced.length > 0;
    }

    const { principal, idempotencyKey } = admission;
    const { prompt, inputs, untrusted, sensitive, vouched } = request;
    const { root = id, hops = 0 } = delivery.content?.lineage ?? {};
    const caller: Caller = { principal, role: "user", run: [trigger.run], via: `trigger ${trigger.name} (${id})` };
    const options = { prompt, inputs, untrusted, idempotencyKey, onAsk: trigger.on_ask };
    const occasion = { sensitive, vouched, trigger: { name: trigger.name, root, hops: hops + 1 } };
    try {
      await daemon.start(caller, trigger.run, options, { ...occasion, budgets: triggerBudgets(trigger) });
      await this.#deliveries.settle(trigger, id, "started");
    } catch (error) {
      if (codeOf(error) === "busy" || codeOf(error) === "stopped") return false;
      // Anything else, such as a secret that cannot be read, is no fault of this delivery's, so it is tried again.
      if (codeOf(error) !== "usage" && codeOf(error) !== "conflict") throw error;
      await this.#fail(delivery, error);
    }
    return true;
  }

  /** While the first has to wait, those behind it that will start nothing must not fill the backlog. */
  async #sift(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const next = await this.#deliveries.next(this.#trigger, this.#sifted);
      if (!next) return;
      await this.#requestOf(next);
      this.#sifted = next.number;
    }
  }

  /** Nothing, for a delivery that this has settled. */
  async #requestOf(delivery: Waiting): Promise<Request | undefined> {
    let request: Request | undefined;
    try {
      request = this.#requests.of(delivery.content, this.#daemon.home.redactor);
    } catch (error) {
      await this.#fail(delivery, error);
      return undefined;
    }
    if (!request) await this.#deliveries.settle(this.#trigger, delivery.id, "filtered");
    return request;
  }

  /** The reason may quote the payload, so it is kept with that and not logged. */
  async #fail(delivery: Waiting, error: unknown): Promise<void> {
    const { home, log } = this.#daemon;
    const { name } = this.#trigger;
    await this.#deliveries.fail(this.#trigger, delivery, shorten(home.redactor.text(messageOf(error)), 1000));
    log.error("delivery.failed", `\`cordon trigger list ${name}\` says why.`, { trigger: name, delivery: delivery.id });
  }
}
