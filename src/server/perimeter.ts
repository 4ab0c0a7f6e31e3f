/** Where a request comes from, and whether it was meant for this server. */
import type { IncomingMessage } from "node:http";
import ipaddr from "ipaddr.js";
import { isLoopback, type ServerConfig } from "../config/server.ts";
import { CordonError } from "../core/errors.ts";

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];

/** Each proxy adds the address that it saw, so the last that is not a declared proxy's is the client's. */
export function addressOf({ socket, headers }: IncomingMessage, { proxy }: ServerConfig): string {
  const forwarded = String(headers["x-forwarded-for"] ?? "").split(",");
  const hops = [...forwarded.map((hop) => hop.trim()), socket.remoteAddress ?? ""];
  if (!socket.remoteAddress) return "socket";
  const client = hops.findLast((hop) => !isAmong(proxy, hop)) ?? "";
  return ipaddr.process(ipaddr.isValid(client) ? client : socket.remoteAddress).toString();
}

/** A page in a browser can have a name of its own resolve to this server, and can send to it from anywhere. */
export function requireMeantForUs({ socket, headers }: IncomingMessage, config: ServerConfig): void {
  const { url, tls, proxy, host: listening } = config;
  const { remoteAddress: peer } = socket;
  const refuse = (message: string): never => {
    throw new CordonError("forbidden", message);
  };
  const isNear = !peer || isLoopback(peer);
  if (!tls && !isNear && !isAmong(proxy, peer)) refuse("This server is reached only through its proxy.");

  const scheme = tls ? "https:" : "http:";
  const own = url ? new URL(url) : undefined;
  const asked = URL.parse(`${scheme}//${headers.host}`);
  // Any port will do, since a tunnel or a container may have changed it.
  const isLocal = isNear && (!peer || [...LOOPBACK_NAMES, listening].includes(asked?.hostname ?? ""));
  if (!isLocal && (!own || asked?.hostname !== own.hostname)) refuse("The Host header does not name this server.");
  const origins = [own?.origin, isLocal && peer ? asked?.origin : undefined];
  if (headers.origin !== undefined && !origins.includes(headers.origin)) {
    refuse("Requests from other origins are refused.");
  }
}

/** Where people reach the server, for a request that was meant for it. */
export function originOf(request: Request, { url }: ServerConfig): string {
  return url ?? new URL(request.url).origin;
}

function isAmong(networks: readonly string[], address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  return networks.some((network) => {
    const [base, bits] = network.includes("/") ? ipaddr.parseCIDR(network) : [ipaddr.process(network)];
    return base.kind() === parsed.kind() && parsed.match(base, bits ?? base.toByteArray().length * 8);
  });
}
