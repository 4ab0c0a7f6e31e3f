/** Everything that is said to the OIDC provider. Import this file on first use. */
import * as jose from "jose";
import * as oauth from "oauth4webapi";
import type { ExchangeConfig, OidcConfig } from "../../config/identity.ts";
import type { Assertion } from "../../core/basis.ts";
import { CordonError, messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { endpointOf } from "../../net/hosts.ts";
import type { Fetch, Net } from "../../net/net.ts";
import type { Secrets } from "../../secrets/secrets.ts";
import { valuesOf } from "./entitle.ts";
import { Remembered } from "./remembered.ts";

/** A key that the provider has withdrawn is trusted for this long at most. */
const MAX_AGE_MS = 10 * 60_000;
const TIMEOUT_MS = 10_000;
const YEAR_MS = 366 * 24 * 3_600_000;
/** What a token is taken to last if the provider does not say. */
const USUAL_SECONDS = 300;
const ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token";

/** One attempt to sign in. The browser holds what these come from. */
export interface Attempt {
  state: string;
  nonce: string;
  verifier: string;
  redirectUri: string;
}

export class Provider {
  readonly #config: OidcConfig;
  readonly #client: oauth.Client;
  readonly #secrets: Secrets;
  readonly #claims: readonly string[];
  readonly #fetch: Fetch;
  readonly #metadata = new Remembered(() => this.#discover());
  readonly #keys = new Remembered(() => this.#fetchKeys());

  /** `claims` are those that the configuration goes by. */
  constructor(config: OidcConfig, claims: readonly string[], net: Net, secrets: Secrets) {
    this.#config = config;
    this.#client = { client_id: config.client_id ?? "" };
    this.#secrets = secrets;
    this.#claims = claims;
    // A provider may have its endpoints on other hosts. Those must be public, and so are reached only over TLS.
    const fetch = net.fetcher({ hosts: [endpointOf(config.issuer), "*"], maxBytes: 2 ** 20, confidential: true });
    this.#fetch = async (url, init) => {
      const response = await fetch(url, { ...init, redirect: "error", signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(
        (error: unknown) => Promise.reject(this.#unusable(error)),
      );
      if (response.status < 500 && response.status !== 429) return response;
      await response.body?.cancel();
      throw this.#unusable(`It answered with status ${response.status}.`);
    };
  }

  /** For a JWT that was sent as a Bearer. */
  async check(jwt: string, audience: string): Promise<Assertion> {
    const claims = await this.#verify(jwt, audience).catch(refusing("That JWT is not valid here"));
    if (claims.cnf) throw new CordonError("unauthenticated", "That JWT is bound to a key, so it is no Bearer.");
    return this.#assertion(audience, claims, (claims.exp as number) * 1000, jwt);
  }

  async signInUrl({ state, nonce, verifier, redirectUri }: Attempt): Promise<string> {
    const { scope } = this.#config;
    const url = URL.parse((await this.#metadata.get(MAX_AGE_MS)).authorization_endpoint ?? "");
    if (!url) throw this.#unusable("It has no authorization endpoint.");
    const query = {
      response_type: "code",
      client_id: this.#client.client_id,
      redirect_uri: redirectUri,
      scope,
      state,
      nonce,
      code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
      ...(scope.split(" ").includes("offline_access") && { prompt: "consent" }),
    };
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
    return url.href;
  }

  signIn(reply: URLSearchParams, { state, nonce, verifier, redirectUri }: Attempt): Promise<Assertion> {
    return this.#ask("The sign-in failed", async (as, client, auth) => {
      const code = oauth.validateAuthResponse(as, client, reply, state);
      const sent = await oauth.authorizationCodeGrantRequest(as, client, auth, code, redirectUri, verifier, this.#how);
      return this.#read(as, await oauth.processAuthorizationCodeResponse(as, client, sent, { expectedNonce: nonce }));
    });
  }

  /** `rotated` is told of a new refresh token at once, since the old one is spent whatever fails afterwards. */
  renew(old: Assertion, rotated: (refreshToken: string) => void): Promise<Assertion> {
    return this.#ask("The provider has ended the sign-in", async (as, client, auth) => {
      const sent = await oauth.refreshTokenGrantRequest(as, client, auth, old.refreshToken as string, this.#how);
      const tokens = await oauth.processRefreshTokenResponse(as, client, sent);
      if (tokens.refresh_token) rotated(tokens.refresh_token);
      return this.#read(as, tokens, old);
    });
  }

  /** RFC 8693. */
  exchange(subject: string, wanted: ExchangeConfig): Promise<{ token: string; until: number }> {
    return this.#ask("The provider would not exchange their token", async (as, client, auth) => {
      const grant = "urn:ietf:params:oauth:grant-type:token-exchange";
      const asked = Object.entries({ ...wanted, subject_token: subject }).filter(([, value]) => value);
      asked.push(["subject_token_type", ACCESS_TOKEN], ["requested_token_type", ACCESS_TOKEN]);
      const sent = await oauth.genericTokenEndpointRequest(as, client, auth, grant, asked, this.#how);
      const { access_token, expires_in } = await oauth.processGenericTokenEndpointResponse(as, client, sent);
      return { token: access_token, until: Date.now() + (expires_in ?? USUAL_SECONDS) * 1000 };
    });
  }

  get #how(): oauth.HttpRequestOptions<string, unknown> {
    // `confidential` sees to TLS, and allows loopback.
    return {
      [oauth.customFetch]: (url, init) => this.#fetch(url, init as RequestInit),
      [oauth.allowInsecureRequests]: true,
    };
  }

  async #ask<T>(
    failure: string,
    work: (as: oauth.AuthorizationServer, client: oauth.Client, auth: oauth.ClientAuth) => Promise<T>,
  ): Promise<T> {
    const { client_secret, client_auth } = this.#config;
    const withSecret = client_auth === "post" ? oauth.ClientSecretPost : oauth.ClientSecretBasic;
    const auth = client_secret ? withSecret(await this.#secrets.reveal(client_secret)) : oauth.None();
    return work(await this.#metadata.get(MAX_AGE_MS), this.#client, auth).catch(refusing(failure));
  }

  /** A renewal need not bring an ID token. */
  async #read(as: oauth.AuthorizationServer, tokens: oauth.TokenEndpointResponse, old?: Assertion): Promise<Assertion> {
    const { id_token, access_token, expires_in, refresh_token = old?.refreshToken } = tokens;
    const { client_id } = this.#client;
    const signed = id_token ? await this.#verify(id_token, client_id) : undefined;
    let claims = signed ?? (old as Assertion).claims;
    if (old && claims.sub !== old.claims.sub) throw new Error("it now names another subject");
    if (as.userinfo_endpoint && (!signed || this.#claims.some((claim) => valuesOf(claims, claim).length === 0))) {
      const sent = await oauth.userInfoRequest(as, this.#client, access_token, this.#how);
      const more = (await oauth.processUserInfoResponse(as, this.#client, claims.sub as string, sent)) as JsonObject;
      // An address and the word that it is verified must come from one source.
      const { email = null, email_verified = false } = signed?.email && "email_verified" in signed ? signed : more;
      claims = { ...more, ...signed, email, email_verified };
    }
    const lasts = expires_in ?? (signed ? Infinity : USUAL_SECONDS);
    const until = Math.min(Date.now() + lasts * 1000, ((signed?.exp as number) ?? Infinity) * 1000);
    return { ...this.#assertion(client_id, claims, until, access_token), refreshToken: refresh_token };
  }

  #assertion(audience: string, claims: JsonObject, end: number, accessToken: string): Assertion {
    const until = Math.min(end, Date.now() + YEAR_MS);
    return { kind: "oidc", issuer: this.#config.issuer, audience, claims, until, accessToken };
  }

  async #verify(jwt: string, audience: string): Promise<JsonObject> {
    const { issuer } = await this.#metadata.get(MAX_AGE_MS);
    const { algorithms } = this.#config;
    // The tolerance is for `nbf`. Whoever weighs an assertion holds it to its end exactly.
    const demands = { issuer, audience, algorithms, requiredClaims: ["sub", "exp"], clockTolerance: 30 };
    const attempt = async (maxAgeMs: number): Promise<JsonObject> =>
      (await jose.jwtVerify(jwt, await this.#keys.get(maxAgeMs), demands)).payload as JsonObject;
    return attempt(MAX_AGE_MS).catch((error: unknown) => {
      const { JWKSNoMatchingKey, JWSSignatureVerificationFailed } = jose.errors;
      const mayBeRotated = error instanceof JWKSNoMatchingKey || error instanceof JWSSignatureVerificationFailed;
      return mayBeRotated ? attempt(0) : Promise.reject(error);
    });
  }

  async #discover(): Promise<oauth.AuthorizationServer> {
    const issuer = new URL(this.#config.issuer);
    const sent = await oauth.discoveryRequest(issuer, this.#how);
    return oauth.processDiscoveryResponse(issuer, sent).catch((error) => Promise.reject(this.#unusable(error)));
  }

  async #fetchKeys(): Promise<jose.JWTVerifyGetKey> {
    const sent = await this.#fetch((await this.#metadata.get(MAX_AGE_MS)).jwks_uri ?? "");
    return sent
      .json()
      .then((keys) => jose.createLocalJWKSet(keys as jose.JSONWebKeySet))
      .catch(() => Promise.reject(this.#unusable("What it gives as its keys is no JWK Set.")));
  }

  #unusable(error: unknown): CordonError {
    return new CordonError("network", `Cannot use the OIDC provider at ${this.#config.issuer}: ${messageOf(error)}`);
  }
}

/** Of a provider's own words only its code is passed on, since the rest may quote a token. */
function refusing(failure: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof CordonError) throw error;
    const isTheirs = error instanceof oauth.ResponseBodyError || error instanceof oauth.AuthorizationResponseError;
    const why = isTheirs ? (/^[a-z_]{1,40}$/.exec(error.error)?.[0] ?? "no reason is given") : messageOf(error);
    throw new CordonError("unauthenticated", `${failure}: ${why}.`);
  };
}
