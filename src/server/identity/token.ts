/** What is sent as a Bearer: a token, what `cordon login` was given, or a provider's JWT. */
import type { IncomingMessage } from "node:http";
import { exchangesIn } from "../../config/identity.ts";
import { CordonError } from "../../core/errors.ts";
import { weighToken } from "../../runtime/identity/identities.ts";
import { isSessionSecret } from "../../store/sessions.ts";
import { TOKEN_PREFIX } from "../../store/tokens.ts";
import type { Site } from "../site.ts";
import type { Shown } from "./identify.ts";
import { shownBySession } from "./sessions.ts";

const JWT = /^[\w-]+\.[\w-]+\.[\w-]*$/;

export function bearerOf(authorization: string | null | undefined): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
}

export async function byBearer({ headers }: IncomingMessage, site: Site): Promise<Shown | undefined> {
  if (headers.authorization === undefined) return undefined;
  const given = bearerOf(headers.authorization) ?? "";
  if (isSessionSecret(given)) return shownBySession(given, "device", site);
  const shown = await shownByToken(given, site);
  await keepSubject(shown, site);
  return shown;
}

/** The store is read every time, so a revocation holds at once, in every process. */
export async function shownByToken(given: string, { daemon, config }: Site): Promise<Shown> {
  if (given.startsWith(TOKEN_PREFIX)) {
    const token = await daemon.home.store.tokens.find(given);
    const id = token?.id ?? "";
    return { ...weighToken(token), basis: { kind: "token", id }, via: id };
  }
  const audience = config.oidc?.audience;
  if (!audience || !JWT.test(given)) {
    const remedy = "`cordon token create` makes a token to send as a Bearer.";
    throw new CordonError("unauthenticated", `That credential is not known here. ${remedy}`);
  }
  const basis = await daemon.project.identities.withProvider((provider) => provider.check(given, audience));
  return { ...(await daemon.project.identities.weigh(basis)), basis, via: "a JWT" };
}

/** A run goes on after its request, maybe in another process. A JWT is kept only where a tool may need it. */
async function keepSubject({ basis, entitlement }: Shown, { daemon }: Site): Promise<void> {
  if (basis.kind !== "oidc" || exchangesIn(daemon.project.config).length === 0) return;
  const { sessions } = daemon.home.store;
  const name = sessions.subjectName(entitlement.principal);
  const kept = await sessions.subjects.get(name);
  const isAsGood =
    kept && kept.until >= basis.until && (await daemon.project.identities.weigh(kept).catch(() => undefined));
  if (kept?.accessToken !== basis.accessToken && !isAsGood) await sessions.subjects.set(name, basis);
}
