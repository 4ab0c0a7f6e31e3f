import { rootCertificates } from "node:tls";
import { overlap } from "../hosts.ts";
import type { Outside } from "../outside.ts";
import type { Service } from "./exchange.ts";
import { Placeholders } from "./placeholders.ts";
import { SandboxProxy } from "./proxy.ts";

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
  const usable = credentials.filter((credential) => credential.variable && overlap(credential.hosts, hosts));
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
  // The operator's file may hold a key beside its certificates.
  const own = `${authority?.pem}\n${net.route.ca}`.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  const file = (certificates: readonly string[]): string => `${certificates.join("\n")}\n`;
  const trust = own ? { extra: file(own), all: file([...own, ...rootCertificates]) } : undefined;
  return { proxy, variables: placeholders.variables(), trust };
}
