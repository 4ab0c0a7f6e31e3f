export type Parameter = string | number | Buffer | null;

/** Statements are written in the SQL that SQLite and PostgreSQL share, with `?` for each parameter. */
export interface Sql {
  all<Row>(statement: string, ...parameters: Parameter[]): Promise<Row[]>;
  get<Row>(statement: string, ...parameters: Parameter[]): Promise<Row | undefined>;
  /** Resolves to the number of rows changed. */
  run(statement: string, ...parameters: Parameter[]): Promise<number>;
}

export type Work<T> = (sql: Sql) => Promise<T>;

export interface Database {
  /** Sees one consistent state. */
  read<T>(work: Work<T>): Promise<T>;
  /**
   * Resolves once the work is on disk. Writes asked for in the same tick may share one transaction, in order,
   * so work that expects to be refused returns a value: if it throws, its neighbours fail with it.
   */
  write<T>(work: Work<T>): Promise<T>;
  /** Writes one consistent state to a new file, and holds up no other work. */
  copyTo(path: string): Promise<void>;
  /** Gives back the room that deleted rows took, and resolves to whether their bytes have left every file. */
  scrub(): Promise<boolean>;
  close(): Promise<void>;
}
