import { CordonError } from "../core/errors.ts";
import { newKey } from "../secrets/cipher.ts";
import { givenNewKey, masterKeyFile } from "../secrets/master-key.ts";
import { promoteNextKey, stageNextKey } from "../secrets/next-key.ts";
import type { Store } from "../store/store.ts";
import { type Environment, localUser } from "./environment.ts";

export interface Rotation {
  /** False when the store had the given key already, as it does after a rotation that was cut short. */
  rotated: boolean;
  /** The file that holds the new key; null when it is the operator's to keep. */
  key_file: string | null;
  old_key_file: string | null;
  /** Nothing that the old key opens is left in the database's files. */
  scrubbed: boolean;
  /** In a cluster, where that is never known. */
  caveat?: string;
}

export async function rotateMasterKey(store: Store, home: string, env: Environment): Promise<Rotation> {
  const given = givenNewKey(env)?.key;
  if (store.isCluster && !given) {
    throw new CordonError(
      "usage",
      "Every node of a cluster needs the new key first. Make one with `openssl rand -hex 32`, keep it safe, " +
        "start each node with it in CORDON_NEW_MASTER_KEY, and then run this with that variable too.",
    );
  }
  // A cluster's key file is one copy of many, and the operator's to replace.
  const file = env.CORDON_MASTER_KEY || store.isCluster ? undefined : masterKeyFile(home, env);
  // A key that was made here and printed would be lost to a kill, or to a closed pipe.
  if (!file && (!given || given.toString("hex") === env.CORDON_MASTER_KEY?.trim().toLowerCase())) {
    throw new CordonError(
      "usage",
      "The master key comes from CORDON_MASTER_KEY, which Cordon cannot change. Make another with " +
        "`openssl rand -hex 32`, keep it safe, and give it in CORDON_NEW_MASTER_KEY.",
    );
  }
  const rotated = await store.rotateKey(localUser(), async (inForce) => {
    const next = given ?? newKey();
    if (file) await promoteNextKey(file, inForce);
    if (file && !next.equals(inForce)) await stageNextKey(file, next);
    return next;
  });
  const retired = file && (await store.holdingKey((inForce) => promoteNextKey(file, inForce)));
  const { caveat } = store.eraser;
  const scrubbed = (await store.eraser.scrub()) && !caveat;
  return { rotated, key_file: file ?? null, old_key_file: retired ?? null, scrubbed, ...(caveat && { caveat }) };
}

/** The store opens whether or not this works, so a failure is left for the next rotation to report. */
export async function finishRotation(store: Store, file: string): Promise<void> {
  await store.holdingKey((inForce) => promoteNextKey(file, inForce)).catch(() => undefined);
}
