import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import type { ScriptLimits } from "../../config/scripts.ts";
import { withEither } from "../../core/abort.ts";
import { showDuration } from "../../core/duration.ts";
import { messageOf } from "../../core/errors.ts";
import { showSize } from "../../core/size.ts";
import type { Delivery, Progress, Setup } from "./protocol.ts";

/** A script in a thread of its own, where it holds up nothing else and can be ended at any moment. */
export class Thread {
  readonly #worker: Worker;
  readonly #ready: Promise<unknown>;
  readonly #limits: ScriptLimits;
  readonly #signal: AbortSignal;
  #timeLeft: number;

  constructor(setup: Omit<Setup, "memory">, limits: ScriptLimits, signal: AbortSignal) {
    const require = createRequire(import.meta.url);
    const file = require.resolve("#script-worker");
    const workerData: Setup = { ...setup, memory: limits.memory };
    // The engine complains on standard error when it dies.
    this.#worker = new Worker(file, { workerData, env: {}, execArgv: [], stdout: true, stderr: true });
    this.#worker.on("error", () => undefined);
    this.#ready = once(this.#worker, "message", { signal });
    this.#limits = limits;
    this.#signal = signal;
    this.#timeLeft = limits.time;
  }

  /** Lets the script run until it can go no further. */
  async step(delivery: Delivery): Promise<Progress> {
    await this.#ready;
    const [began, timeUp] = [performance.now(), AbortSignal.timeout(Math.max(0, Math.ceil(this.#timeLeft)))];
    try {
      this.#worker.postMessage(delivery);
      return (await withEither(this.#signal, timeUp, (signal) => once(this.#worker, "message", { signal })))[0];
    } catch (error) {
      this.#signal.throwIfAborted();
      const { time, memory } = this.#limits;
      throw new Error(
        timeUp.aborted
          ? `It was stopped at its limit on time (${showDuration(time)}).`
          : `It died, most likely at its limit on memory (${showSize(memory)}): ${messageOf(error)}`,
      );
    } finally {
      this.#timeLeft -= performance.now() - began;
    }
  }

  end(): void {
    void this.#worker.terminate();
  }
}
