/** The parts of cordon.yaml that let in those who have no token, and that let tools act as them. */
import ipaddr from "ipaddr.js";
import { z } from "zod";
import { ROLES } from "../core/caller.ts";
import type { Problem } from "./document.ts";
import type { Config } from "./schema.ts";
import { httpUrl, listOf, name, onceValid, patterns, secretRef } from "./values.ts";

/** None has a shared key, with which whoever can check a token could also make one. */
const ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"] as const;

const text = z.string().min(1);
const somePatterns = patterns.refine((all) => all.length > 0, "must have a pattern.");

function isSafeFromTampering(url: string): boolean {
  const { protocol, hostname } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, "");
  const isLoopback = host === "localhost" || (ipaddr.isValid(host) && ipaddr.process(host).range() === "loopback");
  return protocol === "https:" || isLoopback;
}

export const oidc = z.strictObject({
  issuer: httpUrl
    .refine(isSafeFromTampering, "must start with https://, unless it is on loopback.")
    .describe("The provider's issuer URL."),
  audience: text.optional().describe("What a JWT that is sent as a Bearer must be for. Without it, none is taken."),
  client_id: text.optional().describe("Cordon's own at the provider, to sign people in and to exchange tokens."),
  client_secret: secretRef.optional().describe("The secret that goes with `client_id`."),
  client_auth: z.enum(["basic", "post"]).default("basic").describe("How the secret is sent."),
  scope: text
    .refine((scope) => scope.split(" ").includes("openid"), "must include openid.")
    .default("openid email profile")
    .describe("What a sign-in asks for."),
  principal: z.enum(["sub", "email"]).default("sub").describe("The claim that names someone, after `oidc:`."),
  algorithms: listOf(z.enum(ALGORITHMS))
    .default([...ALGORITHMS])
    .describe("The signatures that are accepted; all of these by default."),
});

export type OidcConfig = z.output<typeof oidc>;

export const accessRule = z.lazy(() =>
  z
    .strictObject({
      oidc: z
        .record(text, somePatterns)
        .refine((claims) => Object.keys(claims).length > 0, 'must name a claim. For everyone, write { sub: "*" }.')
        .optional()
        .describe("Patterns by claim. Every claim must match."),
      cert: somePatterns.optional().describe("Patterns for a name in a client certificate."),
      name: name.optional().describe("What to call the one service that this matches, after `oidc:` or `cert:`."),
      role: z.enum(ROLES).describe("What those who match may do."),
      run: patterns.optional().describe("What they may start: by default all, and for an approver nothing."),
      only: patterns.optional().describe("The routes that they are held to."),
    })
    .refine(({ oidc, cert }) => !oidc !== !cert, onceValid('must have either "oidc" or "cert".')),
);

export type AccessRule = z.output<typeof accessRule>;

export const exchange = z.lazy(() =>
  z
    .strictObject({
      audience: text.optional().describe("The service that the token is for, by its name at the provider."),
      resource: z.url().optional().describe("The service that the token is for, by its URL."),
      scope: text.optional().describe("The scopes to ask for, with spaces between them."),
    })
    .refine(
      ({ audience, resource }) => audience ?? resource,
      onceValid("needs an audience or a resource, so that the token is of no use elsewhere."),
    ),
);

export type ExchangeConfig = z.output<typeof exchange>;

/** Where the configuration asks for a token to be exchanged. */
export function exchangesIn(config: Config): Problem["path"][] {
  return (["mcp", "credentials"] as const).flatMap((section) =>
    Object.entries(config[section]).flatMap(([name, { exchange }]) => (exchange ? [[section, name, "exchange"]] : [])),
  );
}

export function identityProblems(config: Config): Problem[] {
  const { oidc, tls, access } = config.server;
  const problems: Problem[] = [];
  const complain = (isSo: unknown, path: Problem["path"], message: string): unknown =>
    isSo && problems.push({ path, message });
  complain(
    oidc && !oidc.audience && !oidc.client_id,
    ["server", "oidc"],
    "server.oidc needs an `audience` (for services), a `client_id` (for people), or both.",
  );
  complain(
    oidc?.audience && oidc.audience === oidc.client_id,
    ["server", "oidc", "audience"],
    "the audience must differ from client_id, or an ID token would pass for an access token.",
  );
  for (const [i, rule] of access.entries()) {
    complain(rule.oidc && !oidc, ["server", "access", i, "oidc"], "a rule with `oidc` needs server.oidc.");
    complain(rule.cert && !tls?.client_ca, ["server", "access", i, "cert"], "this needs server.tls.client_ca.");
  }
  for (const path of exchangesIn(config)) complain(!oidc?.client_id, path, "`exchange` needs server.oidc.client_id.");
  return problems;
}
