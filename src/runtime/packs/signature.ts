/** pack.sig: a publisher's credential for one digest. */
import { decodeJwt } from "jose";
import { SIGNATURE } from "../../config/packs/files.ts";
import type { Pack } from "../../config/packs/manifest.ts";
import { attempt } from "../../core/errors.ts";
import { type Issuer, isSignedBy, PACK } from "../audit/issuer.ts";

export async function signatureFor({ name, version, digest }: Pack, issuer: Issuer): Promise<Buffer> {
  return Buffer.from(`${await issuer.sign(PACK, { name, version, digest })}\n`);
}

/** Who the signature says made it. That proves nothing by itself. */
export function claimedPublisher({ files }: Pack): string | undefined {
  const issuer = attempt(() => decodeJwt(String(files.get(SIGNATURE)).trim()).issuer);
  return typeof issuer === "string" && /^did:key:z\w{47}$/.test(issuer) ? issuer : undefined;
}

/** Says what is wrong, unless `publisher` has signed exactly these files. */
export async function signatureFault(pack: Pack, publisher: string): Promise<string | undefined> {
  const jwt = pack.files.get(SIGNATURE)?.toString().trim();
  if (jwt === undefined) return `is not signed, and must be by ${publisher}`;
  const claimed = claimedPublisher(pack);
  if (claimed && claimed !== publisher) return `is signed by ${claimed}, and not by ${publisher}`;
  if (!(await isSignedBy(publisher, jwt))) return `has a signature that ${publisher} did not make`;
  const { type, credentialSubject } = decodeJwt<{ type?: string[]; credentialSubject?: { digest?: string } }>(jwt);
  return type?.[1] === PACK && credentialSubject?.digest === pack.digest
    ? undefined
    : "has changed since it was signed";
}
