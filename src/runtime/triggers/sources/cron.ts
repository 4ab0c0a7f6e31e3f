import { Cron } from "croner";
import type { Schedule } from "./clock.ts";

/** With no function to call, a `Cron` sets no timer and only works out times. */
export function cronSchedule(pattern: string, timezone: string): Schedule {
  const cron = new Cron(pattern, { timezone });
  const next = (after: number): number | undefined => cron.nextRun(new Date(after))?.getTime();
  return {
    next,
    latest(most, after, until) {
      if ((next(after) ?? Infinity) > until) return [];
      // This leaves out a time that is exactly the one given.
      const times = cron.previousRuns(most, new Date(until + 1)).map((date) => date.getTime());
      return times.filter((time) => time > after && time <= until);
    },
  };
}
