/** How background work rests between its rounds. */

import { onAbort } from "../../core/abort.ts";
import type { Log } from "../daemon/log.ts";
import { rest } from "../rest.ts";

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 30_000;

/** A sleep that can be cut short. A ring while nobody sleeps is kept for the next. */
export class Alarm {
  #hasRung = false;
  #wake: (() => void) | undefined;

  ring(): void {
    this.#hasRung = true;
    this.#wake?.();
  }

  async sleep(ms: number, signal: AbortSignal): Promise<void> {
    if (!this.#hasRung) {
      const woken = new Promise<void>((wake) => {
        this.#wake = wake;
      });
      const timer = setTimeout(() => this.#wake?.(), ms);
      const stopListening = onAbort(signal, () => this.#wake?.());
      await woken;
      clearTimeout(timer);
      stopListening();
    }
    this.#hasRung = false;
  }
}

/** Does round after round until `signal` aborts. After one that fails, it waits a little longer each time. */
export async function persevere(
  log: Log,
  { name }: { name?: string },
  signal: AbortSignal,
  round: () => Promise<void>,
): Promise<void> {
  for (let failures = 0; !signal.aborted; ) {
    try {
      await round();
      failures = 0;
    } catch (error) {
      if (signal.aborted) return;
      log.error("trigger.stalled", error, { trigger: name });
      await rest(Math.min(FIRST_RETRY_MS * 2 ** failures++, LAST_RETRY_MS), signal);
    }
  }
}
