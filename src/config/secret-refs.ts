import { storeSecrets } from "./cluster.ts";
import type { McpServerConfig } from "./mcp.ts";
import { monitoringSecrets } from "./monitoring.ts";
import type { Config, ModelConfig } from "./schema.ts";
import type { SecretRef } from "./values.ts";

export function refsAmong(values: readonly (string | SecretRef | undefined)[]): SecretRef[] {
  return values.filter((value) => typeof value === "object");
}

export function modelSecrets(model: ModelConfig): SecretRef[] {
  return refsAmong([model.key, ...Object.values(model.aws ?? {}), ...Object.values(model.headers)]);
}

export function serverSecrets({ url, oauth, headers, command = [], env }: McpServerConfig): SecretRef[] {
  return refsAmong([url, oauth?.client_secret, ...Object.values(headers), ...command, ...Object.values(env)]);
}

export function searchSecrets({ web: { search } }: Config): SecretRef[] {
  return refsAmong([search?.key, ...Object.values(search?.headers ?? {})]);
}

export function allSecrets(config: Config): SecretRef[] {
  return [
    ...Object.values(config.models).flatMap(modelSecrets),
    ...Object.values(config.mcp).flatMap(serverSecrets),
    ...refsAmong(Object.values(config.mcp).map(({ lock_token }) => lock_token)),
    ...refsAmong(Object.values(config.credentials).map(({ secret }) => secret)),
    ...Object.values(config.a2a).flatMap(({ headers }) => refsAmong(Object.values(headers))),
    ...Object.values(config.triggers).flatMap(({ secret = [] }) => secret),
    ...searchSecrets(config),
    ...refsAmong([config.net.proxy_auth, config.server.oidc?.client_secret]),
    ...storeSecrets(config.store),
    ...monitoringSecrets(config),
  ];
}
