import type { Bucket } from "./bucket.ts";

export type Parameter = string | number | Buffer | null;

/** Statements are written in the SQL that SQLite and PostgreSQL share, with `?` for each parameter. */
export interface Sql {
  /** By the database's clock, which every process that shares it agrees on. */
  now(): number;
  all<Row>(statement: string, ...parameters: Parameter[]): Promise<Row[]>;
  get<Row>(statement: string, ...parameters: Parameter[]): Promise<Row | undefined>;
  /** Resolves to the number of rows changed. */
  run(statement: string, ...parameters: Parameter[]): Promise<number>;
  /** For a statement whose answer is not needed, and is not waited for. If it fails, so does the transaction. */
  send(statement: string, ...parameters: Parameter[]): void;
  /** The same, for one whose row may be waited for after the commit. */
  sendAndGet<Row>(statement: string, ...parameters: Parameter[]): Promise<Row | undefined>;
  /** Only in a cluster: has a worker look at a run, if this transaction commits. */
  enqueue?(wakeUp: WakeUp): Promise<void>;
  /** The database's. A transaction may read from it, and never uploads. */
  bucket?: Bucket;
  /** Only where a row that was moved can leave a copy of itself behind. */
  leavesCopies?: true;
}

export interface WakeUp {
  queue: string;
  run: string;
  at: number;
  /** The highest is delivered first. */
  priority: number;
}

/** Resolves to the way to stop. Each queue's next wake-up is delivered once `deliver` has resolved for the last. */
export type Listen = (
  queues: readonly string[],
  deliver: (run: string) => Promise<void>,
) => Promise<() => Promise<void>>;

export type Work<T> = (sql: Sql) => Promise<T>;

export interface Database {
  /** For messages. It holds no password. */
  readonly name: string;
  /** Only in a cluster. */
  readonly listen?: Listen;
  /** Only in a cluster that keeps its artifacts there. */
  readonly bucket?: Bucket;
  /** Only where a transaction would wait out an outage. It rejects at once if one could not begin now, or the clocks differ. */
  ping?(): Promise<void>;
  /** Sees one consistent state. Work that `mayFetch` from the bucket is let have only some of the connections. */
  read<T>(work: Work<T>, mayFetch?: boolean): Promise<T>;
  /**
   * Resolves once the work is on disk. Writes asked for in the same tick may share one transaction, in order,
   * so work that expects to be refused returns a value: if it throws, its neighbours fail with it.
   *
   * Writes take turns, in the whole store. One that names its `locks` may go on beside others, and in any order: it
   * waits only for those that name the same. It must keep to one run's rows, change that run's own row before any
   * other, and leave the home's chain alone.
   */
  write<T>(work: Work<T>, locks?: readonly string[]): Promise<T>;
  /** Writes one consistent state to a new file, and holds up no other work. */
  copyTo?(path: string): Promise<void>;
  /** Gives back the room that deleted rows took, and resolves to whether it did all that it can to their bytes. */
  scrub(): Promise<boolean>;
  close(): Promise<void>;
}
