import type { ServerConfig } from "../config/server.ts";
import { HttpError } from "./problem.ts";
import { Tally } from "./tally.ts";

/** Bounds what one principal, or one address that has not said who it is, can ask of the server. */
export class Throttle {
  readonly #requests = new Tally(60_000);
  readonly #open = new Map<string, number>();

  /** Throws, or returns what to call when the request is over. */
  enter(who: string, { requests_per_minute, connections }: ServerConfig): () => void {
    if (this.#requests.add(who) > requests_per_minute) {
      const headers = { "retry-after": String(this.#requests.secondsLeft) };
      throw new HttpError(429, "busy", `You may make ${requests_per_minute} requests a minute.`, headers);
    }
    const open = this.#open.get(who) ?? 0;
    if (open >= connections) throw new HttpError(429, "busy", `You may have ${connections} requests open at once.`);
    this.#open.set(who, open + 1);
    return () => {
      const left = (this.#open.get(who) ?? 1) - 1;
      if (left > 0) this.#open.set(who, left);
      else this.#open.delete(who);
    };
  }
}
