import {
  APICallError,
  InvalidArgumentError,
  TypeValidationError,
  UnsupportedFunctionalityError,
} from "@ai-sdk/provider";
import { showDuration } from "../core/duration.ts";
import { CordonError, findCause, messageOf, NoReply } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import type { ModelFailure } from "../core/messages.ts";
import { Unreachable } from "../net/dialer.ts";

/** Past this, a fallback model or a failure serves better than a run that sits still. */
const LONGEST_WAIT_MS = 120_000;
const PASSING_STATUSES = [408, 409, 425, 429];
/** No two providers say this alike, and most give it no code of its own. */
const TOO_LONG =
  /context[ _](length|window|size|limit)|(prompt|input) is too long|input token count.*exceeds|prompt length/i;

export interface Diagnosis {
  failure: ModelFailure;
  /** The provider may have done the work, and will then charge for it. */
  billable: boolean;
}

/** Only the message of an SDK's error is kept: the error itself carries the whole request. */
export function diagnose(error: unknown): Diagnosis {
  const unsent = findCause(error, NoReply) ? undefined : findCause(error, CordonError);
  if (unsent) {
    const retryAt = unsent instanceof Unreachable ? Date.now() : undefined;
    return { failure: { message: unsent.message, retryAt }, billable: false };
  }
  if (InvalidArgumentError.isInstance(error) || UnsupportedFunctionalityError.isInstance(error)) {
    // The SDK would not build the request. For a bad option, its schema's complaint says which.
    const why = TypeValidationError.isInstance(error.cause) ? `: ${messageOf(error.cause.cause)}` : "";
    return { failure: { message: error.message + why.replace(/\s+/g, " ") }, billable: false };
  }
  const {
    statusCode: status = 0,
    responseHeaders = {},
    responseBody,
    data,
  } = APICallError.isInstance(error) ? error : {};
  if (status < 400) {
    const detail = isObject(error) && !(error instanceof Error) ? (error.message ?? JSON.stringify(error)) : error;
    const message = messageOf(findCause(error, NoReply) ?? detail);
    if (TOO_LONG.test(message)) return { failure: { message, isTooLong: true }, billable: false };
    return { failure: { message, retryAt: Date.now() }, billable: true };
  }

  // An SDK that does not know the shape of an error's body gives no message, or only the name of the status.
  const words = data === undefined ? responseBody : messageOf(error);
  const message = `HTTP ${status}: ${words || messageOf(error)}`.trim();
  const wait = retryAfter(responseHeaders);
  const failure = (): ModelFailure => {
    if (status === 401 || status === 403) return { message: `${message} (check the model's key)` };
    const isTooLong = status === 413 || (status !== 429 && TOO_LONG.test(`${message} ${responseBody}`));
    if (isTooLong) return { message, isTooLong };
    if (status < 500 && !PASSING_STATUSES.includes(status)) return { message };
    if (wait > LONGEST_WAIT_MS) return { message: `${message} (it asks for a wait of ${showDuration(wait)})` };
    return { message, retryAt: Date.now() + wait };
  };
  return { failure: failure(), billable: false };
}

/** `Retry-After` holds seconds or a date. OpenAI and Azure also send it in milliseconds. */
function retryAfter({ "retry-after": header = "", "retry-after-ms": ms }: Record<string, string>): number {
  return Math.max(0, Number(ms) || Number(header) * 1000 || Date.parse(header) - Date.now() || 0);
}
