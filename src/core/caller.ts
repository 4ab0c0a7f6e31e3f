/** From the most that may be done to the least. */
export const ROLES = ["operator", "approver", "user", "agent"] as const;
export type Role = (typeof ROLES)[number];

/** It has no `*`, so that a principal cannot pass for a pattern, and no space. */
export const PRINCIPAL = /^[\p{L}\p{N}][\p{L}\p{N}_.@:+|/=-]{0,255}$/u;

/** Only a provider or an authority can vouch for such a principal. No token is made for one. */
export function isFromOutside(principal: string): boolean {
  return /^(oidc|cert):/i.test(principal);
}

/** What someone has been granted. */
export interface Entitlement {
  principal: string;
  role: Role;
  /** Patterns for the agents and workflows that they may start. */
  run: string[];
  /** Patterns for the routes that they are held to, such as `GET *`. Their role bounds them all the same. */
  only?: string[];
}

/** Who has made a request. */
export interface Caller extends Entitlement {
  /** What showed that, for the record: a token's id, say. It is never the credential itself. */
  via: string;
}

/** An approver is there to judge what others start. */
export function startsByDefault(role: Role): string[] {
  return role === "approver" ? [] : ["*"];
}
