/** From a request's headers and connection to who made it. There is no way to be taken for someone without proof. */
import type { IncomingMessage } from "node:http";
import type { Basis, Standing } from "../../core/basis.ts";
import type { Caller } from "../../core/caller.ts";
import { CordonError } from "../../core/errors.ts";
import type { Site } from "../site.ts";
import { byCertificate } from "./certificate.ts";
import { byCookie } from "./cookies.ts";
import { byBearer } from "./token.ts";

export interface Proof {
  caller: Caller;
  /** For a session that is to be derived from it. */
  basis: Basis;
  until: number;
}

export type Shown = Standing & { basis: Basis; via: string };

/** Gives nothing if the request has no credential of its kind, and throws if it has one that does not hold. */
type Method = (request: IncomingMessage, site: Site) => Promise<Shown | undefined>;

/** What is sent on purpose comes before what a browser adds by itself. */
const METHODS: readonly Method[] = [byBearer, byCookie, byCertificate];

export async function identify(request: IncomingMessage, site: Site): Promise<Proof> {
  for (const method of METHODS) {
    const shown = await method(request, site);
    if (shown) return proofOf(shown);
  }
  throw new CordonError("unauthenticated", "Say who you are. `cordon token create` makes a token to send as a Bearer.");
}

export function proofOf({ entitlement, via, basis, until }: Shown): Proof {
  return { caller: { ...entitlement, via }, basis, until };
}
