/** How the journal names a credential: by where it is kept, and never by its value. */
import { digestOf } from "../core/json.ts";
import type { ExchangeConfig } from "./identity.ts";
import type { SecretRef } from "./values.ts";

/** A secret, or what says where one comes from. */
type Source = SecretRef | { secret?: SecretRef; exchange?: ExchangeConfig };

/** Each once. It gives nothing for none, so that an event is no larger for a call that has no credential. */
export function referencesTo(sources: readonly (Source | undefined)[]): string[] | undefined {
  const names = new Set(sources.flatMap((source) => (source ? [referenceTo(source)] : [])));
  return names.size > 0 ? [...names] : undefined;
}

/** An export leaves the machine, and the arguments of a command can say more than its operator meant them to. */
function referenceTo(source: Source): string {
  if ("secret" in source && source.secret) return referenceTo(source.secret);
  if ("exchange" in source && source.exchange)
    return `exchange:${source.exchange.audience ?? source.exchange.resource}`;
  const { env, file, vault, command = [] } = source as SecretRef;
  if (env) return `env:${env}`;
  if (file) return `file:${file}`;
  return vault ? `vault:${vault}` : `command:${command[0]}#${digestOf(command).slice(0, 8)}`;
}
