import type { IncomingMessage } from "node:http";
import type { Caller } from "../../core/caller.ts";
import { CordonError } from "../../core/errors.ts";
import { TOKEN_PREFIX } from "../../store/tokens.ts";
import type { Site } from "../site.ts";

export function bearerOf({ headers }: IncomingMessage): string | undefined {
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
}

/** The store is read every time, so a revocation holds at once, in every process. */
export async function byToken(request: IncomingMessage, { daemon }: Site): Promise<Caller | undefined> {
  const given = bearerOf(request);
  if (!given?.startsWith(TOKEN_PREFIX)) return undefined;
  const token = await daemon.home.store.tokens.find(given);
  if (!token) throw new CordonError("unauthenticated", "That token is not known here. It may have been revoked.");
  const { id, principal, role, run, only, expires_at } = token;
  if (Date.parse(expires_at) <= Date.now()) throw new CordonError("unauthenticated", `${id} expired at ${expires_at}.`);
  return { principal, role, run, only, via: id };
}
