import { once, setMaxListeners } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { isIP, type Socket } from "node:net";
import { addAbortSignal, type Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type SecureContext, TLSSocket } from "node:tls";
import { unlessAborted } from "../../core/abort.ts";
import { messageOf } from "../../core/errors.ts";
import { shorten, visible } from "../../core/printable.ts";
import { classify } from "../address.ts";
import { notAllowed } from "../dialer.ts";
import { allowedClasses, type Target, targetOf } from "../hosts.ts";
import { Net } from "../net.ts";
import { endToEnd, type Interceptor, type Passing, type Reply, requestOf, type Service } from "./exchange.ts";
import { serverName, startsTls } from "./hello.ts";
import { rationed } from "./rationed-wire.ts";

/** Each of these, for one proxy: connections from the sandbox, connections outward, and requests under way. */
const MAX_AT_ONCE = 256;
const MAX_REFUSALS = 20;

export interface ProxyRules {
  /** What may be reached. A model may have written these. */
  hosts: readonly string[];
  /** What the operator wrote. A special address must be here as well. */
  operatorHosts: readonly string[];
  /** For the hosts whose requests are read. The TLS of all others passes through unopened. */
  interception?: {
    interceptorFor(target: Target): Interceptor | undefined;
    identityOf(host: string): Promise<SecureContext>;
  };
  service?: Service;
}

/** An HTTP proxy for one sandbox, whose every byte may be hostile. */
export class SandboxProxy {
  readonly #rules: ProxyRules;
  readonly #net: Net;
  // A slow upload is no fault, and the job's own time limit ends it.
  readonly #server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });
  readonly #closing = new AbortController();
  readonly #refusals = new Set<string>();
  /** The origin of each tunnel whose requests are read. */
  readonly #origins = new WeakMap<Duplex, string>();
  #underWay = 0;

