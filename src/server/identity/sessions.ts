import { CordonError } from "../../core/errors.ts";
import { isRefusal } from "../../runtime/identity/entitle.ts";
import type { Session } from "../../store/sessions.ts";
import type { Open } from "../route.ts";
import type { Site } from "../site.ts";
import type { Proof, Shown } from "./identify.ts";
import { redirect, SIGN_IN_PATH } from "./pages.ts";

/** A secret works only in the way that it was given out: a link's is no cookie, and a cookie is no Bearer. */
export async function shownBySession(secret: string, kind: Session["kind"], { daemon }: Site): Promise<Shown> {
  const found = await daemon.home.store.sessions.find(secret);
  const { entitlement, until } = await daemon.project.identities.weighSession(found?.kind === kind ? found : undefined);
  const { id } = found as Session;
  return { entitlement, until, basis: { kind: "session", id }, via: id };
}

export async function openSession(
  kind: Session["kind"],
  { entitlement, basis, via, until }: Shown,
  { daemon, config }: Site,
): Promise<{ secret: string; seconds: number }> {
  const end = Math.min(until, Date.now() + config.session);
  const { principal } = entitlement;
  const { secret } = await daemon.home.store.sessions.create({ kind, principal, basis, from: via, until: end });
  return { secret, seconds: Math.max(1, Math.floor((end - Date.now()) / 1000)) };
}

/** Of all who try one link, only the one who ends it gets in. */
export async function shownByLink(secret: string, { daemon }: Site): Promise<Shown> {
  const { sessions } = daemon.home.store;
  const link = await sessions.find(secret);
  if (link?.kind !== "link" || (await sessions.end([link], link.principal)).length === 0) {
    throw new CordonError(
      "unauthenticated",
      "That link has been used, or has expired. `cordon session link` makes one.",
    );
  }
  return { ...(await daemon.project.identities.weigh(link.basis)), basis: link.basis, via: link.id };
}

/** For a page: who has asked for it, or else the way to sign in and come back. */
export async function signInFirst({ request, identify }: Open): Promise<Proof | Response> {
  const { pathname, search } = new URL(request.url);
  return identify().catch((error: unknown) =>
    isRefusal(error)
      ? redirect(`${SIGN_IN_PATH}?next=${encodeURIComponent(pathname + search)}`)
      : Promise.reject(error),
  );
}
