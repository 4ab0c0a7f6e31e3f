import { lookup } from "node:dns/promises";
import { connect, isIP, type Socket } from "node:net";
import { CordonError, codeOf, messageOf } from "../core/errors.ts";
import { classify } from "./address.ts";
import { allowedClasses, type Target } from "./hosts.ts";

const CONNECT_TIMEOUT_MS = 10_000;

/** The two things that touch the network. Tests supply their own. */
export interface Wire {
  resolve(host: string): Promise<string[]>;
  dial(address: string, port: number): Promise<Socket>;
}

/** No connection was made, so nothing was sent. */
export class Unreachable extends CordonError {
  constructor({ host, port }: Target, cause: unknown) {
    super("network", `Cannot connect to ${host}:${port}: ${CAUSES[codeOf(cause) ?? ""] ?? messageOf(cause)}.`, {
      cause,
    });
  }
}

const CAUSES: Record<string, string> = {
  ECONNREFUSED: "nothing is listening there. Start it, or check the address",
  ENOTFOUND: "the name does not resolve",
  EAI_AGAIN: "the name does not resolve",
};

export const SYSTEM_WIRE: Wire = {
  // IPv4 first: where IPv6 is configured but not routed, each attempt at it costs a full time-out.
  resolve: async (host) =>
    (await lookup(host, { all: true })).sort((a, b) => a.family - b.family).map(({ address }) => address),
  dial: (host, port) =>
    new Promise((resolve, reject) => {
      const socket = connect({ host, port, noDelay: true, keepAlive: true, timeout: CONNECT_TIMEOUT_MS });
      const giveUp = (): void => void socket.destroy(new Error("the connection timed out"));
      socket.once("timeout", giveUp).once("error", reject);
      socket.once("connect", () => resolve(socket.setTimeout(0).off("timeout", giveUp)));
    }),
};

/** Every address of `target`, provided that `hosts` allows them all: one bad answer spoils the lot. */
export async function checkedAddresses(wire: Wire, hosts: readonly string[], target: Target): Promise<string[]> {
  const { host, port } = target;
  const allowed = allowedClasses(hosts, target);
  if (allowed.length === 0) throw notAllowed(hosts, target);
  const addresses = isIP(host)
    ? [host]
    : await wire.resolve(host).catch((error: unknown) => Promise.reject(new Unreachable(target, error)));
  const barred = addresses.map(classify).find((kind) => !allowed.includes(kind));
  if (!barred) return addresses;
  const remedy = barred === "private" ? ` If that is intended, list it as "${host}:${port}".` : "";
  throw new CordonError("network", `${host} is a ${barred} address, not one on the public internet.${remedy}`);
}

export function notAllowed(hosts: readonly string[], { host, port }: Target): CordonError {
  const listed = hosts.length > 0 ? `only ${hosts.join(", ")}` : "none";
  return new CordonError("network", `${host}:${port} is not among the hosts that may be reached (${listed}).`);
}

/** Dials the very addresses that were checked, so that a second DNS answer cannot change them. */
export async function dialAny(wire: Wire, addresses: readonly string[], target: Target): Promise<Socket> {
  let failure: unknown = new Error("the name has no address");
  for (const [attempt, address] of addresses.entries()) {
    try {
      return await wire.dial(address, target.port);
    } catch (error) {
      if (attempt === 0) failure = error;
    }
  }
  throw new Unreachable(target, failure);
}
