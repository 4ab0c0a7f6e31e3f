/** A publisher's side: beginning a pack, and signing one. */
import { createPrivateKey } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { MANIFEST, readPackFolder, SIGNATURE } from "../../config/packs/files.ts";
import { type Pack, parsePack } from "../../config/packs/manifest.ts";
import { readTextFile } from "../../config/text-file.ts";
import { name as validName } from "../../config/values.ts";
import { attempt, CordonError, messageOf } from "../../core/errors.ts";
import { skillsOf } from "../../tools/skill/packed.ts";
import { Issuer } from "../audit/issuer.ts";
import { replaceFile } from "../replace-file.ts";
import { signatureFor } from "./signature.ts";

const starter = (name: string): string => `name: ${JSON.stringify(name)}
version: 0.1.0
description: Summarises a file.

agents:
  summariser:
    instructions: Summarise what you are given in three sentences.

workflows:
  main:
    inputs:
      path: { type: string }
    steps:
      - id: file
        tool: fs.read
        with: { path: "\${{ inputs.path }}" }
      - agent: summariser
        prompt: "Summarise: \${{ steps.file }}"
`;

export function createPack(folder: string): void {
  const path = join(folder, MANIFEST);
  if (existsSync(path)) throw new CordonError("usage", `${path} exists already.`);
  try {
    mkdirSync(folder, { recursive: true });
    writeFileSync(path, starter(validName.safeParse(basename(folder)).data ?? "my-pack"), { flag: "wx" });
  } catch (error) {
    throw new CordonError("usage", `${path} cannot be written: ${messageOf(error)}`);
  }
}

export async function signPack(folder: string, issuer: Issuer): Promise<Pack> {
  const pack = await parsePack(readPackFolder(folder), folder);
  await skillsOf(pack.name, pack, false);
  replaceFile(join(folder, SIGNATURE), await signatureFor(pack, issuer));
  return pack;
}

/** `pack` is the folder that is to be signed, and then published. */
export function issuerIn(file: string, pack: string): Issuer {
  const text = readTextFile(file);
  const { crv, d } = attempt(() => createPrivateKey(text).export({ format: "jwk" })) ?? {};
  if (crv !== "Ed25519" || !d) {
    const advice = "`openssl genpkey -algorithm ed25519` makes one.";
    throw new CordonError("usage", `${file} is not an unencrypted Ed25519 private key in PEM form. ${advice}`);
  }
  const body = text.split("\n").find((line) => /^[\w+/=]{40,}$/.test(line)) ?? text;
  const [copy] = [...readPackFolder(pack)].find(([, bytes]) => bytes.includes(body)) ?? [];
  if (copy) throw new CordonError("usage", `The key is in the pack, as ${copy}, and would be published. Move it out.`);
  return new Issuer(Buffer.from(d, "base64url"));
}
