import { randomBytes } from "node:crypto";
import { CordonError } from "./errors.ts";

export function newId(prefix: string): string {
  return `${prefix}_${randomBytes(10).toString("hex")}`;
}

/** The one of these that an id stands for. It may be cut to four digits, so that an empty variable picks out nothing. */
export function byId<T extends { id: string }>(candidates: readonly T[], given: string): T | undefined {
  if (!/^[a-z]+_[\da-f]{4}/.test(given)) return undefined;
  const [found, another] = candidates.filter(({ id }) => id.startsWith(given));
  if (another) throw new CordonError("usage", `More than one id starts with "${given}". Give more of it.`);
  return found;
}
