import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import { unlessAborted } from "../core/abort.ts";
import { CordonError, findCause, messageOf, NoReply } from "../core/errors.ts";
import { Connector, type Route } from "./connector.ts";
import { notAllowed, SYSTEM_WIRE, type Wire } from "./dialer.ts";
import { allowedClasses, type Target, targetOf } from "./hosts.ts";
import type { Answer, Pool } from "./pool.ts";
import { toResponse } from "./response.ts";

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** What one user of the network may do. */
export interface Access {
  /** `host`, `host:port` or `*.domain`. */
  hosts: readonly string[];
  maxBytes: number;
  /** Headers, such as credentials, to add to a request for this URL. Asked again at each redirect. */
  headersFor?(url: URL): Promise<Record<string, string>>;
  /** Its requests hold a credential, so plain HTTP takes them only straight to a private address. */
  confidential?: boolean;
}

export interface Outgoing {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body: string | Uint8Array | Readable | null;
}

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

/**
 * The only way out. A `CordonError` from a fetch means that nothing was sent; a `NoReply`, that something may
 * have been.
 */
export class Net {
  readonly route: Route;
  readonly wire: Wire;
  readonly #connector: Connector;
  /** One pool for each list of hosts, so that nobody reuses a connection that only someone else may make. */
  readonly #pools = new Map<string, Pool>();

  constructor(route: Route = {}, wire: Wire = SYSTEM_WIRE) {
    this.route = route;
    this.wire = wire;
    this.#connector = new Connector(route, wire);
  }

  fetcher(access: Access): Fetch {
    return async (input, init = {}) => {
      const given = input instanceof Request ? input : undefined;
      const { signal = given?.signal, redirect = given?.redirect ?? "follow" } = init;
      let request = await outgoing(input, init);
      for (let hops = 0; ; hops++) {
        // Reading a secret for a header, or resolving a name for a proxy, takes no signal.
        const sending = this.send(access, request, signal);
        const answer = await (signal ? unlessAborted(signal, sending) : sending).catch((error: unknown) => {
          // Once the first server has had the request, a refusal further on no longer means "not sent".
          throw hops > 0 && error instanceof CordonError ? new NoReply(`Redirect refused: ${error.message}`) : error;
        });
        const location = REDIRECTS.includes(answer.statusCode) && locationOf(answer);
        if (!location || redirect === "manual") return toResponse(request, answer, access.maxBytes);
        answer.body.on("error", () => undefined).destroy();
        const next = URL.parse(location, request.url.href);
        if (redirect === "error" || hops === MAX_REDIRECTS || !next) {
          throw new NoReply(`${request.url.host} sent a redirect that was not followed (${hops} before it were).`);
        }
        request = redirected(request, answer.statusCode, next);
      }
    };
  }

