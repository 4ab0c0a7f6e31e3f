import { useEffect, useRef, useState } from "react";
import { hasEnded, type Run } from "../../src/core/run.ts";
import { api, isPassing, LIVE_MS, refresh } from "../api.ts";
import { type Row, Story } from "./story.ts";

/** Events come faster than they can be drawn. */
const BATCH_MS = 40;

export interface Told {
  rows?: readonly Row[];
  error?: Error;
}

/** Follows a run to its end. While it waits, no connection is held. */
export function useStory({ id, status, erased_at }: Run): Told {
  const [told, setTold] = useState<Told>({});
  const wasOver = useRef(hasEnded(status));
  useEffect(() => {
    const story = new Story();
    const over = new AbortController();
    let timer: number | undefined;
    const show = (): void => {
      timer = undefined;
      setTold({ rows: [...story.rows] });
    };
    const listen = async (): Promise<void> => {
      story.forgetDrafts();
      for await (const event of api.events(id, { after: story.seq, signal: over.signal })) {
        story.add(event);
        timer ??= window.setTimeout(show, BATCH_MS);
      }
    };
    const follow = async (): Promise<void> => {
      while (!story.hasEnded && !over.signal.aborted) {
        const before = story.seq;
        await listen().catch((error: unknown) => (isPassing(error) ? undefined : Promise.reject(error)));
        if (story.seq > before && !wasOver.current) refresh();
        await new Promise((resolve) => setTimeout(resolve, LIVE_MS / 2));
      }
    };
    if (erased_at) setTold({ rows: [] });
    else follow().catch((error: Error) => setTold({ error }));
    return () => {
      over.abort();
      clearTimeout(timer);
    };
  }, [id, erased_at]);
  return told;
}
