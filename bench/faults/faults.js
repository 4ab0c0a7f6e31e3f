// What is done to the cluster. Each fault waits until its victim is driving runs, and notes how many.
import { setTimeout as sleep } from "node:timers/promises";

export const KINDS = ["kill", "pause", "restart", "crash"];
const [WORKERS, RUNNING] = [3, 8];
/** A lease lasts 15 s, and an act may be sent for 20 s after its intent. Some pauses outlast both. */
const PAUSE_MS = [18_000, 24_000];
const MOST_WAIT_MS = 10_000;

export class Faults {
  /** Each has its `kind`, its victim's `pid` if that is a worker, `from` and `until`, and the runs that it `caught`. */
  done = [];
  /** The promise that each paused worker goes on. */
  paused = new Map();
  #workers = [];
  #postgres;
  #cluster;

  constructor(postgres, cluster) {
    this.#postgres = postgres;
    this.#cluster = cluster;
  }

  get workers() {
    return this.#workers;
  }

  async startWorkers() {
    const starting = Array.from({ length: WORKERS }, (_, i) => this.#cluster.worker(`worker-${i}`, RUNNING));
    this.#workers = await Promise.all(starting);
  }

  /** `who` and `long` are from 0 to 1. A pause goes on beside the faults that follow it. */
  async inflict({ kind, who, long }) {
    if (kind === "pause" && this.paused.size === WORKERS - 1) await Promise.race(this.paused.values());
    const awake = this.#workers.filter((worker) => !this.paused.has(worker));
    const victim = ["kill", "pause"].includes(kind) ? awake[Math.floor(who * awake.length)] : undefined;
    let caught = await this.#driven(victim);
    for (const end = Date.now() + MOST_WAIT_MS; caught.length === 0 && Date.now() < end; await sleep(20)) {
      caught = await this.#driven(victim);
    }
    const fault = { kind, pid: victim?.pid, from: Date.now(), until: Infinity, caught: caught.length };
    this.done.push(fault);
    if (kind === "pause") return void this.paused.set(victim, this.#pause(victim, fault, long));
    if (victim) await victim.kill();
    else await this.#postgres.restart(kind === "crash" ? "immediate" : "fast", long * 3000);
    fault.until = Date.now();
    if (victim) this.#workers[this.#workers.indexOf(victim)] = await this.#cluster.worker(victim.name, RUNNING);
  }

  async #pause(victim, fault, long) {
    victim.signal("SIGSTOP");
    await sleep(1000);
    const held = await this.#driven(victim);
    await sleep(PAUSE_MS[0] + long * (PAUSE_MS[1] - PAUSE_MS[0]) - 1000);
    fault.takenOver = held.length - (await this.#driven(victim)).length;
    victim.signal("SIGCONT");
    fault.until = Date.now();
    // What it was about to send has arrived by then.
    await sleep(2000);
    this.paused.delete(victim);
  }

  async #driven(victim) {
    const pids = victim ? [victim.pid] : this.#workers.filter((it) => !this.paused.has(it)).map(({ pid }) => pid);
    const statement = `SELECT id FROM ${this.#cluster.schema}.runs WHERE (driver::json->>'pid')::int = ANY($1)`;
    for (let tries = 0; ; await sleep(100)) {
      try {
        return await this.#postgres.query(statement, [pids]);
      } catch (error) {
        if (++tries > 200) throw error;
      }
    }
  }
}
