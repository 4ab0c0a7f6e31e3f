/** What someone's access rests on. It grants nothing by itself: it is weighed again at each request. */
import type { Entitlement } from "./caller.ts";
import type { JsonObject } from "./json.ts";

export type Basis =
  | { kind: "token" | "session"; id: string }
  /** Whoever could open the home. */
  | { kind: "local"; entitlement: Entitlement }
  /** `authorities` are the fingerprints of its chain. */
  | { kind: "cert"; names: string[]; authorities: string[]; until: number }
  | Assertion;

/** What an OIDC provider has said of someone. Its tokens are secrets. */
export interface Assertion {
  kind: "oidc";
  issuer: string;
  audience: string;
  claims: JsonObject;
  until: number;
  accessToken: string;
  refreshToken?: string;
  /** A refresh token may work only once, so one process at a time uses it, and has until then. */
  renewingUntil?: number;
}

export interface Standing {
  entitlement: Entitlement;
  /** Nothing that is derived from it lasts beyond this. */
  until: number;
}
