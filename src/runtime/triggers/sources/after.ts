/** The ends of runs. The place is a number in the home's chain, so it does not matter who drove a run, or when. */
import { hears, type Trigger } from "../../../config/triggers.ts";
import type { Arrival } from "../../../core/delivery.ts";
import { codeOf } from "../../../core/errors.ts";
import type { Recorded, RunEnded, RunStarted } from "../../../core/events.ts";
import { has, NO_LABELS } from "../../../core/labels.ts";
import { matchAny } from "../../../core/wildcard.ts";
import { frozenOf } from "../../frozen.ts";
import type { Home } from "../../home.ts";
import type { Project } from "../../project.ts";
import { rest } from "../../rest.ts";
import type { Watcher } from "../watch.ts";

const PAGE = 500;
const LOOK_EVERY_MS = 250;

export async function after(trigger: Trigger, _project: Project, home: Home): Promise<Watcher<number>> {
  const { status: wanted = ["succeeded"] } = trigger;
  const first = await home.store.deliveries.intake.homeSeq();
  // Events that give no delivery are passed over in memory, until there are a page of them.
  let [passed, isBehind] = [0, false];
  return {
    async look(place, room) {
      if (place === undefined) return { place: first, arrivals: [] };
      let seq = Math.max(place, passed);
      const events = await home.store.homeEvents(seq, PAGE);
      const arrivals = [] as Arrival[];
      for (const event of events) {
        if (arrivals.length >= room) break;
        const isWanted = event.type === "run.ended" && wanted.includes(event.status);
        const arrival = isWanted && (await arrivalOf(event.run, trigger, home));
        if (arrival) arrivals.push(arrival);
        seq = event.seq;
      }
      isBehind = events.length >= PAGE;
      if (arrivals.length === 0) passed = seq;
      return arrivals.length > 0 || seq - place >= PAGE ? { place: seq, arrivals } : undefined;
    },
    rest: (_place, signal) => rest(isBehind ? 0 : LOOK_EVERY_MS, signal),
  };
}

async function arrivalOf(id: string, trigger: Trigger, { store }: Home): Promise<Arrival | undefined> {
  const { name, principal, erased_at } = await store.runs.get(id);
  if (erased_at || !matchAny(trigger.after ?? [], name) || !hears(trigger, principal)) return undefined;
  const events = await store.runs
    .verifiedEvents(id)
    .catch((error: unknown) => (codeOf(error) === "not_found" ? undefined : Promise.reject(error)));
  if (!events) return undefined;
  const started = events[0] as RunStarted;
  // Another configuration's `digest` is another workflow, and the rest are not what their names stand for.
  const { origin, isDryRun, chore, compensation } = frozenOf(started);
  if (origin.config !== trigger.file || isDryRun || chore || compensation) return undefined;
  const { status, output, error } = events.findLast(({ type }) => type === "run.ended") as RunEnded;
  return {
    key: id,
    source: id,
    payload: { id, name, principal, status, output, error },
    sender: { principal, isSensitive: isPrivate(started) || events.some(bringsPrivateData) },
    lineage: started.trigger,
  };
}

/** These two go by all that the run could have read, which is coarser than its output's own labels and never weaker. */
function isPrivate(started: RunStarted): boolean {
  const { agents, workflows, past } = frozenOf(started);
  const declared = Object.values({ ...agents, ...workflows }).flatMap((entry) => [
    entry.sensitive,
    ...Object.entries(entry.inputs ?? {}).map(([name, schema]) => schema.sensitive || name === "attachments"),
  ]);
  const { sensitive = [], attachments = [], inputs } = started;
  const isGiven = sensitive.length + attachments.length > 0 || Object.hasOwn(inputs, "attachments");
  return isGiven || declared.some(Boolean) || has(past?.labels ?? NO_LABELS, "sensitive");
}

function bringsPrivateData(event: Recorded): boolean {
  if (event.type === "wait.closed") return event.decision.kind === "answered";
  if (event.type !== "tool.result") return event.type === "signal.received";
  return event.labels.includes("sensitive") || has(event.carries ?? NO_LABELS, "sensitive");
}
