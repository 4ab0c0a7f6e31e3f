import { receiverSecrets } from "../../config/monitoring.ts";
import { referencesTo } from "../../config/references.ts";
import type { Project } from "../project.ts";

/**
 * The credentials that a server uses by itself, outside any run. Recording each use would add an event for every poll,
 * and for every checkpoint of that event, so they are recorded with the configuration that puts them to work.
 */
export function standingCredentials({ config, toolbox }: Project): string[] | undefined {
  const { server, net, traces, checkpoints } = config;
  const triggers = Object.values(config.triggers);
  const watched = toolbox.servers.filter(({ name }) => triggers.some((trigger) => trigger.server === name));
  const own = referencesTo([
    ...[server.oidc?.client_secret, net.proxy_auth],
    ...triggers.flatMap(({ secret = [] }) => secret),
    ...[traces ?? {}, checkpoints ?? {}].flatMap(receiverSecrets),
  ]);
  const all = new Set([...(own ?? []), ...watched.flatMap(({ credentials = [] }) => credentials)]);
  return all.size > 0 ? [...all] : undefined;
}
