/** A principal's own short-lived credential for another service (RFC 8693). */

import type { ExchangeConfig } from "../../config/identity.ts";
import type { Assertion } from "../../core/basis.ts";
import { CordonError, codeOf, messageOf } from "../../core/errors.ts";
import { digestOf } from "../../core/json.ts";
import { quoted } from "../../core/printable.ts";
import { MIN_SECRET_LENGTH } from "../../secrets/forms.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import type { Store } from "../../store/store.ts";
import { isRefusal } from "./entitle.ts";
import type { Identities } from "./identities.ts";

/** The provider is asked again after this long at most, and has the chance to refuse. */
const REUSE_MS = 5 * 60_000;
/** A token must outlast its way to the service. */
const MARGIN_MS = 30_000;
/** A service's clock may be behind, so a token is still redacted for a while after its end. */
const AFTERLIFE_MS = 10 * 60_000;

export class TokenExchange {
  readonly #identities: Identities;
  readonly #store: () => Store;
  readonly #redactor: Redactor;
  /** By the subject token and what was asked for, and only ever in memory. */
  readonly #given = new Map<string, { token: Promise<string>; until: number }>();

  constructor(identities: Identities, store: () => Store, redactor: Redactor) {
    this.#identities = identities;
    this.#store = store;
    this.#redactor = redactor;
  }

  /** Whether they are still signed in, and still let in, is looked at every time. */
  async tokenFor(principal: string, wanted: ExchangeConfig): Promise<string> {
    try {
      const { accessToken } = await this.#subjectOf(principal);
      return await this.#exchanged(accessToken, wanted);
    } catch (error) {
      if (codeOf(error) !== "unauthenticated") throw error;
      const needs = `This needs a credential of ${quoted(principal)}'s own for ${wanted.audience ?? wanted.resource}.`;
      throw new CordonError("unauthenticated", `${needs} ${messageOf(error)}`);
    }
  }

  async #subjectOf(principal: string): Promise<Assertion> {
    const { sessions } = this.#store();
    for (const session of await sessions.list(principal)) {
      if (session.basis.kind !== "oidc") continue;
      const standing = await this.#identities.weighSession(session).catch(unlessRefused);
      if (standing) return standing.basis as Assertion;
    }
    const shown = await sessions.subjects.get(sessions.subjectName(principal));
    const standing = shown && (await this.#identities.weigh(shown).catch(unlessRefused));
    if (shown && standing?.entitlement.principal === principal) return shown;
    throw new CordonError("unauthenticated", "They have none: they must be signed in through the OIDC provider.");
  }

  #exchanged(subject: string, wanted: ExchangeConfig): Promise<string> {
    for (const [key, { until }] of this.#given) if (until <= Date.now()) this.#given.delete(key);
    const key = digestOf([subject, wanted]);
    const known = this.#given.get(key);
    if (known) return known.token;
    const exchange = async (): Promise<string> => {
      const { token, until } = await this.#identities.withProvider((provider) => provider.exchange(subject, wanted));
      if (token.length < MIN_SECRET_LENGTH || !/^[!-~]+$/.test(token)) {
        throw new CordonError("unauthenticated", "What the provider gave cannot be sent as a token.");
      }
      this.#redactor.learn(token, until + AFTERLIFE_MS);
      entry.until = Math.min(until - MARGIN_MS, entry.until);
      return token;
    };
    const entry = { token: exchange(), until: Date.now() + REUSE_MS };
    entry.token.catch(() => this.#given.delete(key));
    this.#given.set(key, entry);
    return entry.token;
  }
}

function unlessRefused(error: unknown): undefined {
  if (!isRefusal(error)) throw error;
}
