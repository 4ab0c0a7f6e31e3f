import type { RunEvent } from "../core/events.ts";
import { hasEnded } from "../core/run.ts";
import type { Runs, Standing } from "../store/runs.ts";
import type { Feed } from "./feed.ts";

export const POLL_MS = 50;
const POLL_AT_REST_MS = 500;

/** When there is nothing more to wait for. */
const UNTIL = {
  undriven: ({ driven }: Standing): boolean => !driven,
  waiting: ({ driven, due }: Standing): boolean => !driven && !due,
  end: ({ driven, status }: Standing): boolean => !driven && hasEnded(status),
};

export interface FollowOptions {
  /** The number of the last event that is not wanted. */
  after?: number;
  until?: keyof typeof UNTIL;
  signal?: AbortSignal;
}

/** The store is the source of a run's events. The feed adds a model's text, and says when to look again. */
export function follow(runs: Runs, feed: Feed, run: string, options: FollowOptions): AsyncIterableIterator<RunEvent> {
  const { after = 0, until = "undriven", signal } = options;
  const heard = feed.textSoFar(run);
  let notify: (() => void) | undefined;
  // Listening starts now and not at the first `next()`, so that no text is missed in between.
  const stop = feed.listen((event) => {
    heard.push(event);
    notify?.();
  }, run);
  signal?.addEventListener("abort", stop);

  async function* events(): AsyncGenerator<RunEvent> {
    try {
      for (let seq = after, isOver = false; !isOver && !signal?.aborted; ) {
        const standing = await runs.standing(run);
        isOver = UNTIL[until](standing);
        for (const event of standing.seq > seq ? await runs.events(run, seq) : []) {
          if (event.type === "model.result") yield* takeText(heard, (at) => at === event.at);
          seq = event.seq;
          yield { ...event, run };
        }
        // Text belongs after its intent, which is on disk before the first of it is written.
        if (!heard.some((event) => event.type !== "text" && event.seq > seq)) yield* takeText(heard, () => true);
        heard.splice(0, heard.length, ...heard.filter((event) => event.type === "text" || event.seq > seq));
        if (isOver || heard.length > 0) continue;
        await new Promise<void>((resolve) => {
          notify = resolve;
          setTimeout(resolve, standing.driven || standing.due ? POLL_MS : POLL_AT_REST_MS);
        });
      }
    } finally {
      stop();
    }
  }
  return events();
}

function takeText(heard: RunEvent[], isWanted: (at: string) => boolean): RunEvent[] {
  const taken = heard.filter((event) => event.type === "text" && isWanted(event.at));
  heard.splice(0, heard.length, ...heard.filter((event) => !taken.includes(event)));
  return taken;
}
