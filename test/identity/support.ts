import { generateKeyPairSync, randomUUID } from "node:crypto";
import { decodeJwt, SignJWT } from "jose";
import Provider, { errors } from "oidc-provider";
import { expect } from "vitest";
import { served } from "../server/support.ts";
import { serve } from "../support/http.ts";

export const AUDIENCE = "https://cordon.example.com";
const SECRET = "the-client-secret";
const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";

const PEOPLE = {
  ada: { email: "Ada@example.com", email_verified: true, groups: ["staff"] },
  bob: { email: "bob@example.com", email_verified: true, groups: ["staff"] },
  olga: { email: "olga@example.com", email_verified: true, groups: ["staff", "admins"] },
  mallory: { email: "ada@example.com", email_verified: false, groups: ["staff"] },
  guest: { email: "guest@elsewhere.example", email_verified: true, groups: [] },
};

export const ACCESS = [
  { oidc: { groups: "admins" }, role: "operator" },
  { oidc: { email: "*@example.com" }, role: "user", run: "helper" },
  { oidc: { sub: "ci", client_id: "ci" }, name: "builds", role: "agent" },
];

/** The `oidc-provider` library, with a login page that signs in whoever is in `person`. */
export async function oidcProvider() {
  let handle;
  const { url } = await serve((request, response) => {
    idp.paths.push(new URL(request.url, url).pathname);
    return idp.isDown ? response.writeHead(503).end() : handle(request, response);
  });
  const idp = {
    url,
    paths: [],
    people: structuredClone(PEOPLE),
    /** Seconds. */
    lifetime: 3600,
    /** `{ subject, token, who, audience }` for each exchange. */
    exchanged: [],

    /** Starts afresh, with a new key alone. */
    start(callback = "http://127.0.0.1/unused") {
      const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
      Object.assign(idp, { privateKey, kid: randomUUID() });
      const provider = new Provider(url, settings(idp, callback));
      provider.registerGrantType(EXCHANGE, (context) => exchange(idp, provider, context), [
        "subject_token",
        "subject_token_type",
        "audience",
      ]);
      const rest = provider.callback();
      handle = (request, response) =>
        request.url.startsWith("/interaction/") ? logIn(idp, provider, request, response) : rest(request, response);
    },

    /** By the client credentials grant. */
    async serviceToken(resource = AUDIENCE) {
      const body = new URLSearchParams({ grant_type: "client_credentials", resource });
      const headers = { authorization: `Basic ${btoa(`ci:${SECRET}`)}` };
      return (await (await fetch(`${url}/token`, { method: "POST", headers, body })).json()).access_token;
    },

    /** A JWT of any shape, under the provider's key. */
    sign: (claims, key = idp.privateKey, alg = "ES256") =>
      new SignJWT({ iss: url, aud: AUDIENCE, sub: "ci", client_id: "ci", exp: Date.now() / 1000 + 600, ...claims })
        .setProtectedHeader({ alg, kid: idp.kid })
        .sign(key),
  };
  return idp;
}

function settings(idp, callback) {
  const lifetime = () => idp.lifetime;
  const getResourceServerInfo = (_context, audience) => ({
    audience,
    scope: "",
    accessTokenFormat: "jwt",
    jwt: { sign: { alg: "ES256" } },
  });
  return {
    jwks: { keys: [{ ...idp.privateKey.export({ format: "jwk" }), kid: idp.kid }] },
    clientDefaults: { id_token_signed_response_alg: "ES256" },
    clients: [
      {
        client_id: "cordon",
        redirect_uris: [callback],
        grant_types: ["authorization_code", "refresh_token", EXCHANGE],
      },
      { client_id: "ci", redirect_uris: [], response_types: [], grant_types: ["client_credentials"] },
    ].map((client) => ({ ...client, client_secret: SECRET })),
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    cookies: { keys: ["a-key-for-cookies"] },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    ttl: Object.fromEntries([
      ...["IdToken", "AccessToken"].map((kind) => [kind, lifetime]),
      ...["ClientCredentials", "RefreshToken", "Interaction", "Session", "Grant"].map((kind) => [kind, 86_400]),
    ]),
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      resourceIndicators: { enabled: true, getResourceServerInfo },
    },
    findAccount: (_context, sub) => idp.people[sub] && { accountId: sub, claims: () => ({ sub, ...idp.people[sub] }) },
  };
}

