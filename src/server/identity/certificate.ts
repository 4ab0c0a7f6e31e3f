import type { IncomingMessage } from "node:http";
import { type DetailedPeerCertificate, TLSSocket } from "node:tls";
import { CordonError } from "../../core/errors.ts";
import type { Site } from "../site.ts";
import type { Shown } from "./identify.ts";

/** Node writes a name that holds a comma or a quote as a JSON string. */
const ALTERNATIVE_NAME = /(?:^|, )([^:,]+):("(?:[^"\\]|\\.)*"|[^,]*)/g;

/** A connection can outlast its certificate, and the trust in its authority, so both are weighed at each request. */
export async function byCertificate({ socket }: IncomingMessage, { daemon, config }: Site): Promise<Shown | undefined> {
  if (!config.tls?.client_ca || !(socket instanceof TLSSocket)) return undefined;
  const leaf = socket.getPeerCertificate(true) as DetailedPeerCertificate | null;
  if (!leaf?.raw) return undefined;
  if (!socket.authorized) {
    throw new CordonError("unauthenticated", `That certificate is not valid here: ${socket.authorizationError}.`);
  }
  const chain = new Set([leaf]);
  for (const { issuerCertificate } of chain) if (issuerCertificate) chain.add(issuerCertificate);
  const basis = {
    kind: "cert" as const,
    names: namesOf(leaf),
    authorities: [...chain].map(({ fingerprint256 }) => fingerprint256),
    until: Math.min(...[...chain].map(({ valid_to }) => Date.parse(valid_to))),
  };
  const via = `certificate ${leaf.fingerprint256.replaceAll(":", "").slice(0, 20).toLowerCase()}`;
  return { ...(await daemon.project.identities.weigh(basis)), basis, via };
}

/** As for servers, the common name counts only where there is no other. */
function namesOf({ subjectaltname, subject }: DetailedPeerCertificate): string[] {
  if (!subjectaltname) return [subject?.CN ?? []].flat();
  return [...subjectaltname.matchAll(ALTERNATIVE_NAME)].flatMap(([, type = "", name = ""]) =>
    ["URI", "DNS", "email"].includes(type) && !name.startsWith('"') ? [name] : [],
  );
}
