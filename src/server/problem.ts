/** Errors as RFC 9457 has them. */
import { STATUS_CODES } from "node:http";
import { CordonError, type ErrorCode, Outage } from "../core/errors.ts";

const STATUS: Partial<Record<ErrorCode, number>> = {
  usage: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  busy: 429,
  stopped: 503,
};

/** For a status, or headers, that the code alone does not give. */
export class HttpError extends CordonError {
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(status: number, code: ErrorCode, message: string, headers: Record<string, string> = {}) {
    super(code, message);
    this.status = status;
    this.headers = headers;
  }
}

export function statusOf(error: unknown): number {
  if (error instanceof HttpError) return error.status;
  if (error instanceof Outage) return 503;
  return (error instanceof CordonError && STATUS[error.code]) || 500;
}

export function problem(error: unknown, detail: string): Response {
  const status = statusOf(error);
  const code = error instanceof CordonError ? error.code : "internal";
  const headers = {
    "content-type": "application/problem+json",
    ...(status === 401 && { "www-authenticate": 'Bearer realm="cordon"' }),
    ...((status === 429 || status === 503) && { "retry-after": "1" }),
    ...(error instanceof HttpError && error.headers),
  };
  const body = { type: "about:blank", title: STATUS_CODES[status], status, detail, code };
  return new Response(JSON.stringify(body), { status, headers });
}
