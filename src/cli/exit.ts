import type { ErrorCode } from "../core/errors.ts";
import type { Run } from "../core/run.ts";

export const EXIT = { ok: 0, failed: 1, usage: 2, waiting: 3, limit: 4, cancelled: 130 } as const;

/** Left to itself, a signal would end the process without running what waits for "exit". */
export function exitOnSignals(): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(EXIT.cancelled));
}

export function exitForRun({ status, error }: Run): number {
  if (status === "failed") return error?.code === "limit" ? EXIT.limit : EXIT.failed;
  return { succeeded: EXIT.ok, cancelled: EXIT.cancelled, waiting: EXIT.waiting, running: EXIT.waiting }[status];
}

export function exitForError(code: ErrorCode): number {
  return ["usage", "config", "secret", "not_found", "conflict", "unauthenticated", "forbidden"].includes(code)
    ? EXIT.usage
    : EXIT.failed;
}
