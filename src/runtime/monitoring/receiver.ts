/** What the duties that tell the outside have in common. */

import type { HeaderRefs } from "../../config/values.ts";
import { withTimeout } from "../../core/abort.ts";
import { showDuration } from "../../core/duration.ts";
import { NoReply } from "../../core/errors.ts";
import { endpointOf } from "../../net/hosts.ts";
import type { Project } from "../project.ts";

export const TIMEOUT_MS = 10_000;
/** How long what one server has begun to send is left to it. */
export const CLAIM_MS = 3 * TIMEOUT_MS;

const MAX_REPLY_BYTES = 2 ** 20;

export interface Post {
  url: string;
  /** From the configuration. */
  refs: HeaderRefs;
  headers: Record<string, string>;
  body: string | Uint8Array;
  /** Its URL or its body is private, whatever its headers are. */
  isPrivate?: boolean;
}

export class Declined extends Error {
  readonly status: number;
  /** What the receiver has asked for, or 0. */
  readonly pauseMs: number;

  constructor(host: string, { status, headers }: Response) {
    super(`${host} answered HTTP ${status}.`);
    this.status = status;
    this.pauseMs = 1000 * (Number(headers.get("retry-after")) || 0);
  }
}

/** Resolves once the receiver has taken it. No redirect is followed, and no error holds the URL's path or the reply. */
export function post(
  { net, secrets }: Project,
  { url, refs, headers, body, isPrivate }: Post,
  stop: AbortSignal,
): Promise<void> {
  const { host } = new URL(url);
  const fetch = net.fetcher({
    hosts: [endpointOf(url)],
    maxBytes: MAX_REPLY_BYTES,
    confidential: isPrivate || Object.values(refs).some((value) => typeof value === "object"),
    headersFor: () => secrets.headers(refs),
  });
  const timedOut = (): Error => new NoReply(`${host} gave no reply within ${showDuration(TIMEOUT_MS)}.`);
  return withTimeout(stop, TIMEOUT_MS, timedOut, async (signal) => {
    const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
    await response.body?.cancel();
    if (!response.ok) throw new Declined(host, response);
  });
}

/** A second after the first failure, then twice as long each time. */
export function backOff(failures: number, error: unknown, mostMs: number): number {
  return Math.min(Math.max(500 * 2 ** failures, error instanceof Declined ? error.pauseMs : 0), mostMs);
}
