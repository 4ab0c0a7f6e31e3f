/** Secrets that the operator has bound to hosts. Where a request goes decides which it gets; its author does not. */
import type { Credential } from "../config/credentials.ts";
import { type SecretRef, showSecretRef } from "../config/values.ts";
import { CordonError } from "../core/errors.ts";
import { MIN_SECRET_LENGTH } from "../secrets/forms.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { allowedClasses, type Target, targetOf } from "./hosts.ts";

export function isBoundTo({ hosts }: Credential, target: Target): boolean {
  return allowedClasses(hosts, target).length > 0;
}

/** Half of the rule for plain HTTP. That the endpoint really is private is checked when it is dialled. */
export function checkTransport({ hosts }: Credential, url: URL): void {
  if (url.protocol === "https:" || allowedClasses(hosts, targetOf(url)).includes("private")) return;
  throw new CordonError("network", `The credential for ${url.host} is not sent over plain HTTP. Use https.`);
}

/** The secret, without its prefix. */
export async function revealBare(credential: Credential, secrets: Secrets): Promise<string> {
  if (credential.exchange) return secrets.exchanged(credential.exchange);
  const secret = credential.secret as SecretRef;
  const value = await secrets.reveal({ ...secret, prefix: undefined });
  if (value.length >= MIN_SECRET_LENGTH) return value;
  throw new CordonError("secret", `What ${showSecretRef(secret)} gives is too short to be redacted from replies.`);
}

/** For a request that Cordon makes itself. Of two credentials for one header, only the first is sent. */
export function sentTo(url: URL, credentials: readonly Credential[]): Credential[] {
  const bound = credentials.filter((credential) => credential.header && isBoundTo(credential, targetOf(url)));
  return bound.filter((credential) => credential === bound.find((other) => headerOf(other) === headerOf(credential)));
}

export async function credentialHeaders(
  credentials: readonly Credential[],
  secrets: Secrets,
  url: URL,
): Promise<Record<string, string>> {
  const headers: Record<string, string> = {};
  for (const credential of sentTo(url, credentials)) {
    checkTransport(credential, url);
    const header = headerOf(credential);
    const prefix = credential.exchange && header === "authorization" ? "Bearer " : (credential.secret?.prefix ?? "");
    headers[header] = prefix + (await revealBare(credential, secrets));
  }
  return headers;
}

function headerOf({ header = "" }: Credential): string {
  return header.toLowerCase();
}