  constructor({ route, wire }: Net, rules: ProxyRules) {
    const { signal } = this.#closing;
    setMaxListeners(0, signal);
    this.#rules = rules;
    this.#net = new Net(route, rationed(wire, MAX_AT_ONCE, signal));
    this.#server.maxConnections = MAX_AT_ONCE;
    this.#server
      .on("error", (error) => this.#refuse(error))
      .on("drop", () => this.#refuse(`More than ${MAX_AT_ONCE} connections were open at once.`))
      .on("connection", (client) =>
        addAbortSignal(signal, client)
          .setMaxListeners(0)
          .on("error", () => undefined),
      )
      .on("request", (request, response) => this.#admit(request.socket, () => this.#forward(request, response)))
      .on("connect", (request, client, head) => this.#admit(client, () => this.#tunnel(request, client, head)));
  }

  async listen(path: string): Promise<void> {
    await once(this.#server.listen(path), "listening");
  }

  /** The first few reasons for which the sandbox was turned away. */
  refused(): string[] {
    return [...this.#refusals];
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all([new Promise((resolve) => this.#server.close(resolve)), this.#net.close()]);
  }

  /** Counting connections is not enough: one can hold many requests, and a dial outlasts a client that hangs up. */
  #admit(client: Duplex, work: () => Promise<void>): void {
    const tooMany = (): Promise<void> => Promise.reject(`More than ${MAX_AT_ONCE} requests were under way at once.`);
    void (this.#underWay++ < MAX_AT_ONCE ? work() : tooMany())
      .catch((error: unknown) => {
        this.#refuse(error);
        client.destroy();
      })
      .finally(() => this.#underWay--);
  }

  #refuse(error: unknown): string {
    const reason = shorten(visible(messageOf(error)), 400);
    if (this.#refusals.size < MAX_REFUSALS && !this.#closing.signal.aborted) this.#refusals.add(reason);
    return `${reason}\n`;
  }

  /** The rest of the rules need the name's addresses, and are applied when it is dialled. */
  #check(target: Target): void {
    const { hosts, operatorHosts } = this.#rules;
    if (allowedClasses(hosts, target).length === 0) throw notAllowed(hosts, target);
    const isSpecial = isIP(target.host) !== 0 && classify(target.host) === "special";
    if (isSpecial && !allowedClasses(operatorHosts, target).includes("special")) {
      throw new Error(`${target.host} is a special address, which only the configuration can allow.`);
    }
  }

  async #forward(message: IncomingMessage, response: ServerResponse): Promise<void> {
    const gone = whenOver(message.socket, response);
    let reply: Reply;
    try {
      reply = await this.#answer(message, gone);
    } catch (error) {
      if (gone.aborted) return;
      return void response.writeHead(403, { connection: "close" }).end(this.#refuse(error));
    }
    response.writeHead(reply.statusCode, endToEnd(reply.headers)).flushHeaders();
    // Whichever side breaks off, the other sees its connection cut.
    await unlessAborted(gone, pipeline(reply.body, response)).catch(() => undefined);
  }

  #answer(message: IncomingMessage, gone: AbortSignal): Promise<Reply> {
    const { hosts, service, interception } = this.#rules;
    const direct = message.url?.startsWith("/") ? service?.origin : undefined;
    const request = requestOf(message, this.#origins.get(message.socket) ?? direct);
    if (request.url.origin === service?.origin) return service.answer(request, gone);

    const target = targetOf(request.url);
    this.#check(target);
    const send = async ({ confidential, ...outgoing }: Passing): Promise<Reply> => {
      const reply = await this.#net.send({ hosts, confidential }, outgoing, gone);
      reply.body.on("error", () => undefined);
      return reply;
    };
    const intercept = interception?.interceptorFor(target);
    return intercept ? intercept(request, send) : send(request);
  }

  async #tunnel({ url: authority = "" }: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    client.unshift(head);
    let target: Target;
    let server: Socket | undefined;
    try {
      const url =
        /^[^\s/\\?#@]+:\d+$/.test(authority) && !this.#origins.has(client) && URL.parse(`http://${authority}`);
      if (!url) throw new Error("CONNECT must name a host and a port.");
      target = targetOf(url);
      const isOwn = url.origin === this.#rules.service?.origin;
      if (!isOwn) this.#check(target);
      // Plain HTTP is read even in a tunnel, since its Host header could name another site at the same address.
      const isRead = isOwn || target.port === 80 || this.#rules.interception?.interceptorFor(target);
      if (!isRead) server = await this.#net.connect(this.#rules.hosts, target);
    } catch (error) {
      const refusal = `HTTP/1.1 403 Forbidden\r\nconnection: close\r\n\r\n${this.#refuse(error)}`;
      return void client.resume().end(refusal, () => client.destroy());
    }
    if (client.destroyed) return void server?.destroy();
    client.write("HTTP/1.1 200 Connection established\r\n\r\n");
    await (server ? this.#join(client, server, target) : this.#read(client, authority, target));
  }

  /** One address often serves many sites, and picks among them by the name in the ClientHello. */
  async #join(client: Duplex, server: Socket, { host, port }: Target): Promise<void> {
    client.on("close", () => server.destroy());
    server.on("error", () => client.destroy()).on("close", () => client.end(() => client.destroy()));
    // In some protocols the server speaks first.
    server.pipe(client);
    if (!isIP(host)) {
      const isTls = await startsTls(client);
      const name = isTls ? await serverName(client) : undefined;
      if (!client.readable) return void client.destroy();
      if ((isTls || port === 443) && name !== host) {
        throw new Error(`A tunnel to ${host}:${port} must start TLS for that name${name ? `, not ${name}` : ""}.`);
      }
    }
    client.pipe(server);
  }

  /** Serves the tunnel's requests as if they had been made to the proxy. */
  async #read(client: Duplex, authority: string, target: Target): Promise<void> {
    const { interception } = this.#rules;
    const isTls = await startsTls(client);
    if (isTls && !interception?.interceptorFor(target)) throw new Error(`${authority} is for plain HTTP, not TLS.`);
    const secureContext = isTls ? await interception?.identityOf(target.host) : undefined;
    if (!client.readable) return void client.destroy();
    const inner = secureContext ? acceptTls(client, secureContext) : client;
    this.#origins.set(inner, new URL(`${isTls ? "https" : "http"}://${authority}`).origin);
    this.#server.emit("connection", inner);
    inner.resume();
  }
}

/** A response that waits behind another on its connection is not closed with that connection, so both are watched. */
function whenOver(client: Duplex, response: ServerResponse): AbortSignal {
  const over = new AbortController();
  const end = (): void => {
    client.off("close", end);
    over.abort();
  };
  client.on("close", end);
  response.on("close", end);
  return over.signal;
}

function acceptTls(client: Duplex, secureContext: SecureContext): TLSSocket {
  const secured = new TLSSocket(client, { isServer: true, secureContext });
  secured.disableRenegotiation();
  // TLS does not hear of a hang-up that came before it took the socket over, and would wait for good.
  client.on("end", () => secured.destroy());
  return secured;
}
