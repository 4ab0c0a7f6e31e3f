import { once } from "node:events";
import { isIP, type Socket } from "node:net";
import type { SecureContext } from "node:tls";
import { CordonError } from "../core/errors.ts";
import { classify } from "./address.ts";
import { checkedAddresses, dialAny, Unreachable, type Wire } from "./dialer.ts";
import { endpointOf, isListed, type Target, targetOf } from "./hosts.ts";

const HANDSHAKE_TIMEOUT_MS = 10_000;

export interface Route {
  /** Only this one is used: the environment's proxy variables are ambient authority too. */
  proxy?: { url: string; except: readonly string[]; credentials(): Promise<string | undefined> };
  /** Authorities to trust beside the usual ones, as PEM. */
  ca?: string;
}

/** Opens sockets, directly or through the operator's proxy. */
export class Connector {
  readonly #route: Route;
  readonly #wire: Wire;
  #trust: SecureContext | undefined;

  constructor(route: Route, wire: Wire) {
    this.#route = route;
    this.#wire = wire;
  }

  /** The proxy that a connection to `target` goes through. */
  proxyFor(target: Target): URL | undefined {
    const { proxy } = this.#route;
    return proxy && !isListed(proxy.except, target) ? new URL(proxy.url) : undefined;
  }

  async proxyHeaders(): Promise<Record<string, string>> {
    const credentials = await this.#route.proxy?.credentials();
    return credentials ? { "proxy-authorization": `Basic ${Buffer.from(credentials).toString("base64")}` } : {};
  }

  /** Behind a proxy, outside names often do not resolve here. Those are left to it; the rest are still checked. */
  async checkForProxy(hosts: readonly string[], target: Target): Promise<void> {
    await checkedAddresses(this.#wire, hosts, target).catch((error: unknown) => {
      if (!(error instanceof Unreachable)) throw error;
    });
  }

  /** A stream of bytes to `target`, if `hosts` allows it. */
  async open(hosts: readonly string[], target: Target): Promise<Socket> {
    const proxy = this.proxyFor(target);
    if (!proxy) return this.#direct(hosts, target);
    await this.checkForProxy(hosts, target);
    return this.#tunnel(proxy, target);
  }

  /** For a credential with no TLS around it, which must not cross the internet. */
  async openPrivate(hosts: readonly string[], target: Target): Promise<Socket> {
    const addresses = await checkedAddresses(this.#wire, hosts, target);
    if (addresses.every((address) => classify(address) === "private")) return dialAny(this.#wire, addresses, target);
    throw new CordonError("network", `The credential for ${target.host} is not sent over plain HTTP. Use https.`);
  }

  async openProxy(proxy: URL): Promise<Socket> {
    const socket = await this.#direct([endpointOf(proxy)], targetOf(proxy));
    return proxy.protocol === "https:" ? this.secure(socket, targetOf(proxy)) : socket;
  }

  /** Starts TLS. The certificate is checked against the name that was asked for, not the address dialled. */
  async secure(socket: Socket, target: Target): Promise<Socket> {
    const tls = await import("node:tls");
    const { ca } = this.#route;
    this.#trust ??= tls.createSecureContext(ca ? { ca: [...tls.rootCertificates, ca] } : {});
    const { host } = target;
    const servername = isIP(host) ? undefined : host;
    const secured = tls.connect({ socket, host, servername, secureContext: this.#trust, rejectUnauthorized: true });
    try {
      await once(secured, "secureConnect", { signal: AbortSignal.timeout(HANDSHAKE_TIMEOUT_MS) });
      return secured;
    } catch (error) {
      secured.destroy();
      throw new Unreachable(target, error);
    }
  }

  async #direct(hosts: readonly string[], target: Target): Promise<Socket> {
    return dialAny(this.#wire, await checkedAddresses(this.#wire, hosts, target), target);
  }

  async #tunnel(proxy: URL, target: Target): Promise<Socket> {
    const authority = `${isIP(target.host) === 6 ? `[${target.host}]` : target.host}:${target.port}`;
    const [headers, { tunnel }] = [await this.proxyHeaders(), await import("./pool.ts")];
    const socket = await this.openProxy(proxy);
    try {
      return await tunnel(socket, authority, headers, AbortSignal.timeout(HANDSHAKE_TIMEOUT_MS));
    } catch (error) {
      socket.destroy();
      throw new Unreachable(target, error);
    }
  }
}
