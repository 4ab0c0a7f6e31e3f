import type { RunStarted } from "../../core/events.ts";
import { canonical } from "../../core/json.ts";
import { enclosing, isInsideCall } from "../../core/position.ts";
import { shorten } from "../../core/printable.ts";
import { earlierOf } from "../conversations.ts";
import type { Ending } from "../ending.ts";
import type { Home } from "../home.ts";
import { type Rehearsed, rehearse } from "./rehearse.ts";

export interface Replay {
  id: string;
  /** Whether the run's code, given the recorded results, makes the recorded calls and comes to the recorded end. */
  confirmed: boolean;
  /** How many recorded results it was given. */
  results: number;
  /** Where it went another way. */
  difference: string | null;
}

export async function replay(home: Home, id: string): Promise<Replay> {
  const events = await home.store.runs.verifiedEvents(id);
  const rehearsed = await rehearse(id, events, home.redactor, await earlierOf(home, events[0] as RunStarted));
  const { positions } = rehearsed.history;
  // A child or a script gives its recorded result like any other tool, so the calls inside it are not made again.
  const isInCall = (at: string): boolean =>
    enclosing(at).some((outer) => positions.get(outer)?.requested && isInsideCall(at, outer));
  const recorded = [...positions].filter(([at, { result, requested }]) => (result || requested) && !isInCall(at));
  const missed = recorded.find(([at]) => !rehearsed.reached.has(at));
  const difference = endingDiffers(rehearsed) ?? (missed ? `The replay never made the call at ${missed[0]}.` : null);
  const results = recorded.filter(([at, { result }]) => result && rehearsed.reached.has(at)).length;
  return { id, confirmed: difference === null, results, difference };
}

function endingDiffers({ history: { ended }, ending }: Rehearsed): string | undefined {
  if (ending?.error?.code === "diverged" && ended?.error?.code !== "diverged") return ending.error.message;
  // A cancel or a limit comes from outside the code, which can be held only to what it did until then.
  if (!ended || ended.status === "cancelled" || ended.error?.code === "limit") return undefined;
  if (ending && show(ending) === show(ended)) return undefined;
  const instead = ending ? shorten(show(ending), 500) : "came to a call that has no result";
  return `The run ${shorten(show(ended), 500)}, but the replay ${instead}.`;
}

function show({ status, output, error }: Ending): string {
  return `${status} with ${canonical(error ?? output)}`;
}
