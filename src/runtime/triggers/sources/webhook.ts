/** Signed requests. Nothing is parsed until its signature has been checked, over the bytes as they came. */
import { createHmac, timingSafeEqual } from "node:crypto";
import type { Trigger } from "../../../config/triggers.ts";
import { CordonError } from "../../../core/errors.ts";
import type { Project } from "../../project.ts";
import { github } from "../webhooks/github.ts";
import type { Hook, Message, Scheme } from "../webhooks/scheme.ts";
import { slack } from "../webhooks/slack.ts";
import { standard } from "../webhooks/standard.ts";

const SCHEMES: Record<NonNullable<Trigger["webhook"]>, Scheme> = { github, slack, standard };

const TOLERANCE_SECONDS = 300;

/** A secret that is missing keeps the server from starting, and is not left for the first request to find. */
export async function webhook(trigger: Trigger, project: Project): Promise<undefined> {
  await keysOf(trigger, project);
  return undefined;
}

/** Throws unless the request is signed, and recent if its scheme can show that. */
export async function verified(trigger: Trigger, project: Project, hook: Hook): Promise<Message> {
  const scheme = schemeOf(trigger);
  const { signatures, prefix, time } = scheme.proof(hook.headers);
  const expected = (await keysOf(trigger, project)).map((key) =>
    // Node reads a header's bytes as Latin-1.
    Buffer.from(createHmac("sha256", key).update(prefix, "latin1").update(hook.body).digest(scheme.encoding)),
  );
  const isSigned = signatures
    .map((signature) => Buffer.from(signature))
    .some((given) => expected.some((own) => own.length === given.length && timingSafeEqual(own, given)));
  if (!isSigned) throw new CordonError("unauthenticated", "The request's signature is missing or wrong.");

  const isRecent = /^\d{1,12}$/.test(time ?? "") && Math.abs(Date.now() / 1000 - Number(time)) <= TOLERANCE_SECONDS;
  if (time !== undefined && !isRecent) {
    throw new CordonError("unauthenticated", "The request's time is more than five minutes from this server's.");
  }
  return scheme.read(hook);
}

function keysOf(trigger: Trigger, { secrets }: Project): Promise<Buffer[]> {
  const { keyOf = (secret) => Buffer.from(secret) } = schemeOf(trigger);
  return Promise.all((trigger.secret ?? []).map(async (ref) => keyOf(await secrets.reveal(ref))));
}

function schemeOf({ webhook }: Trigger): Scheme {
  return SCHEMES[webhook as keyof typeof SCHEMES];
}
