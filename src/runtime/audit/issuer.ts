/** What a home signs: W3C verifiable credentials 2.0 from a `did:key`, secured with JOSE as `vc+jwt`. */
import { createPrivateKey, createPublicKey, type KeyObject } from "node:crypto";
import { base58 } from "@scure/base";
import { CompactSign, compactVerify, decodeJwt } from "jose";
import { z } from "zod";
import { attempt, CordonError } from "../../core/errors.ts";
import { quoted, shorten } from "../../core/printable.ts";

export const CHECKPOINT = "CordonCheckpoint";
export const RECEIPT = "CordonRunReceipt";
export const PACK = "CordonPack";

/** The second gives a meaning to terms that no context defines. */
const CONTEXT = ["https://www.w3.org/ns/credentials/v2", "https://www.w3.org/ns/credentials/undefined-terms/v2"];
const HEADER = { alg: "EdDSA", typ: "vc+jwt", cty: "vc" };
/** What comes before an Ed25519 key: its seed in PKCS #8, and its public half in a `did:key`. */
const [PKCS8, MULTICODEC] = ["302e020100300506032b657004220420", "ed01"];
const DID_KEY = "did:key:";

const credentialOf = <T extends string, S extends z.ZodRawShape>(type: T, subject: S) =>
  z.looseObject({
    type: z.tuple([z.literal("VerifiableCredential"), z.literal(type)]),
    issuer: z.string(),
    validFrom: z.iso.datetime(),
    credentialSubject: z.looseObject(subject),
  });
const checkpoint = credentialOf(CHECKPOINT, { seq: z.int().min(0), hash: z.string().regex(/^[\da-f]{64}$/) });
const receipt = credentialOf(RECEIPT, { run: z.string(), name: z.string(), principal: z.string(), status: z.string() });

export type Checkpoint = z.output<typeof checkpoint>;
export type Receipt = z.output<typeof receipt>;

export class Issuer {
  readonly did: string;
  readonly #key: KeyObject;

  constructor(seed: Buffer) {
    this.#key = createPrivateKey({
      key: Buffer.from(PKCS8 + seed.toString("hex"), "hex"),
      format: "der",
      type: "pkcs8",
    });
    const own = Buffer.from(createPublicKey(this.#key).export({ format: "jwk" }).x as string, "base64url");
    this.did = `${DID_KEY}z${base58.encode(Buffer.concat([Buffer.from(MULTICODEC, "hex"), own]))}`;
  }

  sign(type: typeof CHECKPOINT | typeof RECEIPT | typeof PACK, credentialSubject: object): Promise<string> {
    const { did } = this;
    const now = new Date();
    const credential = {
      "@context": CONTEXT,
      type: ["VerifiableCredential", type],
      issuer: did,
      validFrom: now.toISOString(),
      credentialSubject,
      iss: did,
      iat: Math.floor(now.getTime() / 1000),
    };
    return new CompactSign(Buffer.from(JSON.stringify(credential)))
      .setProtectedHeader({ ...HEADER, kid: `${did}#${did.slice(DID_KEY.length)}` })
      .sign(this.#key);
  }
}

/**
 * Anyone can make a `did:key` and sign with it, so the key comes from the issuer that is expected, and never from what
 * is being checked. The verifier resolves to a credential, or to what is wrong with it.
 */
export function verifierFor(expected: string): (jwt: string) => Promise<Checkpoint | Receipt | string> {
  const key = publicKeyOf(expected);
  return async (jwt) => {
    const claimed = attempt(() => decodeJwt(jwt));
    if (!claimed) return "it is not a checkpoint or a receipt";
    if (claimed.issuer !== expected) {
      return `it names the issuer ${shorten(quoted(claimed.issuer ?? null), 80)}, and not ${expected}`;
    }
    if (!(await hasSignature(key, jwt))) return `it has been changed, or was not signed by ${expected}`;
    return (
      (checkpoint.safeParse(claimed).data ?? receipt.safeParse(claimed).data) ||
      "it is of a kind that this Cordon does not know"
    );
  };
}

export function isSignedBy(did: string, jwt: string): Promise<boolean> {
  return hasSignature(publicKeyOf(did), jwt);
}

function hasSignature(key: KeyObject, jwt: string): Promise<boolean> {
  return compactVerify(jwt, key, { algorithms: [HEADER.alg] }).then(Boolean, () => false);
}

export function isCheckpoint(credential: Checkpoint | Receipt): credential is Checkpoint {
  return credential.type[1] === CHECKPOINT;
}

function publicKeyOf(did: string): KeyObject {
  const encoded = /^did:key:z(\w{47})$/.exec(did)?.[1] ?? "";
  const bytes = Buffer.from(attempt(() => base58.decode(encoded)) ?? []);
  if (bytes.length !== 34 || bytes.toString("hex", 0, 2) !== MULTICODEC) {
    const problem = `${shorten(quoted(did), 80)} is not the did:key of an Ed25519 key.`;
    throw new CordonError("usage", `${problem} \`cordon audit issuer\` prints a home's.`);
  }
  return createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: bytes.toString("base64url", 2) } });
}