async function logIn({ person: accountId }, provider, request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}

async function exchange(idp, provider, context) {
  const { subject_token: subject, audience } = context.oidc.params;
  const who = subject.includes(".") ? decodeJwt(subject).sub : (await provider.AccessToken.find(subject))?.accountId;
  if (!who || idp.refuses === who) throw new errors.InvalidRequest(`${subject} will not do`);
  const token = `${who}-${randomUUID()}`;
  idp.exchanged.push({ subject, token, who, audience });
  const issued_token_type = "urn:ietf:params:oauth:token-type:access_token";
  context.body = { access_token: token, token_type: "Bearer", issued_token_type, expires_in: 300 };
}

/** A server that goes by a provider. `reload(server, more)` puts other settings in force. */
export async function withProvider({ config = {}, env, oidc: more, ...options } = {}) {
  const idp = await oidcProvider();
  const client = { client_id: "cordon", client_secret: { env: "CLIENT_SECRET" } };
  const oidc = { issuer: idp.url, audience: AUDIENCE, ...client, principal: "email", ...more };
  const whole = (server) => ({ ...config, server: { oidc, access: ACCESS, ...server } });
  const scene = await served({ ...options, config: whole(), env: { CLIENT_SECRET: SECRET, ...env } });
  const admin = await scene.as("admin", "operator");
  const restartProvider = () => idp.start(`${scene.url}/auth/callback`);
  restartProvider();
  return Object.assign(scene, {
    idp,
    oidc,
    admin,
    restartProvider,
    async reload(server) {
      scene.configure(whole(server));
      expect(await admin.send("POST /v1/reload")).toMatchObject({ status: 200 });
    },
    /** A browser that has been through the provider. `landed` is the last reply that it got. */
    async signIn(person, next = "/v1/me") {
      const tab = browser(scene);
      idp.person = person;
      return Object.assign(tab, { landed: await tab.visit(`/auth/oidc?next=${encodeURIComponent(next)}`) });
    },
  });
}

/** Keeps cookies, and sends its Origin with every change, as a browser on one of the server's pages does. */
export function browser(scene) {
  const jar = new Map();
  const tab = {
    jar,
    async fetch(url, { headers, ...init } = {}) {
      const cookie = [...jar].map((pair) => pair.join("=")).join("; ");
      const own = { cookie, accept: "text/html", origin: init.method === "GET" ? undefined : init.method && scene.url };
      const sent = Object.entries({ ...own, ...headers }).filter(([, value]) => value);
      const response = await fetch(new URL(url, scene.url), { ...init, headers: sent, redirect: "manual" });
      for (const line of response.headers.getSetCookie()) {
        const [, name, value] = /^([^=]+)=([^;]*)/.exec(line);
        if (value) jar.set(name, value);
        else jar.delete(name);
      }
      const [{ status, headers: got }, text] = [response, await response.text()];
      const json = /json/.test(got.get("content-type")) ? JSON.parse(text) : undefined;
      return { status, headers: got, text, json, location: got.get("location"), url: response.url };
    },
    /** Follows redirects, and stops short of one that leads to `before`. */
    async visit(url, before) {
      const reply = await tab.fetch(url);
      if (!reply.location || (before && reply.location.includes(before))) return reply;
      return tab.visit(new URL(reply.location, reply.url), before);
    },
    submit: (path, form = {}, headers = {}) =>
      tab.fetch(path, { method: "POST", body: new URLSearchParams(form), headers }),
    send(route, body, headers) {
      const [method, path] = route.split(" ");
      return tab.fetch(path, { method, body: body && JSON.stringify(body), headers });
    },
    me: () => tab.send("GET /v1/me"),
  };
  return tab;
}

export const bearer = (token) => ({ authorization: `Bearer ${token}` });
