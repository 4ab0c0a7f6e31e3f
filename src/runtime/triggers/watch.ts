/** Sources that look for their deliveries, and keep their place in the store. */
import type { Trigger } from "../../config/triggers.ts";
import type { Arrival } from "../../core/delivery.ts";
import { digestOf, isObject, type Json } from "../../core/json.ts";
import type { Cursor } from "../../store/triggers/intake.ts";
import type { Daemon } from "../daemon/daemon.ts";
import type { Home } from "../home.ts";
import type { Project } from "../project.ts";
import { rest } from "../rest.ts";
import { persevere } from "./pacing.ts";

/** Throws if the trigger cannot work, and starts nothing. One whose deliveries are sent to it has no watcher. */
export type Source = (trigger: Trigger, project: Project, home: Home) => Promise<Watcher | undefined>;

export interface Watcher<Place extends Json = Json> {
  /** What has happened since `place`, if anything, in `room` deliveries at most. The first time, there is no place. */
  look(place: Place | undefined, room: number, signal: AbortSignal): Promise<Found<Place> | undefined>;
  /** Resolves when it is worth looking again. */
  rest(place: Place | undefined, signal: AbortSignal): Promise<void>;
  close?(): Promise<void>;
}

export interface Found<Place> {
  place: Place;
  arrivals: Arrival[];
}

const WHILE_FULL_MS = 500;

export async function keepWatch(
  daemon: Daemon,
  trigger: Trigger,
  watcher: Watcher,
  signal: AbortSignal,
): Promise<void> {
  const { intake } = daemon.home.store.deliveries;
  let cursor: Cursor | undefined;
  await persevere(daemon.log, trigger, signal, async () => {
    const room = await intake.room(trigger);
    if (room <= 0) return rest(WHILE_FULL_MS, signal);
    cursor ??= await intake.cursor(trigger);
    const found = await watcher.look(placeIn(cursor, trigger), room, signal);
    if (found) {
      const { version } = cursor;
      const value = { subject: subjectOf(trigger), place: found.place };
      cursor = undefined;
      if (!(await intake.advance(trigger, version, value, found.arrivals))) return;
      cursor = { version: version + 1, value };
    }
    await watcher.rest(placeIn(cursor, trigger), signal);
  });
  await watcher.close?.();
}

/** A trigger that has been pointed at something else starts afresh. */
export function placeIn({ value }: Cursor, trigger: Trigger): Json | undefined {
  return isObject(value) && value.subject === subjectOf(trigger) ? value.place : undefined;
}

function subjectOf(trigger: Trigger): string {
  const { kind, timezone, match, server } = trigger;
  return digestOf([kind, trigger[kind], timezone, match, server]);
}
