/** From a request's headers and connection to who made it. There is no way to be taken for someone without proof. */
import type { IncomingMessage } from "node:http";
import type { Caller } from "../../core/caller.ts";
import { CordonError } from "../../core/errors.ts";
import type { Site } from "../site.ts";
import { byToken } from "./token.ts";

/** Gives nothing if the request has no credential of its kind, and throws if it has one that does not hold. */
export type Method = (request: IncomingMessage, site: Site) => Promise<Caller | undefined>;

const METHODS: readonly Method[] = [byToken];

export async function identify(request: IncomingMessage, site: Site): Promise<Caller> {
  for (const method of METHODS) {
    const caller = await method(request, site);
    if (caller) return caller;
  }
  const problem = request.headers.authorization ? "That credential is not known here." : "Say who you are.";
  throw new CordonError("unauthenticated", `${problem} \`cordon token create\` makes a token to send as a Bearer.`);
}