  async close(): Promise<void> {
    for (const pool of this.#pools.values()) pool.destroy();
  }

  /** A stream of bytes to `target`, if `hosts` allows it. */
  connect(hosts: readonly string[], target: Target): Promise<Socket> {
    return this.#connector.open(hosts, target);
  }

  /** One request, and its reply as it comes: no redirect is followed, and nothing is unpacked or capped. */
  async send(access: Omit<Access, "maxBytes">, request: Outgoing, signal?: AbortSignal | null): Promise<Answer> {
    const { url, method, body } = request;
    const target = targetOf(url);
    if (!/^https?:$/.test(url.protocol)) throw new CordonError("network", "Only http and https URLs can be fetched.");
    if (url.username || url.password) throw new CordonError("network", "A URL may not hold a user name or password.");
    if (allowedClasses(access.hosts, target).length === 0) throw notAllowed(access.hosts, target);

    // The Host header is always the URL's: another could reach a site that is not listed at a shared address.
    const headers = { ...request.headers, ...lowerCased(await access.headersFor?.(url)), host: url.host };
    let origin = url;
    let path = url.pathname + url.search;
    // Proxies commonly refuse to tunnel to port 80, and expect plain HTTP to be handed to them whole.
    const proxy = url.protocol === "http:" ? this.#connector.proxyFor(target) : undefined;
    const privateOnly = url.protocol === "http:" && access.confidential === true;
    if (proxy && privateOnly) {
      const remedy = `Use https, or add ${url.hostname} to net.no_proxy.`;
      throw new CordonError("network", `A credential is not sent through the proxy over plain HTTP. ${remedy}`);
    }
    if (proxy) {
      await this.#connector.checkForProxy(access.hosts, target);
      Object.assign(headers, await this.#connector.proxyHeaders());
      [origin, path] = [proxy, url.origin + path];
    }
    const pool = await (proxy
      ? this.#pool("proxy", () => this.#connector.openProxy(proxy))
      : this.#poolFor(access.hosts, url.protocol, privateOnly));
    signal?.throwIfAborted();
    try {
      return await pool.send({ origin, path, method, headers, body }, signal ?? undefined);
    } catch (cause) {
      signal?.throwIfAborted();
      throw findCause(cause, CordonError) ?? new NoReply(`No reply from ${url.host}: ${messageOf(cause)}`, { cause });
    }
  }

  #poolFor(hosts: readonly string[], protocol: string, privateOnly: boolean): Promise<Pool> {
    return this.#pool(JSON.stringify([hosts, protocol, privateOnly]), async (origin) => {
      if (privateOnly) return this.#connector.openPrivate(hosts, targetOf(origin));
      const socket = await this.#connector.open(hosts, targetOf(origin));
      return origin.protocol === "https:" ? this.#connector.secure(socket, targetOf(origin)) : socket;
    });
  }

  /** Many runs dial nothing, and need not load Node's HTTP. */
  async #pool(key: string, open: (origin: URL) => Promise<Socket>): Promise<Pool> {
    if (!this.#pools.has(key)) {
      const { Pool } = await import("./pool.ts");
      this.#pools.set(key, this.#pools.get(key) ?? new Pool(open));
    }
    return this.#pools.get(key) as Pool;
  }
}

function lowerCased(headers: RequestInit["headers"]): Record<string, string> {
  return headers ? Object.fromEntries(new Headers(headers)) : {};
}

async function outgoing(input: string | URL | Request, init: RequestInit): Promise<Outgoing> {
  const href = input instanceof Request ? input.url : String(input);
  const url = URL.parse(href);
  if (!url) throw new CordonError("network", `"${href}" is not a URL. It should start with https://.`);
  // Building a Request is slow, and a model call needs none.
  if (typeof init.body === "string" && !(input instanceof Request)) {
    return { url, method: init.method?.toUpperCase() ?? "GET", headers: lowerCased(init.headers), body: init.body };
  }
  const request = new Request(input instanceof Request ? input : "http://unused", { ...init, signal: null });
  const body = request.body && new Uint8Array(await request.arrayBuffer());
  return { url, method: request.method, headers: lowerCased(request.headers), body };
}

/** Headers are read as Latin-1, but servers write this one in UTF-8. */
function locationOf({ headers }: Answer): string {
  return Buffer.from(String(headers.location ?? ""), "latin1").toString();
}

/** Another origin gets none of the caller's headers but the harmless ones, and never the body. */
function redirected(request: Outgoing, status: number, url: URL): Outgoing {
  const sameOrigin = url.origin === request.url.origin;
  const becomesGet = status === 303 ? request.method !== "HEAD" : status < 303 && request.method === "POST";
  if (!becomesGet && request.body !== null && !sameOrigin) {
    throw new NoReply(`${request.url.host} asked for the request's body to be sent on to ${url.host}. It was not.`);
  }
  const kept = ([name]: [string, string]): boolean =>
    sameOrigin ? !becomesGet || !name.startsWith("content-") : ["accept", "user-agent"].includes(name);
  const headers = Object.fromEntries(Object.entries(request.headers).filter(kept));
  return becomesGet ? { url, method: "GET", headers, body: null } : { ...request, url, headers };
}
