/** `cron`, `every` and `at`. The place is the last time that has been dealt with, or when a server first saw the trigger. */
import type { Trigger } from "../../../config/triggers.ts";
import { rest } from "../../rest.ts";
import type { Found, Watcher } from "../watch.ts";

/** Times are in milliseconds since 1970. */
export interface Schedule {
  next(after: number): number | undefined;
  /** The last few of the times that come after one and no later than the other, latest first. */
  latest(most: number, after: number, until: number): number[];
}

const MAX_MADE_UP = 100;
/** A time counts as missed if this process had not begun by then, or comes to it this late. */
const LATE_MS = 60_000;
/** A timer does not notice that the clock has been set, or that the machine has slept. */
const LONGEST_REST_MS = 10_000;

export async function scheduleOf({ cron, timezone = "UTC", every, at = "" }: Trigger): Promise<Schedule> {
  if (cron) return (await import("./cron.ts")).cronSchedule(cron, timezone);
  return every ? interval(every) : once(Date.parse(at));
}

export async function clock(trigger: Trigger): Promise<Watcher<number>> {
  const schedule = await scheduleOf(trigger);
  const { missed = "latest" } = trigger;
  return {
    async look(place, room): Promise<Found<number> | undefined> {
      const now = Date.now();
      if (place === undefined) return { place: now, arrivals: [] };
      const due = schedule.latest(missed === "all" ? MAX_MADE_UP : 1, place, now);
      const times = due.reverse().slice(0, room);
      if (times.length === 0) return undefined;
      const earliest = missed === "skip" ? Math.max(performance.timeOrigin, now - LATE_MS) : 0;
      const kept = times.filter((time) => time >= earliest).map((time) => new Date(time).toISOString());
      return { place: times.at(-1) as number, arrivals: kept.map((time) => ({ key: time, payload: { time } })) };
    },
    rest(place = Date.now(), signal) {
      return rest(Math.min((schedule.next(place) ?? Infinity) - Date.now(), LONGEST_REST_MS), signal);
    },
  };
}

/** It is counted from its last time and not from when that was dealt with, so it does not drift. */
function interval(every: number): Schedule {
  return {
    next: (after) => after + every,
    latest(most, after, until) {
      const count = Math.max(0, Math.floor((until - after) / every));
      return Array.from({ length: Math.min(most, count) }, (_, i) => after + (count - i) * every);
    },
  };
}

function once(time: number): Schedule {
  return {
    next: (after) => (time > after ? time : undefined),
    latest: (_most, after, until) => (time > after && time <= until ? [time] : []),
  };
}
