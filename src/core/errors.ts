export type ErrorCode =
  | "usage"
  | "config"
  | "secret"
  | "not_found"
  | "conflict"
  | "unauthenticated"
  | "forbidden"
  | "busy"
  | "stopped"
  | "store"
  | "limit"
  | "diverged"
  | "model"
  | "schema"
  | "tool"
  | "refused"
  | "timeout"
  | "expression"
  | "fail"
  | "network"
  | "sandbox"
  | "internal";

/** A failure that a person can act on. The message says what went wrong and what to do next. */
export class CordonError extends Error {
  override readonly name = "CordonError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The database could not be reached, or the connection to it broke. That says nothing of the work that met it. */
export class Outage extends CordonError {
  constructor(message: string, options?: ErrorOptions) {
    super("store", message, options);
  }
}

/** A request may have reached its receiver, and no definite reply came back. */
export class NoReply extends Error {
  override readonly name = "NoReply";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` that Node, SQLite and Cordon put on their errors. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** Libraries wrap the errors that pass through them; this looks inside the wrapping. */
export function findCause<E extends Error>(error: unknown, kind: new (...args: never[]) => E): E | undefined {
  for (let depth = 0, next = error; next instanceof Error && depth < 8; depth++, next = next.cause) {
    if (next instanceof kind) return next;
  }
  return undefined;
}

/** The result of `read`, or nothing if it throws. */
export function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
