import { type SecretRef, showSecretRef } from "../../config/values.ts";

/** The end of a line about whatever is sent these. */
export function given(refs: readonly SecretRef[]): string {
  return refs.length > 0 ? `, given ${refs.map(showSecretRef).join(" and ")}` : "";
}
