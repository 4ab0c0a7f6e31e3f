/** What a failure of PostgreSQL means, and what to do about it. */
import pg from "pg";
import { CordonError, codeOf, messageOf } from "../../core/errors.ts";

/** A password with a bare `/`, `?` or `#` would be read as a host and a database, which messages name. */
export function checkUrl(url: string): void {
  const parsed = /^postgres(ql)?:\/\//.test(url) && URL.parse(url.replace(/^([^/]*\/\/[^/?#]*@)\//, "$1localhost/"));
  if (parsed && ![parsed.pathname, parsed.hash, ...parsed.searchParams.keys()].join().includes("@")) return;
  const form = "postgres://USER:PASSWORD@HOST/DATABASE, with any / ? # or @ in the password percent-encoded";
  throw new CordonError("config", `The store's URL must have the form ${form}.`);
}

/** The server's own codes are for a connection that failed, a lack of resources, and a shutdown or a start. */
export function isOutage(error: unknown): boolean {
  return !(error instanceof pg.DatabaseError) || /^(08|53|57P)/.test(codeOf(error) ?? "");
}

export function storeError(name: string, error: unknown): unknown {
  if (error instanceof CordonError) return error;
  const why = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  return new CordonError("store", `Cannot use the store ${name}: ${why}.${remedyFor(error)}`, { cause: error });
}

function remedyFor(error: unknown): string {
  const code = codeOf(error) ?? "";
  if (code === "42501") {
    return " Grant the role CREATE on the database, or have it own this schema and one with _jobs after its name.";
  }
  // The client's own errors have no code.
  if (/^(28|3D|SASL)/.test(code || messageOf(error)))
    return " Check the user, the password and the database in the store's URL.";
  const isDown = code ? isOutage(error) : /^(Connection terminated|timeout exceeded)/.test(messageOf(error));
  return isDown ? " Check that PostgreSQL is up, and that the store's URL is right." : "";
}
