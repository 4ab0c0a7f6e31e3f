/** The OAuth device grant (RFC 8628). A device gets a session that rests on the credential of whoever allows it. */
import { hash, randomBytes, randomInt } from "node:crypto";
import { CordonError, messageOf } from "../../core/errors.ts";
import { isRefusal } from "../../runtime/identity/entitle.ts";
import type { DeviceRequest } from "../../store/sessions.ts";
import { codePage, confirmationPage, formOf, HTML, notice } from "../identity/pages.ts";
import { openSession, signInFirst } from "../identity/sessions.ts";
import { originOf } from "../perimeter.ts";
import { HttpError } from "../problem.ts";
import { type Open, openRoute, PEOPLE, type Routes, servedRoute } from "../route.ts";
import type { Site } from "../site.ts";

const GRANT = "urn:ietf:params:oauth:grant-type:device_code";
/** With no vowels, a code spells no word. Eight of these are 34 bits. */
const LETTERS = "BCDFGHJKLMNPQRSTVWXZ";
const LIFETIME_SECONDS = 600;
/** What strangers can have the server keep. */
const MOST_PENDING = 1000;
/** In ten minutes: the codes that one address may ask for, and those that one principal may try. */
const MOST_ATTEMPTS = 30;
const maxBody = 4096;

function spend(who: string, { deviceAttempts }: Site): void {
  if (deviceAttempts.add(who) <= MOST_ATTEMPTS) return;
  const headers = { "retry-after": String(deviceAttempts.secondsLeft) };
  throw new HttpError(429, "busy", "That is too many codes. Try again in ten minutes.", headers);
}

function tidy(typed: string): string {
  const letters = typed.toUpperCase().replace(/[^A-Z]/g, "");
  return `${letters.slice(0, 4)}-${letters.slice(4, 9)}`;
}

function noSuchCode(): CordonError {
  return new CordonError("forbidden", "No device is waiting with that code. Check it, or run `cordon login` again.");
}

function failure(error: string): Response {
  return Response.json({ error }, { status: 400 });
}

async function redeem(
  answer: NonNullable<DeviceRequest["answer"]>,
  { site, daemon, address }: Open,
): Promise<Response> {
  try {
    if (answer === "denied") throw new CordonError("forbidden", "The device was denied.");
    const shown = { ...(await daemon.project.identities.weigh(answer.basis)), ...answer };
    const { secret, seconds } = await openSession("device", shown, site);
    return Response.json({ access_token: secret, token_type: "Bearer", expires_in: seconds });
  } catch (error) {
    if (!isRefusal(error)) throw error;
    await site.register.turnedAway(undefined, address, "POST /oauth/token", messageOf(error));
    return failure("access_denied");
  }
}

export const DEVICE = {
  "POST /oauth/device": openRoute({
    id: "requestDeviceCode",
    summary: "Ask for a code that a person can confirm (RFC 8628)",
    roles: "anyone",
    output: "application/json",
    maxBody,
    async handle(_input, { request, site, home, address }) {
      spend(` ${address}`, site);
      const user_code = tidy(Array.from({ length: 8 }, () => LETTERS[randomInt(LETTERS.length)]).join(""));
      const device_code = `${user_code}.${randomBytes(32).toString("hex")}`;
      const asked = { digest: hash("sha256", device_code), address, until: Date.now() + LIFETIME_SECONDS * 1000 };
      if (!(await home.store.sessions.devices.add(user_code, asked, MOST_PENDING))) {
        throw new CordonError("busy", "Too many devices are waiting to be signed in. Try again in a few minutes.");
      }
      const verification_uri = `${originOf(request, site.config)}/device`;
      const where = { verification_uri, verification_uri_complete: `${verification_uri}?user_code=${user_code}` };
      return Response.json({ device_code, user_code, ...where, expires_in: LIFETIME_SECONDS, interval: 1 });
    },
  }),

  "POST /oauth/token": openRoute({
    id: "redeemDeviceCode",
    summary: "Trade a confirmed `device_code` for a token, once (RFC 8628)",
    roles: "anyone",
    output: "application/json",
    maxBody,
    async handle(_input, context) {
      const form = formOf(context.body);
      const { devices } = context.home.store.sessions;
      if (form.get("grant_type") !== GRANT) return failure("unsupported_grant_type");
      const code = form.get("device_code");
      if (!code) return failure("invalid_request");
      const name = tidy(code.slice(0, 9));
      const asked = await devices.get(name);
      // A code that has expired is forgotten, so one that never was gets the same answer.
      if (asked?.digest !== hash("sha256", code)) return failure("expired_token");
      if (!asked.answer) return failure("authorization_pending");
      return (await devices.take(name)) ? redeem(asked.answer, context) : failure("expired_token");
    },
  }),

  "GET /device": openRoute({
    id: "getDevicePage",
    summary: "Get the page for confirming a `user_code`, after signing in",
    roles: "anyone",
    output: HTML,
    maxBody,
    async handle(_input, context) {
      const { request, site, home } = context;
      const proof = await signInFirst(context);
      if (proof instanceof Response) return proof;
      const typed = new URL(request.url).searchParams.get("user_code");
      if (!typed) return codePage();
      spend(proof.caller.principal, site);
      const asked = await home.store.sessions.devices.get(tidy(typed));
      if (!asked || asked.answer) throw noSuchCode();
      return confirmationPage(tidy(typed), asked.address, proof.caller);
    },
  }),

  "POST /device": servedRoute({
    id: "decideDevice",
    summary: "Give the `decision`, `allow` or `deny`, on the `user_code` in a form",
    roles: PEOPLE,
    output: HTML,
    maxBody,
    async handle(_input, { body, site, home, caller, proof }) {
      const form = formOf(body);
      const isAllowed = form.get("decision") === "allow";
      const answer = isAllowed ? { basis: proof.basis, via: caller.via } : "denied";
      spend(caller.principal, site);
      const asked = await home.store.sessions.devices.change(tidy(form.get("user_code") ?? ""), (old) =>
        old.answer ? undefined : { ...old, answer },
      );
      if (!asked) throw noSuchCode();
      return isAllowed ? notice("Allowed", "Go back to the device.") : notice("Denied", "The device gets nothing.");
    },
  }),
} satisfies Routes;
