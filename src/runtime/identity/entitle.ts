/** From what a provider or an authority says of someone, to what `server.access` grants them. These are pure. */
import type { AccessRule, OidcConfig } from "../../config/identity.ts";
import { type Entitlement, PRINCIPAL, startsByDefault } from "../../core/caller.ts";
import { CordonError, codeOf } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { quoted, shorten } from "../../core/printable.ts";
import { matchAny, matchWildcard } from "../../core/wildcard.ts";

/** So that a pattern for hosts matches no address and no URI. */
const NOT_IN_A_HOST = /[@:]/;

export function entitleClaims(rules: readonly AccessRule[], { principal }: OidcConfig, given: JsonObject): Entitlement {
  // Many providers let anyone type any address into their profile.
  const isVerified = typeof given.email === "string" && [true, "true"].includes(given.email_verified as string);
  const claims = { ...given, email: isVerified ? lowerCased(given.email as string) : null } as JsonObject;
  const holds = ([claim, patterns]: [string, string[]]): boolean =>
    valuesOf(claims, claim).some((value) => matchAny(claim === "email" ? patterns.map(lowerCased) : patterns, value));
  const rule = rules.find(({ oidc }) => oidc && Object.entries(oidc).every(holds));
  const name = rule?.name ?? claims[principal];
  if (typeof name === "string" && name !== "") return entitle(`oidc:${name}`, rule);
  throw new CordonError("forbidden", `The provider gives no verified email for the subject ${shown(given.sub)}.`);
}

export function entitleNames(rules: readonly AccessRule[], names: readonly string[]): Entitlement {
  for (const rule of rules) {
    const name = names.find((each) => rule.cert?.some((pattern) => matchWildcard(pattern, each, NOT_IN_A_HOST)));
    if (name) return entitle(`cert:${rule.name ?? name}`, rule);
  }
  return entitle(`cert:${names[0] ?? ""}`, undefined);
}

/** By the claim's whole name, or else by a dotted path. */
export function valuesOf(claims: JsonObject, claim: string): string[] {
  const inside = (value: unknown, key: string): unknown =>
    isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  const found = inside(claims, claim) ?? claim.split(".").reduce(inside, claims);
  return [found].flat().flatMap((value) => (value === undefined || typeof value === "object" ? [] : [String(value)]));
}

/** Whether the error says that someone is not let in, rather than that something is broken. */
export function isRefusal(error: unknown): boolean {
  return ["unauthenticated", "forbidden"].includes(codeOf(error) ?? "");
}

function entitle(principal: string, rule: AccessRule | undefined): Entitlement {
  if (!rule) throw new CordonError("forbidden", `No rule in server.access lets ${shown(principal)} in.`);
  if (!PRINCIPAL.test(principal)) {
    throw new CordonError("forbidden", `${shown(principal)} cannot be a principal. Give it a \`name\` in its rule.`);
  }
  const { role, run = startsByDefault(role), only } = rule;
  return { principal, role, run, only };
}

/** ASCII only: the Kelvin sign must not become someone else's `k`. */
function lowerCased(text: string): string {
  return text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

function shown(value: unknown): string {
  return shorten(quoted(value), 150);
}
