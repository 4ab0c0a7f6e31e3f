/** What a credential is worth now, under one configuration. Nothing is cached, so a revocation holds at once. */
import { X509Certificate } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { ServerConfig } from "../../config/server.ts";
import { readTextFile } from "../../config/text-file.ts";
import type { Assertion, Basis, Standing } from "../../core/basis.ts";
import { CordonError, codeOf, messageOf } from "../../core/errors.ts";
import type { Net } from "../../net/net.ts";
import type { Secrets } from "../../secrets/secrets.ts";
import type { Session } from "../../store/sessions.ts";
import type { Store } from "../../store/store.ts";
import type { Token } from "../../store/tokens.ts";
import { entitleClaims, entitleNames } from "./entitle.ts";
import type { Provider } from "./provider.ts";

/** How long before its end an assertion is renewed, so that its token is still good when it is exchanged. */
const EARLY_MS = 15_000;
/** Longer than all the requests of one renewal can take. */
const RENEWAL_MS = 60_000;

interface Services {
  net: Net;
  secrets: Secrets;
  store(): Store;
  /** Keeps the network open through a reload. Returns the way to let go. */
  hold(): () => void;
}

export class Identities {
  readonly #config: ServerConfig;
  readonly #services: Services;
  #provider: Promise<Provider> | undefined;
  #authorities: string[] | undefined;

  constructor(config: ServerConfig, services: Services) {
    this.#config = config;
    this.#services = services;
  }

  async withProvider<T>(work: (provider: Provider) => Promise<T>): Promise<T> {
    const { oidc, access } = this.#config;
    const { net, secrets, hold } = this.#services;
    if (!oidc) throw new CordonError("not_found", "This server has no OIDC provider.");
    this.#provider ??= import("./provider.ts").then(({ Provider }) => {
      const claims = [oidc.principal, ...access.flatMap((rule) => Object.keys(rule.oidc ?? {}))];
      return new Provider(oidc, claims.includes("email") ? [...claims, "email_verified"] : claims, net, secrets);
    });
    const release = hold();
    return this.#provider.then(work).finally(release);
  }

  /** Throws if it is worth nothing. */
  async weigh(basis: Basis): Promise<Standing> {
    const { tokens, sessions } = this.#services.store();
    switch (basis.kind) {
      case "token":
        return weighToken(await tokens.get(basis.id));
      case "session":
        return this.weighSession(await sessions.get(basis.id));
      case "local":
        return { entitlement: basis.entitlement, until: Infinity };
      case "oidc":
        return this.#weighAssertion(basis);
      case "cert":
        this.#authorities ??= authoritiesOf(this.#config).map(({ fingerprint256 }) => fingerprint256);
        if (basis.until <= Date.now() || !basis.authorities.some((each) => this.#authorities?.includes(each))) {
          throw lapsed("That certificate has expired, or its authority is no longer trusted.");
        }
        return { entitlement: entitleNames(this.#config.access, basis.names), until: basis.until };
    }
  }

  /** A session is worth what its basis is worth. `basis` is that, as it was after any renewal. */
  async weighSession(session: Session | undefined): Promise<Standing & { basis: Basis }> {
    const end = session ? Math.min(session.until, session.since + this.#config.session) : 0;
    if (!session || end <= Date.now()) throw ended();
    const basis = session.basis.kind === "oidc" ? await this.#renewed(session, session.basis) : session.basis;
    const { entitlement, until } = await this.weigh(basis);
    if (entitlement.principal !== session.principal) throw ended();
    return { entitlement, until: Math.min(end, until), basis };
  }

  #weighAssertion(assertion: Assertion): Standing {
    const { oidc, access } = this.#config;
    const { claims, until, refreshToken } = assertion;
    if (!oidc || !this.#isOurs(assertion)) throw lapsed("The server no longer takes that provider's word.");
    if (until <= Date.now()) throw lapsed("What the provider gave has expired. Sign in again.");
    return { entitlement: entitleClaims(access, oidc, claims), until: refreshToken ? Infinity : until };
  }

  #isOurs({ issuer, audience }: Assertion): boolean {
    const { oidc } = this.#config;
    return oidc?.issuer === issuer && [oidc.audience, oidc.client_id].includes(audience);
  }

  async #renewed(session: Session, seen: Assertion): Promise<Assertion> {
    // A refresh token goes to no provider but the one that gave it.
    if (!seen.refreshToken || seen.until - EARLY_MS > Date.now() || !this.#isOurs(seen)) return seen;
    const { sessions } = this.#services.store();
    for (;;) {
      const now = (await sessions.get(session.id))?.basis as Assertion | undefined;
      if (!now) throw ended();
      if (now.until !== seen.until) return now;
      const isOurTurn = await sessions.reassert(session.id, (old) =>
        old.until === now.until && old.refreshToken === now.refreshToken && (old.renewingUntil ?? 0) < Date.now()
          ? { ...old, renewingUntil: Date.now() + RENEWAL_MS }
          : undefined,
      );
      if (isOurTurn) return this.#renew(session, now);
      if (now.until > Date.now()) return now;
      await sleep(100);
    }
  }

  async #renew(session: Session, old: Assertion): Promise<Assertion> {
    const { sessions } = this.#services.store();
    let next: Assertion = { ...old, renewingUntil: undefined };
    try {
      next = await this.withProvider((it) => it.renew(old, (refreshToken) => Object.assign(next, { refreshToken })));
    } catch (error) {
      // A provider that is down has ended nothing.
      const isRefused = codeOf(error) === "unauthenticated";
      if (isRefused) await sessions.end([session], old.issuer);
      if (isRefused || old.until <= Date.now()) throw error;
    } finally {
      await sessions.reassert(session.id, () => next);
    }
    return next;
  }
}

export function weighToken(token: Token | undefined): Standing {
  if (!token) throw lapsed("That token is not known here. It may have been revoked.");
  const { id, principal, role, run, only, expires_at } = token;
  if (Date.parse(expires_at) <= Date.now()) throw lapsed(`${id} expired at ${expires_at}.`);
  return { entitlement: { principal, role, run, only }, until: Date.parse(expires_at) };
}

/** Those whose word on a client's certificate is taken. */
export function authoritiesOf({ tls }: ServerConfig): X509Certificate[] {
  if (!tls?.client_ca) return [];
  try {
    const all = readTextFile(tls.client_ca).match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
    if (!all) throw new Error(`${tls.client_ca} holds none.`);
    return all.map((pem) => new X509Certificate(pem));
  } catch (error) {
    throw new CordonError("config", `server.tls.client_ca must name certificates, in PEM form: ${messageOf(error)}`);
  }
}

function lapsed(message: string): CordonError {
  return new CordonError("unauthenticated", message);
}

function ended(): CordonError {
  return lapsed("That session has ended. Sign in again: at a terminal, with `cordon login`.");
}
