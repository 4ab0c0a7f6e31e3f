import type { Caller } from "../core/caller.ts";
import { shorten } from "../core/printable.ts";
import type { Daemon } from "../runtime/daemon/daemon.ts";
import { Tally } from "./tally.ts";

const MINUTE_MS = 60_000;
/** For each principal, and for all who have none. A stranger must not be able to fill the disk. */
const REFUSALS_A_MINUTE = 60;

/** Puts who came in, and who was turned away, in the home's chain. */
export class Register {
  readonly #daemon: Daemon;
  readonly #visits = new Tally(60 * MINUTE_MS);
  readonly #refusals = new Tally(MINUTE_MS);
  readonly #unrecorded = new Map<string | undefined, number>();
  #timer: NodeJS.Timeout | undefined;

  constructor(daemon: Daemon) {
    this.#daemon = daemon;
  }

  /** Every request shows a credential, so what is recorded is its first use in an hour from an address. */
  async cameIn({ principal, role, via }: Caller, address: string): Promise<void> {
    const key = JSON.stringify([principal, role, via, address]);
    if (this.#visits.add(key) > 1) return;
    await this.#daemon.home.store.record({ type: "access.signed-in", principal, role, via, address }).catch((error) => {
      this.#visits.forget(key);
      throw error;
    });
  }

  async turnedAway(caller: Caller | undefined, address: string, route: string, why: string): Promise<void> {
    const { principal, via } = caller ?? {};
    const { store, redactor } = this.#daemon.home;
    if (this.#refusals.add(principal ?? "") <= REFUSALS_A_MINUTE) {
      const reason = shorten(redactor.text(why), 300);
      return store.record({ type: "access.refused", principal, via, address, route, reason });
    }
    this.#unrecorded.set(principal, (this.#unrecorded.get(principal) ?? 0) + 1);
    this.#timer ??= setTimeout(() => void this.flush(), MINUTE_MS).unref();
  }

  async flush(): Promise<void> {
    const { home, log } = this.#daemon;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const written = [...this.#unrecorded].map(([principal, count]) =>
      home.store.record({ type: "access.flooded", principal, count }),
    );
    this.#unrecorded.clear();
    await Promise.all(written).catch((error: unknown) => log.error("audit.failed", error));
  }
}
