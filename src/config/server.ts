/** The `server` section of cordon.yaml. */
import ipaddr from "ipaddr.js";
import { z } from "zod";
import type { Problem } from "./document.ts";
import { accessRule, identityProblems, oidc } from "./identity.ts";
import type { Config } from "./schema.ts";
import { duration, httpUrl, listOf, size } from "./values.ts";

const path = z.string().min(1);
const address = z.string().refine(ipaddr.isValid, "must be an IP address, such as 127.0.0.1 or 0.0.0.0.");
const network = z
  .string()
  .refine(
    (text) => ipaddr.isValid(text) || ipaddr.isValidCIDR(text),
    "must be an address or a range, as in 10.0.0.0/8.",
  );

export const USUALLY_RUNNING = 256;

export const server = z.strictObject({
  host: address.default("127.0.0.1").describe("The address to listen on."),
  port: z.int().min(0).max(65_535).default(7878).describe("The port to listen on; 0 takes any that is free."),
  socket: path.optional().describe("A Unix socket to listen on, in place of the address."),
  url: httpUrl
    .refine((text) => new URL(text).href === `${new URL(text).origin}/`, "must have no path.")
    .optional()
    .describe("Where people reach it. Required off loopback."),
  tls: z
    .strictObject({
      cert: path.describe("The server's certificate."),
      key: path.describe("Its private key."),
      client_ca: path.optional().describe("The authorities whose client certificates are accepted."),
    })
    .optional()
    .describe("Serves HTTPS with these PEM files."),
  oidc: oidc.optional().describe("The provider that vouches for people and services."),
  access: z.array(accessRule).default([]).describe("What claims and certificates are granted. The first match wins."),
  session: duration("30d").prefault("12h").describe("How long a sign-in lasts at most."),
  proxy: listOf(network).default([]).describe("The proxies in front of it, which see to TLS."),
  max_body: size("1KiB", "64MiB").prefault("4MiB").describe("The largest body of a request."),
  requests_per_minute: z.int().min(1).default(3000).describe("The most that each principal may send."),
  connections: z.int().min(1).default(1000).describe("Requests and streams that a principal has open at once."),
  running: z
    .int()
    .min(0)
    .max(100_000)
    .default(USUALLY_RUNNING)
    .describe("Runs that are driven at once. In a cluster, 0 leaves all to workers."),
  queue: z.int().min(0).max(1_000_000).default(10_000).describe("Runs that wait for their turn."),
  drain: duration("1h").prefault("20s").describe("How long runs go on after SIGTERM."),
});

export type ServerConfig = z.output<typeof server>;

export function isLoopback(host: string): boolean {
  return ipaddr.process(host).range() === "loopback";
}

/** A token is as good as a password, so it crosses no network in the clear. */
export function settleServer(config: Config, resolve: (path: string) => string): Problem[] {
  const { server } = config;
  const { host, url, tls, proxy, socket } = server;
  server.socket &&= resolve(server.socket);
  server.url &&= new URL(server.url).origin;
  if (tls)
    server.tls = { cert: resolve(tls.cert), key: resolve(tls.key), client_ca: tls.client_ca && resolve(tls.client_ca) };
  const isExposed = !socket && !isLoopback(host);
  const problems: [isSo: unknown, key: string, message: string][] = [
    [
      isExposed && !tls && proxy.length === 0,
      "host",
      `${host} is not loopback, so the server needs \`tls\`, or a \`proxy\` in front of it that sees to TLS.`,
    ],
    [isExposed && !url, "host", `${host} is not loopback, so the server needs the \`url\` at which people reach it.`],
    [url?.startsWith("http:") && (isExposed || tls), "url", "server.url must start with https://."],
    [socket && tls, "tls", "a Unix socket has no TLS. Remove one of the two."],
  ];
  const own = problems.filter(([isSo]) => isSo).map(([, key, message]) => ({ path: ["server", key], message }));
  return [...own, ...identityProblems(config)];
}
