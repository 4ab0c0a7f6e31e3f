/** The socket that the server listens on. */
import { constants } from "node:crypto";
import { once } from "node:events";
import { chmodSync, lstatSync, unlinkSync } from "node:fs";
import { createServer, type RequestListener, type Server } from "node:http";
import { createServer as createTlsServer, type ServerOptions as TlsOptions, Server as TlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { createSecureContext } from "node:tls";
import type { ServerConfig } from "../config/server.ts";
import { readTextFile } from "../config/text-file.ts";
import { attempt, CordonError, codeOf, messageOf } from "../core/errors.ts";
import type { Turns } from "../core/turns.ts";
import { isListenedOn } from "../net/unix.ts";
import { authoritiesOf } from "../runtime/identity/identities.ts";

/** The time to send a request. A reply may take as long as it likes. */
const TIMEOUTS = {
  headersTimeout: 20_000,
  requestTimeout: 60_000,
  connectionsCheckingInterval: 5000,
  keepAliveTimeout: 65_000,
};
const LAST_REPLIES_MS = 2000;

const WHY: Record<string, string> = {
  EADDRINUSE: "something else is listening there",
  EACCES: "permission is denied",
  EADDRNOTAVAIL: "this machine does not have that address",
};

export class Listener {
  readonly #server: Server;
  readonly #asksForCertificates: boolean;

  constructor(config: ServerConfig, serve: RequestListener, turns: Turns) {
    const tls = tlsOf(config);
    this.#asksForCertificates = Boolean(tls?.requestCert);
    this.#server = tls ? createTlsServer({ ...TIMEOUTS, ...tls }, serve) : createServer(TIMEOUTS, serve);
    this.#server.on("connection", () => turns.giveWay());
  }

  /** Resolves to where it listens. */
  async listen({ host, port, socket, tls }: ServerConfig): Promise<string> {
    const where = (at: number): string =>
      `${tls ? "https" : "http"}://${host.includes(":") ? `[${host}]` : host}:${at}`;
    try {
      // A server that was killed leaves its socket behind.
      if (socket && attempt(() => lstatSync(socket).isSocket()) && !(await isListenedOn(socket))) unlinkSync(socket);
      await once(this.#server.listen({ ...(socket ? { path: socket } : { host, port }), backlog: 4096 }), "listening");
      if (socket) chmodSync(socket, 0o660);
    } catch (error) {
      const why = WHY[codeOf(error) ?? ""] ?? messageOf(error);
      const remedy = !socket && codeOf(error) === "EADDRINUSE" ? " Give --port another." : "";
      throw new CordonError("usage", `Cannot listen on ${socket ?? where(port)}: ${why}.${remedy}`);
    }
    return socket ? `unix:${socket}` : where((this.#server.address() as AddressInfo).port);
  }

  /** Reads the certificate of a new configuration, and gives the way to put it in force. */
  renewal(config: ServerConfig): () => void {
    const [server, tls] = [this.#server, tlsOf(config)];
    if (server instanceof TlsServer !== Boolean(tls)) {
      throw new CordonError("config", "To turn TLS on or off needs a restart.");
    }
    if (tls?.requestCert && !this.#asksForCertificates) {
      throw new CordonError("config", "To add server.tls.client_ca needs a restart.");
    }
    return () => tls && (server as TlsServer).setSecureContext(tls);
  }

  async close(): Promise<void> {
    const server = this.#server;
    if (!server.listening) return;
    // A connection that is kept alive becomes idle only once its reply has gone.
    const timers = [
      setInterval(() => server.closeIdleConnections(), 20),
      setTimeout(() => server.closeAllConnections(), LAST_REPLIES_MS),
    ];
    await once(server.close(), "close");
    for (const timer of timers) clearTimeout(timer);
  }
}

function tlsOf(config: ServerConfig): TlsOptions | undefined {
  const { tls } = config;
  if (!tls) return undefined;
  const ca = authoritiesOf(config).map(String);
  // A client may have a token instead. A resumed connection would not show its chain, so there are no tickets.
  const clients = { ca, requestCert: true, rejectUnauthorized: false, secureOptions: constants.SSL_OP_NO_TICKET };
  try {
    const options = { cert: readTextFile(tls.cert), key: readTextFile(tls.key), ...(ca.length > 0 && clients) };
    createSecureContext(options);
    return options;
  } catch (error) {
    throw new CordonError("config", `server.tls must name a certificate and its key, in PEM form: ${messageOf(error)}`);
  }
}
