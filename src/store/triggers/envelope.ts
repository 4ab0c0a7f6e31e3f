/** A value under a key of its own, which is among the runs'. So it is rotated as they are, and erased by dropping that. */
import { attempt } from "../../core/errors.ts";
import { newKey, seal, unseal } from "../../secrets/cipher.ts";
import type { Sql } from "../database.ts";
import { type Keyring, wrapKey } from "../keyring.ts";
import { addRunKey, dropRunKey } from "../run-keys.ts";
import { keyOf } from "../run-row.ts";

/** Whatever was sealed under this id before can no longer be opened. */
export async function enclose(sql: Sql, master: Buffer, id: string, context: string, value: unknown): Promise<Buffer> {
  const key = newKey();
  await dropRunKey(sql, id);
  await addRunKey(sql, id, wrapKey(master, id, key));
  return seal(key, context, JSON.stringify(value));
}

/** Nothing, if it is damaged. */
export async function disclose<T>(
  sql: Sql,
  keys: Keyring,
  id: string,
  context: string,
  sealed: Buffer | null,
): Promise<T | undefined> {
  const key = sealed && (await keyOf(sql, keys, id));
  if (!sealed || !key || typeof key === "string") return undefined;
  return attempt(() => JSON.parse(unseal(key, context, sealed).toString()));
}
