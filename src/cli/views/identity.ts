/** Whom a configuration lets in, and whom its tools act as. */
import type { ExchangeConfig } from "../../config/identity.ts";
import type { ServerConfig } from "../../config/server.ts";
import { startsByDefault } from "../../core/caller.ts";
import { given } from "./secrets.ts";

export function accessRows({ oidc, tls, access }: ServerConfig): string[][] {
  return [
    ...(oidc ? [["provider", oidc.issuer + given(oidc.client_secret ? [oidc.client_secret] : [])]] : []),
    ...(tls?.client_ca ? [["authorities", tls.client_ca]] : []),
    ...access.map(({ oidc: claims, cert, role, run = startsByDefault(role) }) => {
      const conditions = Object.entries(claims ?? { certificate: cert ?? [] });
      const who = conditions.map(([claim, patterns]) => `${claim} ${patterns.join(" or ")}`).join(" and ");
      return [role, `${who}; may start ${run.join(", ") || "nothing"}`];
    }),
  ];
}

export function showExchange(exchange: ExchangeConfig | undefined): string {
  return exchange ? ` as each principal, for ${exchange.audience ?? exchange.resource}` : "";
}
