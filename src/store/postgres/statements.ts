/** The store's statements, on one connection to PostgreSQL. */
import type { Duplex } from "node:stream";
import pg from "pg";
import type { Parameter, Sql } from "../database.ts";

/** One with a name is prepared. */
interface Statement {
  name?: string;
  text: string;
}

export class Statements {
  readonly #known = new Map<string, Statement>();

  prepared(statement: string): Statement {
    let count = 0;
    const known = this.#known.get(statement) ?? {
      name: `s${this.#known.size}`,
      text: statement.replaceAll("?", () => `$${++count}`),
    };
    this.#known.set(statement, known);
    return known;
  }

  /** The errors of statements that nobody waits for are added to `failures`. */
  on(client: pg.PoolClient, failures: unknown[]): Pick<Sql, "all" | "get" | "run" | "send" | "sendAndGet"> {
    const query = (statement: string, values: Parameter[]): Promise<pg.QueryResult> =>
      ask(client, this.prepared(statement), values.map(storable));
    const sendAndGet: Sql["sendAndGet"] = (statement, ...values) =>
      query(statement, values).then(
        ({ rows }) => rows[0],
        (error: unknown) => void failures.push(error),
      );
    return {
      all: async (statement, ...values) => (await query(statement, values)).rows,
      get: async (statement, ...values) => (await query(statement, values)).rows[0],
      run: async (statement, ...values) => (await query(statement, values)).rowCount ?? 0,
      send: (statement, ...values) => void sendAndGet(statement, ...values),
      sendAndGet,
    };
  }
}

export function socketOf(client: pg.PoolClient): Duplex & { setTimeout(ms: number, listener?: () => void): void } {
  return client.connection.stream as ReturnType<typeof socketOf>;
}

/** Statements that are asked for together go out in one packet. */
export function ask(client: pg.PoolClient, { name, text }: Statement, values?: Parameter[]): Promise<pg.QueryResult> {
  const { stream } = client.connection;
  stream.cork();
  process.nextTick(() => stream.uncork());
  return new Promise((resolve, reject) => {
    // Given an object, the client would copy it property by property, which costs as much as sending it.
    const query = new pg.Query(text, values, (error, result) => (error ? reject(error) : resolve(result)));
    client.query(Object.assign(query, { name }));
  });
}

/** PostgreSQL's text cannot hold a NUL, and one in an id from a caller must not fail the writes beside it. */
function storable(value: Parameter): Parameter {
  return typeof value === "string" ? value.replaceAll("\0", "\uFFFD") : value;
}
