/** The client's side of the device grant (RFC 8628). */
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { send } from "../../client/transport.ts";
import type { Caller } from "../../core/caller.ts";
import { CordonError, messageOf } from "../../core/errors.ts";
import { shorten, visible } from "../../core/printable.ts";
import { type Remote, remoteAt, savedToken, withLogins } from "../remote.ts";
import type { Session } from "../session.ts";

const TIMEOUT_MS = 30_000;
const GRANT = "urn:ietf:params:oauth:grant-type:device_code";

const seconds = z
  .number()
  .positive()
  .max(366 * 86_400);
const code = z.object({
  device_code: z.string(),
  user_code: z.string().max(20),
  verification_uri_complete: z.url({ protocol: /^https?$/ }).max(500),
  expires_in: seconds,
  interval: z.number().min(1).max(60),
});
const granted = z.object({ access_token: z.string().regex(/^[!-~]+$/), expires_in: seconds });
const answer = z.union([granted, z.object({ error: z.string() })]);

export async function login(session: Session): Promise<void> {
  const [{ terminal, env }, remote] = [session, remoteOf(session)];
  // A home that cannot be opened is found out before anyone is asked to confirm.
  const old = await withLogins(env, (logins) => logins.get(remote.name));
  const asked = await post(remote, "/oauth/device", {}, code);
  terminal.note(visible(`Open ${asked.verification_uri_complete}`));
  terminal.note(visible(`and check that it shows ${asked.user_code}.`));
  const { access_token: token, expires_in } = await confirmed(remote, asked);
  const until = Date.now() + expires_in * 1000;
  await withLogins(env, (logins) => logins.set(remote.name, { token, until }));
  if (old) await signOut(remote, old.token).catch(() => undefined);
  const { principal, role } = (await send({ ...remote, token }, "GET /v1/me", {})) as Caller;
  terminal.note(
    visible(`Signed in to ${remote.name} as ${principal} (${role}), until ${new Date(until).toISOString()}.`),
  );
  if (env.CORDON_TOKEN) terminal.note("CORDON_TOKEN is set, and is used in its place until you unset it.");
}

export async function logout(session: Session): Promise<void> {
  const remote = remoteOf(session);
  const token = await savedToken(remote.name, session.env);
  if (!token) return session.terminal.note(visible(`You are not signed in to ${remote.name}.`));
  await withLogins(session.env, (logins) => logins.take(remote.name));
  await signOut(remote, token).catch((error: unknown) => {
    const problem = "The token is forgotten here, but the server was not told. `cordon session revoke` ends it there.";
    throw new CordonError("network", `${problem} ${messageOf(error)}`);
  });
  session.terminal.note(visible(`Signed out of ${remote.name}.`));
}

function remoteOf({ server }: Session): Remote {
  if (server) return remoteAt(server);
  throw new CordonError("usage", "Name the server, with --server URL or CORDON_SERVER.");
}

async function signOut(remote: Remote, token: string): Promise<void> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  await ((await send({ ...remote, token }, "POST /auth/sign-out", {}, { signal })) as Response).text();
}

async function confirmed(remote: Remote, asked: z.output<typeof code>): Promise<z.output<typeof granted>> {
  const end = Date.now() + asked.expires_in * 1000;
  for (let { interval } = asked; Date.now() < end; ) {
    await sleep(interval * 1000);
    const reply = await post(
      remote,
      "/oauth/token",
      { grant_type: GRANT, device_code: asked.device_code },
      answer,
    ).catch(
      // A server that is busy, or restarting, still has the code.
      () => ({ error: "slow_down" }),
    );
    if (!("error" in reply)) return reply;
    if (reply.error === "access_denied") throw new CordonError("forbidden", "The sign-in was denied.");
    if (reply.error === "slow_down") interval += 5;
    else if (reply.error !== "authorization_pending") break;
  }
  throw new CordonError("timeout", "The code has expired. Run `cordon login` again.");
}

async function post<T>(remote: Remote, path: string, form: Record<string, string>, schema: z.ZodType<T>): Promise<T> {
  const response = await remote.fetch(new URL(path, remote.url), {
    method: "POST",
    body: new URLSearchParams({ client_id: "cordon-cli", ...form }),
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const body = (await response.json().catch(() => undefined)) as { detail?: unknown } | undefined;
  const { data } = schema.safeParse(body);
  if (data) return data;
  const why = typeof body?.detail === "string" ? body.detail : "Its reply is not one of Cordon's. Check the URL.";
  throw new CordonError("network", visible(`Cannot sign in to ${remote.name}. ${shorten(why, 300)}`));
}
