import type { IncomingMessage } from "node:http";
import { parse, serialize } from "hono/utils/cookie";
import { CordonError } from "../../core/errors.ts";
import type { Site } from "../site.ts";
import type { Shown } from "./identify.ts";
import { shownBySession } from "./sessions.ts";

type Purpose = "session" | "attempt";

export async function byCookie({ headers, method }: IncomingMessage, site: Site): Promise<Shown | undefined> {
  const secret = readCookie(headers.cookie, "session", site);
  if (!secret) return undefined;
  if (method !== "GET" && method !== "HEAD") requireOwnPage(headers.origin);
  return shownBySession(secret, "browser", site);
}

/** The perimeter has refused any other Origin. A browser sends one with every change, so none is no proof either. */
export function requireOwnPage(origin: string | null | undefined): void {
  if (!origin) throw new CordonError("forbidden", "That must come from one of this server's pages, with its Origin.");
}

export function readCookie(header: string | null | undefined, purpose: Purpose, site: Site): string | undefined {
  const name = nameOf(purpose, site);
  return header ? parse(header, name)[name] : undefined;
}

/** `Strict` would leave it out when a provider, or a link in a message, leads here. No GET changes anything. */
export function setCookie(purpose: Purpose, value: string, maxAge: number, site: Site): [string, string] {
  const options = { path: "/", httpOnly: true, sameSite: "Lax", secure: isSecure(site), maxAge } as const;
  return ["set-cookie", serialize(nameOf(purpose, site), value, options)];
}

/** Cookies ignore ports, so each home has its own names. With `__Host-`, no sibling domain can set one. */
function nameOf(purpose: Purpose, site: Site): string {
  return `${isSecure(site) ? "__Host-" : ""}cordon-${purpose}-${site.daemon.home.store.id.slice(0, 8)}`;
}

function isSecure({ url }: Site): boolean {
  return url.startsWith("https:");
}
