/** How a browser gets a session, and gives it up. */
import { createHmac, randomBytes } from "node:crypto";
import { CordonError } from "../../core/errors.ts";
import type { Attempt } from "../../runtime/identity/provider.ts";
import { readCookie, requireOwnPage, setCookie } from "../identity/cookies.ts";
import type { Shown } from "../identity/identify.ts";
import { formOf, HTML, linkPage, MAX_FORM_BYTES, notice, redirect, signInPage } from "../identity/pages.ts";
import { openSession, shownByLink } from "../identity/sessions.ts";
import { bearerOf, shownByToken } from "../identity/token.ts";
import { originOf } from "../perimeter.ts";
import { type Open, openRoute, type Routes } from "../route.ts";

const ATTEMPT_SECONDS = 600;
const MAX_PATH = 1000;
const page = { roles: "anyone", output: HTML, maxBody: MAX_FORM_BYTES } as const;

/** A path on this origin, whatever was given. One that starts with two slashes would name another host. */
function pathOf(given: string | null | undefined): string {
  const base = "http://cordon.invalid";
  const url = URL.parse(given ?? "/", base);
  const path = url?.href.startsWith(`${base}/`) ? url.href.slice(base.length) : "/";
  return path.startsWith("//") || path.length > MAX_PATH ? "/" : path;
}

function queryOf({ request }: Open): URLSearchParams {
  return new URL(request.url).searchParams;
}

/** All of it comes from a seed in the browser's cookie, so a stranger who begins to sign in has nothing stored. */
function attemptOf(seed: string, { request, site }: Open): Attempt {
  if (!site.config.oidc?.client_id) throw new CordonError("not_found", "This server has no single sign-on.");
  const derive = (purpose: string): string => createHmac("sha256", seed).update(purpose).digest("base64url");
  const redirectUri = `${originOf(request, site.config)}/auth/callback`;
  return { state: derive("state"), nonce: derive("nonce"), verifier: derive("verifier"), redirectUri };
}

async function signedIn(shown: Shown, next: string | null | undefined, context: Open): Promise<Response> {
  const { site, address } = context;
  const { secret, seconds } = await openSession("browser", shown, site);
  await site.register.cameIn({ ...shown.entitlement, via: shown.via }, address);
  return redirect(pathOf(next), setCookie("session", secret, seconds, site), setCookie("attempt", "", 0, site));
}

export const SIGN_IN = {
  "GET /auth/sign-in": openRoute({
    ...page,
    id: "getSignInPage",
    summary: "Get the page for signing in. `next` is the path to go to afterwards",
    async handle(_input, context) {
      const query = queryOf(context);
      const [next, link] = [pathOf(query.get("next")), query.get("link")];
      if (link) return linkPage(link, next);
      const proof = await context.identify().catch(() => undefined);
      return signInPage(next, Boolean(context.site.config.oidc?.client_id), proof?.caller);
    },
  }),

  "POST /auth/sign-in": openRoute({
    ...page,
    id: "signIn",
    summary: "Trade the `token` or the `link` in a form for a session's cookie",
    status: 303,
    async handle(_input, context) {
      const { request, site } = context;
      const form = formOf(context.body);
      requireOwnPage(request.headers.get("origin"));
      const [link, token] = [form.get("link"), form.get("token")?.trim() ?? ""];
      return signedIn(await (link ? shownByLink(link, site) : shownByToken(token, site)), form.get("next"), context);
    },
  }),

  "GET /auth/oidc": openRoute({
    ...page,
    id: "beginSingleSignOn",
    summary: "Go to the OIDC provider to sign in",
    status: 303,
    async handle(_input, context) {
      const seed = randomBytes(32).toString("hex");
      const next = pathOf(queryOf(context).get("next"));
      const attempt = attemptOf(seed, context);
      const url = await context.daemon.project.identities.withProvider((provider) => provider.signInUrl(attempt));
      return redirect(url, setCookie("attempt", seed + next, ATTEMPT_SECONDS, context.site));
    },
  }),

  "GET /auth/callback": openRoute({
    ...page,
    id: "finishSingleSignOn",
    summary: "Come back from the OIDC provider",
    status: 303,
    async handle(_input, context) {
      const { request, site, daemon } = context;
      const cookie = readCookie(request.headers.get("cookie"), "attempt", site) ?? "";
      const [, seed = "", next] = /^([\da-f]{64})(.*)$/.exec(cookie) ?? [];
      const attempt = attemptOf(seed, context);
      if (!seed) {
        const remedy = `Begin again at ${originOf(request, site.config)}.`;
        throw new CordonError("forbidden", `This browser has not begun to sign in, or took too long. ${remedy}`);
      }
      const basis = await daemon.project.identities.withProvider((it) => it.signIn(queryOf(context), attempt));
      return signedIn({ ...(await daemon.project.identities.weigh(basis)), basis, via: basis.issuer }, next, context);
    },
  }),

  "POST /auth/sign-out": openRoute({
    ...page,
    id: "signOut",
    summary: "End the session that this request comes with, and all that came from it",
    async handle(_input, { request: { headers }, site, home: { store } }) {
      const bearer = bearerOf(headers.get("authorization"));
      if (!bearer) requireOwnPage(headers.get("origin"));
      // To hold its secret is enough, so that someone who has lost their access can still end it.
      const session = await store.sessions.find(bearer ?? readCookie(headers.get("cookie"), "session", site) ?? "");
      if (session) await store.sessions.end([session], session.principal);
      const response = notice("Signed out", "So is any device that you signed in from this session.");
      response.headers.append(...setCookie("session", "", 0, site));
      return response;
    },
  }),
} satisfies Routes;
