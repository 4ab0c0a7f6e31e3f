/** What an operator does with triggers. None of it needs a server: what is fired waits for one. */
import { hearsRuns, isClock, type Trigger, type TriggerKind } from "../../config/triggers.ts";
import type { Delivery } from "../../core/delivery.ts";
import { CordonError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Json } from "../../core/json.ts";
import { quoted } from "../../core/printable.ts";
import { didYouMean } from "../../core/suggest.ts";
import type { Home } from "../home.ts";
import type { Project } from "../project.ts";
import { rest } from "../rest.ts";
import { scheduleOf } from "./sources/clock.ts";
import { placeIn } from "./watch.ts";

export interface TriggerStanding {
  name: string;
  kind: TriggerKind;
  run: string;
  waiting: number;
  failed: number;
  /** An ISO 8601 time, for a clock that a server has seen. */
  next_at?: string;
  last?: Delivery;
}

export function triggerNamed({ config: { triggers } }: Project, name: string): Trigger {
  if (Object.hasOwn(triggers, name)) return triggers[name] as Trigger;
  throw new CordonError("not_found", `There is no trigger ${quoted(name)}.${didYouMean(name, Object.keys(triggers))}`);
}

export async function standingOf({ store: { deliveries } }: Home, trigger: Trigger): Promise<TriggerStanding> {
  const { name, kind, run } = trigger;
  const place = isClock(trigger) ? placeIn(await deliveries.intake.cursor(trigger), trigger) : undefined;
  const next = typeof place === "number" ? (await scheduleOf(trigger)).next(place) : undefined;
  const [last] = await deliveries.list(trigger, 1);
  const counts = await deliveries.count(trigger);
  return { name, kind, run, ...counts, next_at: next ? new Date(next).toISOString() : undefined, last };
}

/** The delivery goes the way of any other: through the filter, the overlap rule and the budget, with the same labels. */
export async function fire(
  { store }: Home,
  trigger: Trigger,
  by: string,
  { payload, event, key = newId("key") }: { payload?: Json; event?: string; key?: string },
): Promise<string> {
  const { name, principal = by, webhook } = trigger;
  if (isClock(trigger) && payload !== undefined) {
    throw new CordonError("usage", `The payload of ${name} is the time, so it takes no other.`);
  }
  if (event !== undefined && webhook !== "github") throw new CordonError("usage", "Only GitHub's hooks have an event.");
  const [receipt] = await store.deliveries.intake.add(
    [trigger],
    {
      key: JSON.stringify(["fired", by, key]),
      payload: isClock(trigger) ? { time: new Date().toISOString() } : (payload ?? {}),
      event,
      sender: hearsRuns(trigger) ? { principal, isSensitive: true, isByHand: true } : undefined,
    },
    (delivery) => ({ type: "trigger.fired", name, delivery, by }),
  );
  return receipt?.id as string;
}

/** Resolves when the delivery no longer waits, or after this long. */
export async function outcomeOf({ store }: Home, id: string, ms: number, gone?: AbortSignal): Promise<Delivery> {
  const [until, signal] = [Date.now() + ms, gone ?? new AbortController().signal];
  for (; ; await rest(50, signal)) {
    const delivery = await store.deliveries.get(id);
    if (delivery.state !== "waiting" || Date.now() >= until || signal.aborted) return delivery;
  }
}
