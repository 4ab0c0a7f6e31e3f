import { rootCertificates } from "node:tls";
import type { Outside } from "../outside.ts";
import { usableFrom } from "../usable.ts";
import type { Service } from "./exchange.ts";
import { Placeholders } from "./placeholders.ts";
import { SandboxProxy } from "./proxy.ts";

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

export interface Grant {
  proxy: SandboxProxy;
  /** The placeholders, by variable. */
  variables: Record<string, string>;
  /** Authorities that the sandbox must trust, as PEM: those it would not know of, and those with the usual roots. */
  trust?: { extra: string; all: string };
}

/** A proxy for `hosts`, and what a sandbox needs in order to use the credentials that are bound to them. */
export async function grant(
  { net, secrets, credentials, webHosts }: Outside,
  hosts: readonly string[],
  service?: Service,
): Promise<Grant> {
  const usable = usableFrom(hosts, credentials);
  const placeholders = new Placeholders(usable, secrets);
  const authority = usable.length > 0 ? await (await import("./authority.ts")).Authority.create() : undefined;
  const proxy = new SandboxProxy(net, {
    hosts,
    service,
    operatorHosts: [...webHosts, ...credentials.flatMap((credential) => credential.hosts)],
    interception: authority && {
      interceptorFor: (target) => placeholders.interceptorFor(target),
      identityOf: (host) => authority.identityOf(host),
    },
  });
  return { proxy, variables: placeholders.variables(), trust: trustIn([authority?.pem, net.route.ca]) };
}

/** Only certificates are taken, since the operator's file may hold a key beside them. */
function trustIn(pems: readonly (string | undefined)[]): Grant["trust"] {
  const own = pems.flatMap((pem) => pem?.match(CERTIFICATE) ?? []);
  const file = (certificates: readonly string[]): string => `${certificates.join("\n")}\n`;
  return own.length > 0 ? { extra: file(own), all: file([...own, ...rootCertificates]) } : undefined;
}
