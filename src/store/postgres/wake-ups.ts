/** pg-boss, as the carrier of wake-ups. One says only "look at this run", so it may come late, twice or never. */
import type { ClientBase, PoolConfig } from "pg";
import { PgBoss } from "pg-boss";
import type { Listen, WakeUp } from "../database.ts";

/** A job is done once it has been handed over. What is lost is found again from the table of runs. */
const QUEUE = { notify: true, retryLimit: 0, deleteAfterSeconds: 60 };
/** A timer's job is found by polling. Any other comes with a notification. */
const POLLING = { pollingIntervalSeconds: 0.5, notifyPollingIntervalSeconds: 0.5 };
/** A later timer is left to the sweep. The last of them are past the years that pg-boss can write. */
const HORIZON_MS = 366 * 86_400_000;
const WARN_EVERY_MS = 30_000;

export class WakeUps {
  readonly #options: ConstructorParameters<typeof PgBoss>[0] & object;
  readonly #warn: (error: { message: string }) => void;
  readonly #queues = new Map<string, Promise<PgBoss>>();
  #sender: Promise<PgBoss> | undefined;

  /** It has connections of its own, since it is called on from inside the store's transactions. */
  constructor(
    { connectionString, connectionTimeoutMillis }: PoolConfig,
    place: { schema: string; createSchema: boolean },
    warn: (error: unknown) => void,
  ) {
    const application_name = "cordon wake-ups";
    this.#options = { connectionString, connectionTimeoutMillis, application_name, ...place, max: 2, schedule: false };
    // While the database is down, every poll of every queue fails. Some of those errors are plain objects.
    let quietUntil = 0;
    this.#warn = ({ message }) => {
      if (Date.now() < quietUntil) return;
      warn(`Wake-ups cannot be fetched, and will be tried again: ${message}`);
      quietUntil = Date.now() + WARN_EVERY_MS;
    };
  }

  async send(client: ClientBase, { queue, run, at, priority }: WakeUp, now: number): Promise<void> {
    if (at > now + HORIZON_MS) return;
    const db = { executeSql: (text: string, values?: unknown[]) => client.query(text, values) };
    await (await this.#withQueue(queue)).send(
      queue,
      { run },
      { db, priority, startAfter: at > now ? new Date(at) : undefined },
    );
  }

  readonly listen: Listen = async (queues, deliver) => {
    await Promise.all(queues.map((queue) => this.#withQueue(queue)));
    const boss = await this.#start({ useListenNotify: true, maintenanceIntervalSeconds: 600 });
    for (const queue of queues) {
      const worker: string = await boss.work<{ run: string }>(queue, POLLING, async (jobs) => {
        for (const { data } of jobs) await deliver(data.run);
        // There may be more, which were announced long ago.
        boss.notifyWorker(worker);
      });
    }
    return () => boss.stop({ timeout: 1000 });
  };

  async close(): Promise<void> {
    await (await this.#sender?.catch(() => undefined))?.stop({ graceful: false });
  }

  #withQueue(queue: string): Promise<PgBoss> {
    const made =
      this.#queues.get(queue) ?? this.#boss().then((boss) => boss.createQueue(queue, QUEUE).then(() => boss));
    this.#queues.set(queue, made);
    made.catch(() => this.#queues.delete(queue));
    return made;
  }

  #boss(): Promise<PgBoss> {
    this.#sender ??= this.#start({ supervise: false });
    this.#sender.catch(() => {
      this.#sender = undefined;
    });
    return this.#sender;
  }

  async #start(more: object): Promise<PgBoss> {
    const boss = new PgBoss({ ...this.#options, ...more }).on("error", this.#warn);
    return boss.start().catch((error: unknown) => boss.stop({ graceful: false }).then(() => Promise.reject(error)));
  }
}
